"""Summaries, intervals and comparisons: pure functions of records."""

from onetake.analysis.comparison import Comparison, compare
from onetake.analysis.statistics import Statistics
from onetake.analysis.summary import Summary, summarize

__all__ = ["Comparison", "Statistics", "Summary", "compare", "summarize"]
