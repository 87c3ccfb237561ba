"""Runs real clients side by side on a GPU, each in a folder that keeps all that it wrote.

Tests read only those folders. KEPT_RUNS names the --basetemp of an earlier session, whose runs are
then judged again in place of new ones. That needs neither a GPU nor the clients.
"""

import difflib
import json
import os
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from support.build import inherited_environment, run

KEPT_RUNS = os.environ.get("KEPT_RUNS") and Path(os.environ["KEPT_RUNS"]).absolute()
needs_gpu = [] if KEPT_RUNS else [pytest.mark.gpu]

SECONDS_ALLOWED = 180
LOG_SHOWN = 2000
DIFFERENCES_SHOWN = 30


@dataclass
class Run:
    folder: Path

    def __str__(self):
        return (
            f"--- {self.folder}\n{(self.folder / 'log').read_text(errors='replace')[-LOG_SHOWN:]}"
        )

    def check(self, condition, problem):
        if not condition:
            pytest.fail(f"{problem}\n{self}", pytrace=False)

    def succeeded(self):
        status = (self.folder / "status").read_text()
        self.check(status == "0", "timed out" if status == "124" else f"exit status {status}")
        return self

    def report(self):
        return json.loads((self.succeeded().folder / "report.json").read_text())

    def check_same(self, what, actual, expected):
        """Compares two lists, of which this run gave the first."""
        lines = ([json.dumps(item) for item in each] for each in (expected, actual))
        differences = [*difflib.unified_diff(*lines, "expected", "actual", n=1, lineterm="")]
        shown = "\n".join(differences[:DIFFERENCES_SHOWN])
        self.check(not differences, f"{what}: {len(actual)}, against {len(expected)}\n{shown}")


def with_variables(command, **variables):
    return ["env", *(f"{name}={value}" for name, value in variables.items()), *command]


def skip_without_modules(python, variable, *modules):
    """Only looks for the modules, since importing them takes seconds."""
    script = "import importlib.util, sys; sys.exit(not all(map(importlib.util.find_spec, %r)))"
    if not KEPT_RUNS and run([python, "-c", script % (modules,)], simulated=False).returncode:
        pytest.skip(f"{python} lacks one of {', '.join(modules)}; set {variable}")


def start(folder, command):
    words = [str(word) for word in command]
    folder.mkdir(parents=True)
    with open(folder / "log", "w") as log:
        print("$", shlex.join(words), file=log, flush=True)
        # timeout ends the client's children too.
        return subprocess.Popen(
            ["timeout", "--kill-after=5", str(SECONDS_ALLOWED), *words],
            cwd=folder,
            env=inherited_environment() | {"PYTHONFAULTHANDLER": "1"},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )


def run_together(tmp_path_factory, group, commands):
    """Takes commands by name, and returns their runs by name, whether they succeeded or not."""
    parent = (KEPT_RUNS or tmp_path_factory.getbasetemp()) / group
    if KEPT_RUNS and not parent.exists():
        pytest.skip(f"{parent} was not kept")
    if not KEPT_RUNS:
        processes = {name: start(parent / name, command) for name, command in commands.items()}
        for name, process in processes.items():
            (parent / name / "status").write_text(str(process.wait()))
    return {name: Run(parent / name) for name in commands}
