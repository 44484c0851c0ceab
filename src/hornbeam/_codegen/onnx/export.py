"""A model as an ONNX graph that works in double precision."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from hornbeam._codegen.whole_model import blends_leaves
from hornbeam._extras import import_extra
from hornbeam._model.model import check_predicts_means, model_of


def export_onnx(model: Any, *, dtype: DTypeLike = np.float64) -> Any:
    """An `onnx.ModelProto` that agrees with `model.predict`.

    If every column is numeric it has one 2-D input, `X`. Otherwise it has a 1-D input for each
    column: text (a blank is ""), int64 microseconds for times (a blank is NaT's integer), or
    numbers (a blank is NaN). Numbers have the given `dtype`, float64 or float32. With float32 the
    two agree unless rounding makes a value equal to one on the other side of a threshold. The
    outputs are `prediction` and, for a classifier, `probabilities`. It needs ONNX Runtime 1.23 or
    later: earlier ones answer wrongly on categories.

    A `ValueError` gives the reason if ONNX cannot express the model, as with C4.5.
    """
    fitted = model_of(model)
    check_predicts_means(model, "export_onnx")
    if np.dtype(dtype) not in (np.float32, np.float64):
        raise ValueError(f"dtype must be float64 or float32, not {dtype!r}.")
    if fitted.algorithm == "c45" and blends_leaves(fitted):
        raise ValueError(
            "C4.5 sends a row with a blank down several branches in fractions, and ONNX's trees "
            "send each row down one. Use export_sql or export_python, or fit a CART tree."
        )
    import_extra("onnx", "onnx", "export_onnx")
    from hornbeam._codegen.onnx.model import onnx_model_of

    return onnx_model_of(model, np.dtype(dtype))
