"""Tuning without refitting: searches, curves, and trees that choose their own pruning."""

from hornbeam.model_selection._curve import validation_curve
from hornbeam.model_selection._cv_trees import DecisionTreeClassifierCV, DecisionTreeRegressorCV
from hornbeam.model_selection._plot import plot_validation_curve
from hornbeam.model_selection._search import GridSearchCV, RandomizedSearchCV

__all__ = [
    "DecisionTreeClassifierCV",
    "DecisionTreeRegressorCV",
    "GridSearchCV",
    "RandomizedSearchCV",
    "plot_validation_curve",
    "validation_curve",
]
