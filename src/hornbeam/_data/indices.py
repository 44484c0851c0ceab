"""Checks the indices of a CSR or CSC matrix in one pass. SciPy takes three."""

from hornbeam._jit import Int32s, Int64s, Record, entry, record


@record
class Indices(Record):
    """Line `i`, a row or a column, stores the cells at `places[starts[i]:starts[i + 1]]`."""

    starts: Int32s | Int64s
    places: Int32s | Int64s


@entry
def are_canonical(indices: Indices, line_length: int) -> int:
    """Whether the lines use all the places, and those of each rise and are in range."""
    starts, places = indices.starts, indices.places
    if starts[0] != 0 or starts[len(starts) - 1] != len(places):
        return False
    # The places may fail to rise only where a line begins.
    falls = 0
    for at in range(1, len(places)):
        falls += int(places[at] <= places[at - 1])
    for line in range(len(starts) - 1):
        first, stop = int(starts[line]), int(starts[line + 1])
        if stop < first or stop > len(places):
            return False
        if first < stop:
            if places[first] < 0 or places[stop - 1] >= line_length:
                return False
            falls -= int(first > 0 and places[first] <= places[first - 1])
    return int(falls == 0)
