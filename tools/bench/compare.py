"""Benchmarks tracecup beside NVIDIA's library, in alternating processes of one run.

Exits with 1 if a target is missed, and with 2 if something could not be measured.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import kept
import targets
from figures import Figures, markdown
from publish import PAGE, README, publish
from results import GRAPH_WORKLOADS, NVIDIAS, OURS, WORKLOADS
from runs import NEED_NO_GPU, ROUNDS, Runner
from torch_accuracy import CONDITIONS

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
PARTS = [*WORKLOADS | GRAPH_WORKLOADS, *CONDITIONS]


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


def measure(options: argparse.Namespace) -> None:
    device = None if options.simulated else device_name()
    libraries = {OURS: BUILD / "lib/libcupti.so"}
    if device:
        toolkit = json.loads((BUILD / "testbin/toolkit.json").read_text())
        libraries = {NVIDIAS: Path(os.environ.get("NVIDIA_CUPTI", toolkit["cupti"]))} | libraries
    else:
        os.environ["LD_LIBRARY_PATH"] = str(BUILD / "sim")
        os.environ.pop("CUDA_VISIBLE_DEVICES", None)
    taken = {}
    for name in options.measures or (ROUNDS if device else NEED_NO_GPU):
        runner, failure = Runner(BUILD, libraries, options.rounds, options.only), ""
        start = time.monotonic()
        try:
            if not device and name not in NEED_NO_GPU:
                raise RuntimeError(f"{name} needs a GPU")
            runner.take(name)
        except (OSError, RuntimeError, subprocess.SubprocessError) as error:
            failure = str(error)
        print(f"{name} took {time.monotonic() - start:.0f} s", file=sys.stderr, flush=True)
        is_whole = bool(device) and not options.only and not failure
        taken[name] = kept.Measure(describe_machine(device), failure, is_whole, runner.results)
        # At once, in case a later measure is cut short.
        kept.save(options.samples[0], taken)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/dev bench", description=__doc__)
    parser.add_argument("measures", nargs="*", help=f"any of {', '.join(ROUNDS)}; all by default")
    parser.add_argument("--rounds", type=int, help="runs of each library, for every measure")
    parser.add_argument("--simulated", action="store_true", help="even if there is a GPU")
    parser.add_argument(
        "--only",
        type=lambda names: names.split(","),
        default=[],
        help=f"for accuracy, steps and graph_replay, some of {','.join(PARTS)}",
    )
    parser.add_argument(
        "--samples",
        type=Path,
        action="append",
        help="where to keep them. --reuse takes several, and each measure from the last to have it",
    )
    parser.add_argument("--reuse", action="store_true", help="report the kept samples again")
    parser.add_argument(
        "--publish", action="store_true", help="rewrite these measures' sections of the page"
    )
    parser.add_argument("--page", type=Path, default=PAGE)
    parser.add_argument(
        "--readme",
        type=Path,
        help="where the page's headline figures go; README.md, unless --page names another page",
    )
    options = parser.parse_args()
    if options.page.resolve() == PAGE:
        options.readme = options.readme or README
    options.samples = options.samples or [BUILD / "bench.json"]
    if unknown := set(options.measures) - set(ROUNDS):
        parser.error(f"there is no measure named {', '.join(unknown)}")
    if unknown := set(options.only) - set(PARTS):
        parser.error(f"there is no workload or condition named {', '.join(unknown)}")
    if options.rounds is not None and options.rounds < 1:
        parser.error("--rounds must be at least 1")
    if not options.reuse and len(options.samples) > 1:
        parser.error("only --reuse takes --samples more than once")
    for path in options.samples:
        if options.reuse and not path.is_file():
            parser.error(f"{path} does not exist")
    return options


def main() -> int:
    options = parse_options()
    if not options.reuse:
        measure(options)
    taken = kept.load(options.samples)
    failures = [f"no samples of {name} are kept" for name in options.measures if name not in taken]
    missed, publishable = False, {}
    for name, (title, _) in targets.SECTIONS.items():
        if name not in taken or name not in (options.measures or taken):
            continue
        rows = targets.rows_of(name, Figures(taken[name].results))
        text = markdown(title, taken[name].machine, rows)
        if rows:
            print(text, *(note for row in rows for note in row.notes), "", sep="\n")
        missed |= any(row.met is False for row in rows)
        if taken[name].failure:
            failures.append(taken[name].failure)
        if taken[name].is_whole:
            publishable[name] = text
        elif options.publish:
            failures.append(f"{name} is not published, as it was not run whole on a GPU")
    if options.publish and publishable:
        publish(options.page, options.readme, publishable)
    for failure in failures:
        print(f"tools/dev bench: {failure}", file=sys.stderr)
    return 2 if failures else int(missed)


if __name__ == "__main__":
    sys.exit(main())
