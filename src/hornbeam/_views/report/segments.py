"""The report's section on each leaf's rate or mean in given rows."""

from typing import Any
from xml.etree.ElementTree import Element

from hornbeam._model.model import model_of
from hornbeam._views.arguments import class_labels, positive_class
from hornbeam._views.evaluation import Evaluation
from hornbeam._views.report.charts import gains_curve
from hornbeam._views.report.markup import note, tag
from hornbeam._views.segments.result import TRAINING_NOTE, Segments
from hornbeam._views.summaries import answers_in_words
from hornbeam._views.wording import CUT_NOTE

MOST_SEGMENTS = 50
_MOST_LEAVES = 2_000


def has_segments(
    estimator: Any, evaluation: Evaluation, positive: Any, class_names: Any = None
) -> bool:
    """Whether the model is a tree small enough to list, with one rate or mean to measure."""
    model = model_of(estimator)
    if model.is_forest or model.target.n_outputs > 1 or model.trees[0].n_leaves > _MOST_LEAVES:
        return False
    if model.target.classes is None:
        return True
    n_classes = len(model.target.classes[0])
    if n_classes > 2:
        return positive_class(model, positive, class_labels(model, class_names)) is not None
    return n_classes == len(evaluation.truth.classes) == 2


def segment_section(segments: Segments, rows: str | None) -> Element:
    """`rows` describes them, as in an `Evaluation`. None stands for the training rows."""
    texts = segments._texts(MOST_SEGMENTS)
    rules, view = texts.pop("rule"), segments._view
    rows = None if segments._repeat_training else rows
    if segments.positive is not None:
        words = answers_in_words(view, segments._figures["node"][:MOST_SEGMENTS])
        rules = [f"{rule} → {answer}" for rule, answer in zip(rules, words, strict=True)]
    # The section on the score has the AUC of unseen rows. One of training rows would mislead.
    headline = segments._title if rows else segments._title.split(" · AUC")[0].split(" · PSI")[0]
    columns = {
        name.replace("train_", "training "): cells
        for name, cells in texts.items()
        if rows or not name.startswith("train_")
    }
    head = tag("thead", tag("tr", *(tag("th", name.capitalize(), scope="col") for name in columns)))
    bodies = [
        tag(
            "tbody",
            tag("tr", *(tag("td", cells[at], data_title=name) for name, cells in columns.items())),
            tag("tr", tag("td", rule, colspan=len(columns), class_="rule")),
        )
        for at, rule in enumerate(rules)
    ]
    parts = [tag("h2", f"Segments in {rows or 'the training rows'}")]
    parts += [tag("p", TRAINING_NOTE, class_="caution")] * (rows is None) + [tag("p", headline)]
    if segments._gains is not None and segments._gains[-1] > 0 and len(segments) > 1:
        total = "events" if "events" in texts else "the total"
        parts.append(gains_curve(segments._figures["share"].cumsum(), segments._gains, total))
    notes = segments._last_lines(MOST_SEGMENTS)
    if len(segments) > MOST_SEGMENTS:
        notes[0] = (
            f"These are the first {MOST_SEGMENTS} of {len(segments):,} segments. "
            "hornbeam.segments and hornbeam score -o list them all."
        )
    # The section on the tree explains cut lists, to a reader who has no `to_frame`.
    notes = [text for text in notes if not text.startswith((TRAINING_NOTE, CUT_NOTE))]
    return tag("section", *parts, tag("table", head, *bodies), *map(note, notes), id="segments")
