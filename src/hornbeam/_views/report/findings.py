"""What a report says besides the model itself."""

from collections.abc import Sequence
from dataclasses import dataclass

from hornbeam._views.evaluation import Evaluation
from hornbeam._views.given_rows import GivenRows
from hornbeam._views.importances import Importances
from hornbeam._views.segments.result import Segments


@dataclass(frozen=True)
class Findings:
    """What was measured on rows, and what was said on the way."""

    evaluations: Sequence[Evaluation] = ()
    """One for each output."""
    latest: Evaluation | None = None
    """The score on the last rows of a time series."""
    warnings: Sequence[str] = ()
    notes: Sequence[str] = ()
    importances: Importances | None = None
    """None stands for those that the model knows."""
    rows: GivenRows | None = None
    """The rows over which to take a forest's partial dependence."""
    segments: Segments | None = None
    segment_rows: str | None = None
    """Describes the rows of `segments`. None stands for the training rows."""
