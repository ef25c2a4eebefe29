"""Comparing samples: where each label is more or less common than the others."""

from orbweb.comparison.entry import compare
from orbweb.comparison.result import Comparison

__all__ = ["Comparison", "compare"]
