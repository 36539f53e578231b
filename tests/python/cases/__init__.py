"""Small programs of the kinds that have broken other implementations of these operators."""

from cases import bincount, copy, index, softmax
from cases.support import CASES

__all__ = ["CASES", "bincount", "copy", "index", "softmax"]
