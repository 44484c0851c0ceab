"""Single decision trees."""

from hornbeam.tree._c45 import C45Classifier
from hornbeam.tree._id3 import ID3Classifier

__all__ = [
    "C45Classifier",
    "ID3Classifier",
]
