"""Prints measures against their targets, as a table."""

import os
import tempfile
from collections.abc import Callable, Iterable, Iterator

from compare import BUILD

# The measure, its result, the target, and whether that is met.
Verdict = tuple[str, str, str, bool]


def print_verdicts(machine: str, measures: Iterable[Callable[[], Iterator[Verdict]]]) -> int:
    """Takes them in a scratch folder. Returns 1 if a target is missed."""
    print(f"On {machine}\n\n| Measure | Result | Target |\n|---|---|---|")
    missed = False
    with tempfile.TemporaryDirectory(dir=BUILD) as folder:
        os.chdir(folder)
        os.environ["TMPDIR"] = folder
        for measure in measures:
            for label, figure, target, is_met in measure():
                mark = "" if is_met else ": **missed**"
                print(f"| {label} | {figure}{mark} | {target} |", flush=True)
                missed |= not is_met
    return int(missed)
