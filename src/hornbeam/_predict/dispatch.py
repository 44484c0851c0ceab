"""Gives each model the predictor that suits it."""

from weakref import WeakKeyDictionary

from hornbeam._model.model import Model
from hornbeam._predict.binary_predictor import BinaryPredictor
from hornbeam._predict.predictor import Predictor

_predictors = WeakKeyDictionary[Model, Predictor]()


def predictor_of(model: Model) -> Predictor:
    """The predictor of a model. It is made on first use, and lasts as long as the model."""
    predictor = _predictors.get(model)
    if predictor is None:
        predictor = _predictors[model] = _predictor_class(model)(model)
    return predictor


def binary_predictor_of(model: Model) -> BinaryPredictor:
    """`predictor_of` a CART model."""
    predictor = predictor_of(model)
    assert isinstance(predictor, BinaryPredictor)
    return predictor


def _predictor_class(model: Model) -> type[Predictor]:
    if model.algorithm == "cart":
        return BinaryPredictor
    from hornbeam._predict.multiway_predictor import MultiwayPredictor

    return MultiwayPredictor
