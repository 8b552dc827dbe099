"""Tests hypotheses against recorded cells. docs/cells.md gives the statistics and their calibration."""

from trifactor.analysis.comparison.comparing import compare
from trifactor.analysis.comparison.result import Comparison

__all__ = ["Comparison", "compare"]
