"""Measures tracecup explain on two cores: on large traces, and beside Holistic Trace Analysis.

It needs GNU time. Exits with 1 if a target is missed.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from compare import BUILD, describe_machine
from verdicts import Verdict, print_verdicts

TOOL = BUILD / "bin/tracecup"
RECORDS, RECORDS_IN_STEP, MOST_SECONDS, MOST_MIB = 10_000_000, 2103, 10, 500
WITH_HTA = """
import json, sys
from hta.trace_analysis import TraceAnalysis
analysis = TraceAnalysis(trace_dir=sys.argv[1], include_last_profiler_step=True)
table = analysis.get_temporal_breakdown(visualize=False)
table = table.merge(analysis.get_comm_comp_overlap(visualize=False), on="rank")
print(table.to_json(orient="records"))
"""


def measured(command: list[str]) -> tuple[Any, float, float]:
    """Its JSON, its seconds, and the MiB of its largest process."""
    began = time.monotonic()
    # A child of this process would start with its memory on the account.
    timed = ["/usr/bin/time", "--format=%M", "--output=memory", *command]
    output = subprocess.run(timed, check=True, capture_output=True).stdout
    seconds = time.monotonic() - began
    return json.loads(output), seconds, int(Path("memory").read_text()) / 1024


def explain(path: str) -> tuple[Any, float, float]:
    return measured([str(TOOL), "explain", "--format=json", path])


def measure_scale(factor: int) -> Iterator[Verdict]:
    memories: list[float] = []
    for records in RECORDS, factor * RECORDS:
        subprocess.run([BUILD / "bench/tracecup_make_trace", "large", str(records)], check=True)
        result, seconds, mib = explain("large")
        os.unlink("large")
        if abs(result["steps"] + result["warm_up_steps"] - records / RECORDS_IN_STEP) > 3:
            raise RuntimeError("not all steps were found")
        label, figure = f"{records:,} records", f"{seconds:.1f} s, {mib:.0f} MiB"
        if memories:
            yield label, figure, "Twice the memory", mib <= 2 * memories[0]
        else:
            is_met = seconds <= MOST_SECONDS and mib <= MOST_MIB
            yield label, figure, f"{MOST_SECONDS} s, {MOST_MIB} MiB", is_met
        memories.append(mib)


def shares_of(gpu: Any) -> dict[str, float]:
    """Under HTA's names, in percent."""
    parts = dict(gpu["whole_ns"])
    communication = parts.pop("all_communication")
    whole = sum(parts.values())
    other = parts["communication"] + parts["copies"]
    return {
        "compute_time_pctg": 100 * parts["compute"] / whole,
        "non_compute_time_pctg": 100 * other / whole,
        "idle_time_pctg": 100 * (whole - parts["compute"] - other) / whole,
        "comp_comm_overlap_pctg": 100 * (1 - parts["communication"] / communication),
    }


def measure_beside_hta(python: str, folder: Path) -> Iterator[Verdict]:
    theirs, their_seconds, their_mib = measured([python, "-c", WITH_HTA, str(folder)])
    ours, seconds, mib = explain(str(folder))
    rows = {row["rank"]: row for row in theirs}
    if len(rows) != len(ours["gpus"]):
        raise RuntimeError("the two have not read the same ranks")
    worst = max(
        abs(share - rows[gpu["rank"] or 0][name])
        for gpu in ours["gpus"]
        for name, share in shares_of(gpu).items()
    )
    label = f"{folder.name}, of {len(rows)}"
    yield f"{label}: breakdown and overlap differ by", f"{worst:.2f} points", "1", worst <= 1
    figure = f"{seconds:.2f} s and {their_seconds:.1f} s"
    yield f"{label}: time, and HTA's", figure, "A tenth", seconds <= their_seconds / 10
    figure = f"{mib:.0f} MiB and {their_mib:.0f} MiB"
    yield f"{label}: memory, and HTA's", figure, "A tenth", mib <= their_mib / 10


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--factor", type=int, default=10, help="of the larger trace; 0 for neither")
    parser.add_argument("--hta", help="a Python with tools/requirements/hta.txt")
    parser.add_argument("folders", nargs="*", type=Path, help="each with the profiles of one job")
    arguments = parser.parse_args()
    if arguments.folders and not arguments.hta:
        parser.error("folders need --hta")
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    measures = [
        partial(measure_beside_hta, arguments.hta, each.absolute()) for each in arguments.folders
    ]
    if arguments.factor:
        measures.append(partial(measure_scale, arguments.factor))
    return print_verdicts(describe_machine(None), measures)


if __name__ == "__main__":
    sys.exit(main())
