"""SciPy's sparse formats, checked and made canonical without touching the caller's object."""

from typing import Any

from scipy.sparse import bsr_array, coo_array, csc_array, csr_array

from hornbeam._data.frames import is_from
from hornbeam._data.indices import Indices, are_canonical
from hornbeam._data.table import float_type, packed


def sparse_frame_cells(table: Any) -> Any:
    """The cells of a pandas frame whose columns are all sparse around zero; else None."""
    if not is_from("pandas", "DataFrame", table) or table.size < 10_000:
        return None
    for dtype in table.dtypes:
        is_sparse = is_from("pandas", "SparseDtype", dtype) and dtype.kind in "biuf"
        if not is_sparse or dtype.fill_value != 0:
            return None
    return table.sparse.to_coo()


def canonical(matrix: Any, preferred: str) -> Any:
    """A CSR or CSC array of floats with sorted indices and no duplicates.

    CSR and CSC input keeps its format and, if it can, its arrays; the rest become `preferred`.
    """
    if matrix.dtype.kind == "c":
        raise ValueError("Complex data not supported: X holds complex numbers.")
    try:
        own = _checked(matrix, preferred)
    except ValueError as error:
        raise ValueError(f"X is not a well-formed sparse matrix: {error}") from None
    own.data = packed(own.data, float_type(own.data))
    return own


def _checked(matrix: Any, preferred: str) -> Any:
    """A new object whose indices rise and are in range: compiled code trusts them."""
    if matrix.format == "coo":
        matrix = coo_array((matrix.data, matrix.coords), shape=matrix.shape)
    if matrix.format == "bsr":
        matrix = bsr_array((matrix.data, matrix.indices, matrix.indptr), shape=matrix.shape)
        matrix.check_format(full_check=True)
    if matrix.format not in ("csr", "csc"):
        matrix = matrix.asformat(preferred)
    container = csr_array if matrix.format == "csr" else csc_array
    own = container((matrix.data, matrix.indices, matrix.indptr), shape=matrix.shape)
    own.indices, own.indptr = packed(own.indices), packed(own.indptr)
    line_length = own.shape[1] if own.format == "csr" else own.shape[0]
    if are_canonical(Indices(starts=own.indptr, places=own.indices), line_length):
        return own
    own.check_format(full_check=True)
    if not own.nnz and own.indptr.any():
        raise ValueError("its index pointers run past its values")
    own = own.copy()
    own.sum_duplicates()
    return own
