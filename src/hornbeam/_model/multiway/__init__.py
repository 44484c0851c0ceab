"""From a table to an ID3 or C4.5 model, and from that model to predictions."""

from hornbeam._model.multiway.predictor import MultiwayPredictor

__all__ = ["MultiwayPredictor"]
