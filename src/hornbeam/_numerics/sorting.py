"""Sorting of words: non-negative 64-bit integers with a key above `shift` and a payload below."""

from math import inf

import numpy as np

from hornbeam._jit import Array, inline, interpreted_as, kernel
from hornbeam._jit.simd import bit_length, maximum, minimum

MAX_DIGIT_BITS = 11
DIGIT_COUNTS = 2 << MAX_DIGIT_BITS
"""The length of the `counts` array that `sort_words` works in."""

_INSERTION_LIMIT = 24


def _sort_with_numpy(
    words: Array, first: int, stop: int, shift: int, spare: Array, counts: Array
) -> None:
    run = words[first:stop]
    run[:] = run[np.argsort(run >> shift, kind="stable")]


@interpreted_as(_sort_with_numpy)
def sort_words(
    words: Array, first: int, stop: int, shift: int, spare: Array, counts: Array
) -> None:
    """Sort `words[first:stop]` by key, stably and in linear time. Uses `spare[first:stop]`."""
    if stop - first <= _INSERTION_LIMIT:
        for unsorted in range(first + 1, stop):
            word = words[unsorted]
            hole = unsorted
            while hole > first and words[hole - 1] >> shift > word >> shift:
                words[hole] = words[hole - 1]
                hole -= 1
            words[hole] = word
        return

    least = most = words[first]
    for at in range(first, stop):
        least = minimum(least, words[at])
        most = maximum(most, words[at])
    least = least >> shift << shift
    key_bits = bit_length((most - least) >> shift)
    widest = minimum(bit_length(stop - first) + 1, MAX_DIGIT_BITS)
    n_passes = (key_bits + widest - 1) // widest
    digit_bits = (key_bits + n_passes - 1) // maximum(n_passes, 1)
    mask = (1 << digit_bits) - 1

    # Each pass counts the next one's digits as it goes, in the other half of `counts`.
    places, next_places = 0, mask + 1
    for digit in range(mask + 1):
        counts[digit] = 0
    for at in range(first, stop if n_passes else first):
        counts[(words[at] - least) >> shift & mask] += 1
    source, target = words, spare
    for passes_left in range(n_passes, 0, -1):
        place = first
        for digit in range(mask + 1):
            count = counts[places + digit]
            counts[places + digit] = place
            counts[next_places + digit] = 0
            place += count
        for at in range(first, stop):
            word = source[at]
            key = (word - least) >> shift
            place = counts[places + (key & mask)]
            counts[places + (key & mask)] = place + 1
            if passes_left > 1:
                counts[next_places + (key >> digit_bits & mask)] += 1
            target[place] = word
        source, target, places, next_places = target, source, next_places, places
        shift += digit_bits
    if n_passes & 1:
        for at in range(first, stop):
            words[at] = spare[at]


@kernel
def sort_scores(scores: Array, count: int, words: Array, spare: Array, counts: Array) -> None:
    """Fill `words` with the indices by rising score, under keys that tie if the scores all but do.

    An index takes `bit_length(count)` bits.
    """
    lowest, highest = inf, -inf
    for index in range(count):
        lowest, highest = minimum(scores[index], lowest), maximum(scores[index], highest)
    for index in range(count):
        words[index] = score_key(scores[index], lowest, highest, count, index)
    sort_words(words, 0, count, bit_length(count), spare, counts)


@inline
def score_key(score: float, lowest: float, highest: float, count: int, index: int) -> int:
    """A word of `sort_scores`."""
    bits = bit_length(count)
    share = (score - lowest) / (highest - lowest) if highest > lowest else 0.0
    return int(share * float(1 << minimum(40, 61 - bits)) + 0.5) << bits | index
