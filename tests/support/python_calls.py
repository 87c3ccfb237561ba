"""The functions of calls.py, which call the driver from Python, without its main program."""

from support.build import ROOT

CALLS = (ROOT / "tests/sources/stacks/calls.py").read_text().partition('if sys.argv[1] != "f')[0]
