"""Records CUDA programs, and loads, explains and compares their traces."""

from tracecup._analysis import diff, explain
from tracecup._events import load
from tracecup._recording import record
from tracecup._results import Change, Comparison, Explanation, Finding
from tracecup._tool import Error

__all__ = [
    "Change",
    "Comparison",
    "Error",
    "Explanation",
    "Finding",
    "diff",
    "explain",
    "load",
    "record",
]
