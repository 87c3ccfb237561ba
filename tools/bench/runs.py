"""Runs the measures on each library in turn, and gathers their samples."""

import json
import os
import subprocess
from collections import defaultdict
from pathlib import Path

from results import NVIDIAS, OURS, Results, Setup
from torch_accuracy import measure_accuracy
from torch_graphs import measure_graph_replay, measure_graph_updates
from torch_preload import measure_preload
from torch_turns import measure_dormant, measure_steps

# How many runs of each library a measure takes.
ROUNDS = {
    "calls": 5,
    "ring": 3,
    "launches": 7,
    "durations": 3,
    "weak": 3,
    "copies": 3,
    "graphs": 3,
    "graph_memory": 1,
    "graph_start": 2,
    "graph_copies": 2,
    "graph_dormant": 2,
    "footprint": 3,
    "checkpoint": 3,
    "accuracy": 3,
    "graph_replay": 3,
    "graph_updates": 3,
    "steps": 3,
    "dormant": 3,
    "preload": 16,
}
IN_PYTORCH = {
    "accuracy": measure_accuracy,
    "graph_replay": measure_graph_replay,
    "graph_updates": measure_graph_updates,
    "steps": measure_steps,
    "dormant": measure_dormant,
    "preload": measure_preload,
}
NEED_NO_GPU = ("calls", "ring")
SECONDS_ALLOWED = 60


class Runner:
    def __init__(
        self, build: Path, libraries: dict[str, Path], rounds: int | None, only: list[str]
    ) -> None:
        self.build = build
        self.program = build / "bin/tracecup_bench"
        self.libraries = libraries
        self.rounds = rounds
        self.only = only
        self.environment = os.environ | {"TRACECUP_LOG": "error"}
        self.results: Results = {name: defaultdict(list) for name in (OURS, NVIDIAS)}

    def take(self, measure: str) -> None:
        rounds = self.rounds or ROUNDS[measure]
        if measure in IN_PYTORCH:
            setup = Setup(self.build, self.libraries[OURS], self.environment, rounds, self.only)
            for library, name, sample in IN_PYTORCH[measure](setup):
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
