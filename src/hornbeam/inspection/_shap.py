"""`shap_values` and its result."""

from collections.abc import Iterable
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from hornbeam._data.frames import is_from
from hornbeam._data.table import ArrayTable, SparseTable, Table
from hornbeam._explain.shapley.explainer import explainer_of
from hornbeam._extras import import_extra
from hornbeam._metrics import Floats
from hornbeam._model.model import model_of
from hornbeam._model.spelling import counted
from hornbeam._predict.dispatch import predictor_of
from hornbeam._views.arguments import check_count, column_names
from hornbeam._views.effects.charts import draw_bars, draw_beeswarm, draw_waterfall
from hornbeam._views.effects.subject import Scale, Subject
from hornbeam._views.listing import Listing, frame_of, plain
from hornbeam._views.tree_view import usual_output
from hornbeam.inspection._estimators import best_of


class ShapValues:
    """What each column adds to each row's prediction. Printed, it ranks the columns.

    `values` is indexed by row and column, and then by class or output if the model has several.
    A row's values and its `base_values` add up to its prediction, or to its probabilities.
    """

    def __init__(
        self, subject: Subject, values: Floats, base: Floats, index: Any, usual: int | None
    ) -> None:
        self._usual = usual
        self._subject, self._values, self._base, self._index = subject, values, base, index
        self._whole = slice(None) if subject.is_classes or len(base) > 1 else 0
        self.values = values[:, :, self._whole]
        self.base_values = base[np.newaxis].repeat(len(values), axis=0)[:, self._whole]

    @property
    def feature_names(self) -> list[str]:
        return list(self._subject.names)

    @property
    def output_names(self) -> list[str]:
        """What each class or output is called, in the order of the last axis of `values`."""
        return list(self._subject.titles)

    def __len__(self) -> int:
        return len(self._values)

    def to_frame(self, backend: Any = "pandas", *, output: Any = None) -> Any:
        """The values as a "pandas", "polars" or "pyarrow" table, with the rows and columns of X.

        `output` chooses one class or output. Otherwise each has its columns, such as `age: yes`.
        """
        names, values = self.feature_names, self._values[:, :, self._chosen(output)]
        if values.ndim == 3:
            names = [f"{name}: {title}" for title in self.output_names for name in names]
            values = values.transpose(0, 2, 1).reshape(len(values), -1)
        if len(set(names)) < len(names):
            raise ValueError(
                "Two columns have the same name. Give shap_values other feature_names."
            )
        frame = frame_of(dict(zip(names, values.T, strict=True)), backend)
        if self._index is not None and is_from("pandas", "DataFrame", frame):
            frame.index = self._index
        return frame

    def to_shap(self, output: Any = None) -> Any:
        """A `shap.Explanation`, for the plots of the shap package.

        Its beeswarm and waterfall take one class or output: name it as `output`.
        """
        shap = import_extra("shap", "shap", "to_shap")
        subject, chosen = self._subject, self._chosen(output)
        table, types = subject.table, subject.model.schema.types
        data = table.matrix() if table.sparse is None else table.sparse.toarray()
        shown = None
        if types:
            data, shown = data.astype(object), data.astype(object)
            for column, type_ in types.items():
                cells, places = np.unique(data[:, column].astype(float), return_inverse=True)
                texts = [subject.text_of(column, cell) for cell in cells.tolist()]
                shown[:, column] = np.array(texts, object)[places]
                if type_.is_unordered:  # Or shap would colour the categories by their codes.
                    data[:, column] = shown[:, column]
        return shap.Explanation(
            self._values[:, :, chosen],
            base_values=self._base[np.newaxis].repeat(len(self), axis=0)[:, chosen],
            data=data,
            display_data=shown,
            feature_names=self.feature_names,
            output_names=self.output_names if isinstance(chosen, slice) else None,
        )

    def plot(
        self, row: int | None = None, *, output: Any = None, max_columns: int = 10, ax: Any = None
    ) -> Any:
        """Draw the `max_columns` columns of the largest effects, and return the axes.

        Given the position of a `row`, or with only one, it is a waterfall from the base value to
        the prediction. Otherwise it is a beeswarm, with a dot for each row.

        `output` chooses the class or output. Of two classes the default is the class of interest,
        or else the second. Of more, a waterfall shows the predicted class, and bars replace the
        beeswarm.
        """
        pyplot = import_extra("matplotlib.pyplot", "plot", "plot")
        check_count("max_columns", max_columns, least=1, optional=False)
        subject, n_rows = self._subject, len(self)
        if row is not None and not (isinstance(row, Integral) and -n_rows <= row < n_rows):
            raise ValueError(f"row must be a position from 0 to {n_rows - 1}, not {row!r}.")
        chosen = self._usual if output is None else subject.position_of(output)
        if ax is None:
            height = 1.6 + 0.38 * min(max_columns + 1, len(subject.names))
            _, ax = pyplot.subplots(figsize=(7.2, height), layout="constrained")
        if row is not None or n_rows == 1:
            self._draw_row(ax, (row or 0) % n_rows, chosen, max_columns)
        elif chosen is None:
            draw_bars(ax, subject, self._sizes, max_columns)
        else:
            draw_beeswarm(ax, subject, chosen, self._values[:, :, chosen], max_columns)
        return ax

    def _draw_row(self, ax: Any, row: int, output: int | None, count: int) -> None:
        subject = self._subject
        cells = subject.cells(row, np.arange(subject.table.n_columns))[np.newaxis]
        [means] = predictor_of(subject.model).values(ArrayTable(cells, None, subject.table.types))
        if output is None:
            classes = subject.model.target.classes
            output = 0 if classes is None else int(means[: len(classes[0])].argmax())
        ends = np.array([self._base[output], means[output]])
        draw_waterfall(ax, subject, row, output, self._values[row, :, output], ends, count)

    def _chosen(self, output: Any) -> Any:
        return self._whole if output is None else self._subject.position_of(output)

    @cached_property
    def _sizes(self) -> Floats:
        """The mean size of each column's values, for each output."""
        parts = np.array_split(self._values, min(len(self), 32))  # To spare a whole copy.
        return np.sum([abs(part).sum(axis=0) for part in parts], axis=0) / len(self)

    @cached_property
    def _summary(self) -> Listing:
        subject, output = self._subject, self._usual
        sizes = subject.comparable(self._sizes).mean(axis=1)
        order = np.argsort(-sizes, kind="stable")
        figures = {"mean share" if subject.has_several_units else "mean size": sizes[order]}
        if output is None:
            about = f"{len(self._base)} {'classes' if subject.is_classes else 'outputs'}"
        else:
            about, values = subject.titles[output], self._values[:, :, output]
            figures |= {"least": values.min(axis=0)[order], "greatest": values.max(axis=0)[order]}
        spell = Scale(subject.has_several_units, sizes.max(), 0).level
        return Listing(
            {"column": [subject.names[at] for at in order], **figures},
            {"column": plain, **dict.fromkeys(figures, spell)},
            f"Shapley values of {counted(len(self), 'row')}, for {about}",
        )

    def __str__(self) -> str:
        return str(self._summary)

    def __repr__(self) -> str:
        return repr(self._summary)

    def _repr_html_(self) -> str:
        return self._summary._repr_html_()


