"""Keeps the samples of each measure in a file, so that separate runs can be reported together."""

import json
from dataclasses import dataclass
from pathlib import Path

from results import Results


@dataclass
class Measure:
    machine: str
    failure: str
    # All of it ran, on a GPU.
    is_whole: bool
    results: Results


def save(path: Path, measures: dict[str, Measure]) -> None:
    path.write_text(json.dumps({name: vars(measure) for name, measure in measures.items()}))


def load(paths: list[Path]) -> dict[str, Measure]:
    files = [json.loads(path.read_text()) for path in paths]
    return {name: Measure(**fields) for file in files for name, fields in file.items()}
