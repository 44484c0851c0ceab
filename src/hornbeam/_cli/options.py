"""What the user said, in groups. Each field is filled from the option of its name."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TrainingOptions:
    """The role of each column, and the kind of model."""

    target: str
    model: str = "cart"
    task: str | None = None
    drop: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()
    weight: str | None = None
    seed: int = 0
    param: tuple[str, ...] = ()
    time: str | None = None
    cost: tuple[str, ...] = ()
    leaves: int | None = None


@dataclass(frozen=True)
class Request:
    """The other arguments. Each command has only some, which `main` describes."""

    model_path: str = ""
    data_path: str = ""
    output: str | None = None
    as_json: bool = False
    report: str | None = None
    positive: str | None = None
    # fit, score and tune
    test: str | None = None
    target: str | None = None
    weight: str | None = None
    folds: int = 5
    scoring: str | None = None
    plot: str | None = None
    # predict and export
    proba: bool = False
    interval: float | None = None
    node: bool = False
    explain: bool = False
    no_guard: bool = False
    # show and export
    tree: int | None = None
    root: int = 0
    depth: int | None = None
    form: str = ""
    table: str = ""
    dialect: str = ""
    name: str | None = None
    rename: tuple[str, ...] = ()