def shap_values(model: Any, X: Any, *, feature_names: Iterable[str] | None = None) -> ShapValues:
    """The exact Shapley values of a fitted CART tree or forest, for each row of X.

    They divide the gap between a row's prediction and the base value among the columns. Where a
    column is taken as unknown, its splits count both sides by their training weights, as in the
    path-dependent TreeSHAP of the shap package. A column of categories gets one value. The model's
    `n_jobs` sets the threads. For a quantile forest they explain the mean, not the median.

    Parameters
    ----------
    feature_names : list of str, optional
        Names to show in place of those that the model was fitted with.

    Returns
    -------
    ShapValues
        With `values`, `base_values`, `feature_names`, `to_frame()`, `plot()` and `to_shap()`.

    Examples
    --------
    >>> tree = DecisionTreeRegressor().fit([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 0, 0, 8])
    >>> result = shap_values(tree, [[1, 1]])
    >>> result.base_values, result.values
    (array([2.]), array([[3., 3.]]))
    """
    fitted = model_of(model := best_of(model))
    if fitted.algorithm != "cart":
        raise TypeError(
            f"shap_values takes CART trees and forests, not {type(model).__name__}. "
            "Use explain for the path of a row, or fit a DecisionTreeClassifier."
        )
    _, table = model._prepare(X)
    subject = Subject(fitted, _copy_of(table), column_names(fitted, feature_names))
    explainer = explainer_of(fitted)
    index = X.index if is_from("pandas", "DataFrame", X) else None
    values = explainer.values(subject.table, model.n_jobs)
    return ShapValues(subject, values, explainer.base_values, index, usual_output(model))


def _copy_of(table: Table) -> Table:
    """A table may share memory with X, which the caller may change before plotting."""
    if table.sparse is not None:
        return SparseTable(table.sparse.tocsr(copy=True), table.names, table.types)
    return ArrayTable(
        np.array(table.matrix(), copy=isinstance(table, ArrayTable)), table.names, table.types
    )
