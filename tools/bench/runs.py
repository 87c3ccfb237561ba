"""Runs the measures on each library in turn, and gathers their samples."""

import json
import os
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

# By library and by "measure/name": each run's samples.
Results = dict[str, dict[str, list[list[float]]]]

OURS, NVIDIAS = "tracecup", "nvidia"
# How many runs of each library a measure takes.
ROUNDS = {
    "calls": 5,
    "ring": 3,
    "launches": 7,
    "durations": 3,
    "weak": 3,
    "graphs": 5,
    "footprint": 3,
    "checkpoint": 3,
    "pytorch": 3,
}
NEED_NO_GPU = ("calls", "ring")
# NVIDIA's library does nothing until it is asked to.
OURS_ALONE = ("graphs",)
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
        names = [OURS] if measure in OURS_ALONE else list(self.libraries)
        turns = names * (self.rounds or ROUNDS[measure])
        if measure == "pytorch":
            self.take_pytorch(turns)
            return
        for name in turns:
            self.finish(measure, name, self.start([self.program, measure, self.libraries[name]]))

    def take_pytorch(self, turns: list[str]) -> None:
        python = os.environ.get("TORCH_PYTHON", "python3")
        command: list[str | Path] = [python, "-B", Path(__file__).with_name("torch_steps.py")]
        processes = []
        for name in turns:
            # Otherwise PyTorch uses the copy of NVIDIA's library that it came with.
            preload = {"LD_PRELOAD": str(self.libraries[OURS])} if name == OURS else {}
            processes.append((name, self.start(command, **preload)))
            if name == OURS:
                processes.append((name, self.start([*command, self.libraries[OURS]])))
        for _, process in processes:
            assert process.stdout
            process.stdout.readline()
        for name, process in processes:
            self.finish("pytorch", name, process)

    def start(self, command: list[str | Path], **variables: str) -> subprocess.Popen[str]:
        pipe, environment = subprocess.PIPE, self.environment | variables
        return subprocess.Popen(command, env=environment, stdin=pipe, stdout=pipe, text=True)

    def finish(self, measure: str, library: str, process: subprocess.Popen[str]) -> None:
        output, _ = process.communicate("\n", timeout=SECONDS_ALLOWED)
        if process.returncode != 0:
            raise RuntimeError(f"{measure} failed on {self.libraries[library]}")
        samples = {k: v for line in output.splitlines() for k, v in json.loads(line).items()}
        if samples.pop("is tracecup") != [library == OURS]:
            raise RuntimeError(f"another library answered where {library}'s was asked for")
        for name, values in samples.items():
            self.results[library][f"{measure}/{name}"].append(values)
