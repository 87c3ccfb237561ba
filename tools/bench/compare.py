"""Benchmarks tracecup beside NVIDIA's library, in alternating processes of one run.

Exits with 1 if a target is missed.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path
from statistics import median
from typing import Any

Case = dict[str, Any]
Runs = dict[str, list[list[Case]]]

# Launches from a thread that has just slept are reported, but have no target.
STATES_WITH_TARGET = ("idle", "busy", "graph")
STATISTICS = ("mean", "median")


def run_once(program: Path, mode: str, name: str, library: Path) -> tuple[str, list[Case]]:
    environment = os.environ | {"LD_PRELOAD": str(library), "TRACECUP_LOG": "error"}
    output = subprocess.run(
        [program, mode], env=environment, stdout=subprocess.PIPE, text=True, check=True, timeout=120
    ).stdout
    header, *cases = map(json.loads, output.splitlines())
    if header["library"] != name:
        sys.exit(f"{header['library']} answered where {name} was asked for ({library})")
    return header["device"], cases


def run_rounds(program: Path, mode: str, libraries: dict[str, Path], rounds: int) -> Runs:
    runs: Runs = {name: [] for name in libraries}
    device = ""
    for _ in range(rounds):
        for name, library in libraries.items():
            device, cases = run_once(program, mode, name, library)
            runs[name].append(cases)
    print(f"\n{mode.capitalize()} on {device}, median of {rounds} alternating runs\n")
    return runs


def microseconds(nanoseconds: float) -> str:
    return f"{nanoseconds / 1000:.2f}"


def added_times(rounds: list[list[Case]], case: str, statistic: str) -> list[float]:
    by_run = [{each["case"]: each[statistic] for each in cases} for cases in rounds]
    return [times[case] - times["untraced"] for times in by_run]


def with_range(times: list[float]) -> str:
    low, middle, high = map(microseconds, (min(times), median(times), max(times)))
    return f"{middle} ({low} to {high})"


def report_overhead(runs: Runs) -> bool:
    rows = {
        "NVIDIA": (runs["nvidia"], "traced"),
        "tracecup": (runs["tracecup"], "traced"),
        "A bare cuEventRecord": (runs["nvidia"], "event"),
    }
    print("| Added to each launch (us) | Mean | Median batch |")
    print("|---|---|---|")
    for name, row in rows.items():
        cells = (with_range(added_times(*row, statistic)) for statistic in STATISTICS)
        print(f"| {name} | {' | '.join(cells)} |")
    untraced = [c["median"] for cases in runs["nvidia"] for c in cases if c["case"] == "untraced"]
    print(f"\nAn untraced launch takes {with_range(untraced)} us")
    ratios = []
    for statistic in STATISTICS:
        ours, theirs = (median(added_times(*rows[n], statistic)) for n in ("tracecup", "NVIDIA"))
        ratios.append(ours / theirs)
        print(f"By the {statistic}: {ratios[-1]:.2f} times NVIDIA's, {verdict(ours < theirs)}")
    return max(ratios) < 1


def report_accuracy(runs: Runs) -> bool:
    print("| Stream | Spin (us) | NVIDIA (us) | Difference (us) | 5% to 95% (us) | Target |")
    print("|---|---|---|---|---|---|")
    all_met = True
    for index, case in enumerate(runs["nvidia"][0]):
        theirs = median(cases[index]["median"] for cases in runs["nvidia"])
        low, middle, high = (
            median(cases[index][key] for cases in runs["tracecup"]) - theirs
            for key in ("low", "median", "high")
        )
        target = "none"
        if case["state"] in STATES_WITH_TARGET:
            met = abs(middle) <= 1000 + 0.02 * theirs
            all_met &= met
            target = verdict(met)
        print(
            f"| {case['state']} | {case['span'] // 1000} | {microseconds(theirs)} "
            f"| {middle / 1000:+.2f} | {low / 1000:+.2f} to {high / 1000:+.2f} | {target} |"
        )
    early = sum(case["early"] for cases in runs["tracecup"] for case in cases)
    print(
        f"\nKernels that start before their launch call: {early}. Target, 0: {verdict(not early)}"
    )
    return all_met and not early


def report_checkpoint(runs: Runs) -> bool:
    print("| 4 GiB in device memory | NVIDIA (ms) | tracecup (ms) | Ratio | Target, 1.1 |")
    print("|---|---|---|---|---|")
    all_met = True
    for index, case in enumerate(runs["nvidia"][0]):
        theirs, ours = (
            [cases[index]["median"] / 1000 for cases in runs[name]]
            for name in ("nvidia", "tracecup")
        )
        ratio = median(ours) / median(theirs)
        all_met &= ratio <= 1.1
        print(
            f"| {case['case']} | {with_range(theirs)} | {with_range(ours)} "
            f"| {ratio:.2f} | {verdict(ratio <= 1.1)} |"
        )
    return all_met


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"


# Each measure's report, and how many runs of each library it takes.
MEASURES = {
    "accuracy": (report_accuracy, 3),
    "checkpoint": (report_checkpoint, 3),
    "overhead": (report_overhead, 11),
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=MEASURES)
    parser.add_argument("--build", type=Path, required=True, help="the build folder")
    parser.add_argument("--nvidia", type=Path, required=True, help="NVIDIA's libcupti")
    arguments = parser.parse_args()

    build = arguments.build.resolve()
    program = build / "bin/tracecup_bench"
    libraries = {"nvidia": arguments.nvidia, "tracecup": build / "lib/libcupti.so"}
    report, rounds = MEASURES[arguments.measure]
    return 0 if report(run_rounds(program, arguments.measure, libraries, rounds)) else 1


if __name__ == "__main__":
    sys.exit(main())
