"""Benchmarks tracecup beside NVIDIA's library, in alternating processes of one run.

Exits with 1 if a target is missed, and with 2 if something could not be measured.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import targets
from figures import Figures, markdown
from publish import publish
from results import NVIDIAS, OURS
from runs import NEED_NO_GPU, ROUNDS, Runner

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"


def device_name() -> str | None:
    query = subprocess.run(
        [BUILD / "bin/tracecup_demo", "--device"], capture_output=True, text=True
    )
    return query.stdout.removeprefix("Device:").strip() if query.returncode == 0 else None


def describe_machine(device: str | None) -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    models = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    cores = f"{len(os.sched_getaffinity(0))} cores of {models[0] if models else 'a processor'}"
    return f"{device or 'the simulated driver, whose calls are not real ones'}, with {cores}"


def measure(options: argparse.Namespace) -> dict[str, Any]:
    device = None if options.simulated else device_name()
    libraries = {OURS: BUILD / "lib/libcupti.so"}
    if device:
        toolkit = json.loads((BUILD / "testbin/toolkit.json").read_text())
        libraries = {NVIDIAS: Path(os.environ.get("NVIDIA_CUPTI", toolkit["cupti"]))} | libraries
    else:
        os.environ["LD_LIBRARY_PATH"] = str(BUILD / "sim")
        os.environ.pop("CUDA_VISIBLE_DEVICES", None)
    runner = Runner(BUILD, libraries, options.rounds)
    failures = []
    for name in options.measures or (ROUNDS if device else NEED_NO_GPU):
        try:
            if not device and name not in NEED_NO_GPU:
                raise RuntimeError(f"{name} needs a GPU")
            runner.take(name)
        except (OSError, RuntimeError, subprocess.SubprocessError) as error:
            failures.append(str(error))
    return {"machine": describe_machine(device), "failures": failures, "results": runner.results}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/dev bench", description=__doc__)
    parser.add_argument("measures", nargs="*", help=f"any of {', '.join(ROUNDS)}; all by default")
    parser.add_argument("--rounds", type=int, help="runs of each library, for every measure")
    parser.add_argument("--simulated", action="store_true", help="even if there is a GPU")
    parser.add_argument(
        "--samples", type=Path, default=BUILD / "bench.json", help="where to keep them"
    )
    parser.add_argument("--reuse", action="store_true", help="report the kept samples again")
    parser.add_argument("--publish", action="store_true", help="rewrite docs/performance.md")
    options = parser.parse_args()
    if unknown := set(options.measures) - set(ROUNDS):
        parser.error(f"there is no measure named {', '.join(unknown)}")
    if options.rounds is not None and options.rounds < 1:
        parser.error("--rounds must be at least 1")
    if options.reuse and not options.samples.is_file():
        parser.error(f"{options.samples} does not exist")
    return options


def main() -> int:
    options = parse_options()
    if not options.reuse:
        options.samples.write_text(json.dumps(measure(options)))
    kept = json.loads(options.samples.read_text())
    sections = targets.sections(Figures(kept["results"]))
    text = f"Measured on {kept['machine']}.\n\n{markdown(sections)}"
    print(text)
    failures = kept["failures"]
    if options.publish:
        if {name.partition("/")[0] for name in kept["results"][OURS]} == set(ROUNDS):
            rows = [row for title in targets.COST_SECTIONS for row in sections[title]]
            publish(ROOT / "docs/performance.md", text, [row for row in rows if row.has_ratio])
        else:
            failures.append("only a run of all measures on a GPU is published")
    for failure in failures:
        print(f"tools/dev bench: {failure}", file=sys.stderr)
    missed = any(row.met is False for rows in sections.values() for row in rows)
    return 2 if failures else int(missed)


if __name__ == "__main__":
    sys.exit(main())
