"""Runs the measures on each library in turn, and gathers their samples."""

import json
import os
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

from results import NVIDIAS, OURS, Results
from torch_preload import measure_preload
from torch_turns import measure_pytorch

# How many runs of each library a measure takes.
ROUNDS = {
    "calls": 5,
    "ring": 3,
    "launches": 7,
    "durations": 3,
    "weak": 3,
    "graphs": 3,
    "footprint": 3,
    "checkpoint": 3,
    "pytorch": 3,
    "preload": 16,
}
IN_PYTORCH = {"pytorch": measure_pytorch, "preload": measure_preload}
NEED_NO_GPU = ("calls", "ring")
SECONDS_ALLOWED = 300


class Runner:
    def __init__(self, build: Path, libraries: dict[str, Path], rounds: int | None) -> None:
        self.program = build / "bin/tracecup_bench"
        self.libraries = libraries
        self.rounds = rounds
        self.environment = os.environ | {"TRACECUP_LOG": "error"}
        self.results: Results = {name: defaultdict(list) for name in (OURS, NVIDIAS)}

    def take(self, measure: str) -> None:
        print(f"Measuring {measure}", file=sys.stderr, flush=True)
        rounds = self.rounds or ROUNDS[measure]
        if measure in IN_PYTORCH:
            for library, name, sample in IN_PYTORCH[measure](
                self.libraries[OURS], self.environment, rounds
            ):
                self.results[library][f"{measure}/{name}"].append([sample])
        else:
            for library in rounds * list(self.libraries):
                self.run_once(measure, library)

    def run_once(self, measure: str, library: str) -> None:
        command: list[str | Path] = [self.program, measure, self.libraries[library]]
        process = subprocess.run(
            command, env=self.environment, stdout=subprocess.PIPE, timeout=SECONDS_ALLOWED
        )
        if process.returncode != 0:
            raise RuntimeError(f"{measure} failed on {self.libraries[library]}")
        samples = {
            k: v for line in process.stdout.splitlines() for k, v in json.loads(line).items()
        }
        if samples.pop("is tracecup") != [library == OURS]:
            raise RuntimeError(f"another library answered where {library}'s was asked for")
        for name, values in samples.items():
            self.results[library][f"{measure}/{name}"].append(values)
