"""Reads and checks compat/functions.csv, which says what each of CUDA's functions does.

A row serves every version of a function. One with no effects is harmless to tracing. The runtime
acts through the driver, so of its functions only those that submit work have rows.
"""

import re
from pathlib import Path

from table import TableError, read_rows

EFFECTS_PATH = Path(__file__).with_name("functions.csv")

EFFECTS = {
    "submits": "puts work on a stream that clients expect a record of",
    "orders": "puts anything else on a stream, makes one wait, or changes how it runs",
    "blocks": "may wait for the GPU",
    "allocates": "changes which memory or modules exist, as a checkpoint must know",
    "unloads": "may destroy kernels that graphs refer to",
    "uses-graph": "makes, launches or destroys a graph or an executable",
    "reads-graph": "reads a graph, and changes the parameters of its kernels at most",
    "edits-graph": "may change anything in a graph",
    "updates-executable": "changes what an executable graph does",
}


def read_effects(path: Path = EFFECTS_PATH) -> dict[str, list[str]]:
    functions: dict[str, list[str]] = {}
    for place, (name, effects) in read_rows(path, ["name", "effects"]):
        if not re.fullmatch("cu(da)?[A-Z][A-Za-z0-9]*", name):
            raise TableError(f"{place}: '{name}' is not a CUDA function without its suffixes")
        if name in functions:
            raise TableError(f"{place}: {name} is listed twice")
        functions[name] = effects.split()
        for effect in functions[name]:
            if effect not in EFFECTS:
                raise TableError(f"{place}: effect '{effect}' is not one of {', '.join(EFFECTS)}")
    return functions


def effect_rows(functions: dict[str, list[str]]) -> str:
    """For src/tables/effects.cpp, which searches them by name."""

    def enumerator(effect: str) -> str:
        return "k" + effect.title().replace("-", "")

    return "".join(
        f'{{"{name}", {{{", ".join(map(enumerator, effects))}}}}},\n'
        for name, effects in sorted(functions.items())
    )
