"""Small programs of the kinds that have broken other implementations of these operators."""

from bridge.cases import bincount, copy, counts, index, joins, softmax, subscripts
from bridge.cases.support import CASES

__all__ = ["CASES", "bincount", "copy", "counts", "index", "joins", "softmax", "subscripts"]
