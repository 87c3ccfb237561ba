"""Measures how long the tool takes to convert a large trace, and how much memory.

It needs an optimised build, and 5 GiB of disk for ten million records. The exit status is 1 if a
target is missed.
"""

import argparse
import json
import os
import re
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
MIB = 1 << 20
MOST_SECONDS = 30
MOST_MEMORY = 500 * MIB
# Of the CPU time for a record, between a quarter of the records and all of them.
MOST_GROWTH = 1.3

COMMANDS = {
    "stats": ("stats", "stats.json"),
    "export -t perfetto": ("export", "out.pftrace"),
    "export -t chrome": ("export", "out.json"),
    "export -t sqlite": ("export", "out.sqlite"),
}


@dataclass
class Cost:
    seconds: float
    cpu_seconds: float
    user_seconds: float
    memory: int
    output_size: int


def records_in(output: Path, tool: Path) -> int:
    """A conversion that drops records would be fast too."""
    if output.suffix == ".sqlite":
        tables = [f"CUPTI_ACTIVITY_KIND_{kind}" for kind in ("KERNEL", "MEMCPY", "RUNTIME")]
        total = "+".join(f"(SELECT count(*) FROM {table})" for table in [*tables, "NVTX_EVENTS"])
        with closing(sqlite3.connect(output)) as database:
            return int(database.execute(f"SELECT {total}").fetchone()[0])
    if output.name == "out.json":
        return int(subprocess.check_output(["grep", "-c", '^{"ph":"X"', output]))
    if output.suffix == ".pftrace":
        report = json.loads(subprocess.check_output([tool, "stats", "--format=json", output]))
    else:
        report = json.loads(output.read_text())
    return sum(row["count"] for key in ("kernels", "copies", "api", "nvtx") for row in report[key])


def measure(tool: Path, command: str, trace: Path, output: Path, records: int) -> Cost:
    began = time.monotonic()
    process = os.posix_spawn(tool, (tool, command, "-o", output, trace), os.environ)
    _, status, usage = os.wait4(process, 0)
    seconds = time.monotonic() - began
    if status != 0:
        sys.exit(f"tracecup {command} failed")
    if (found := records_in(output, tool)) != records:
        sys.exit(f"{output.name} has {found} records of {records}")
    size = output.stat().st_size
    output.unlink()
    cpu_seconds = usage.ru_utime + usage.ru_stime
    return Cost(seconds, cpu_seconds, usage.ru_utime, usage.ru_maxrss * 1024, size)


def measure_all(build: Path, folder: Path, records: int) -> dict[str, list[Cost]]:
    """For a quarter of the records and then for all, close together, since machines drift."""
    traces = {count: folder / f"{count}.trace" for count in (records // 4, records)}
    for count, trace in traces.items():
        subprocess.run([build / "bench/tracecup_make_trace", trace, str(count)], check=True)
        print(f"{count:,} records: {trace.stat().st_size / MIB:.0f} MiB", file=sys.stderr)
    tool = build / "bin/tracecup"
    return {
        name: [measure(tool, command, path, folder / output, n) for n, path in traces.items()]
        for name, (command, output) in COMMANDS.items()
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--records", type=int, default=10_000_000)
    arguments = parser.parse_args()
    if arguments.records < 4:
        parser.error("--records must be at least 4")
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    with tempfile.TemporaryDirectory(dir=arguments.build) as folder:
        costs = measure_all(arguments.build, Path(folder), arguments.records)

    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(f"{arguments.records:,} records, on two cores of {model[1] if model else 'this CPU'}\n")
    print("| Command | Time | CPU time | Memory | Output | Growth | In user mode | Targets |")
    print("|---|---|---|---|---|---|---|---|")
    missed = False
    for name, (quarter, cost) in costs.items():
        ratio = cost.cpu_seconds / quarter.cpu_seconds
        met = cost.seconds < MOST_SECONDS and cost.memory < MOST_MEMORY and ratio < 4 * MOST_GROWTH
        missed |= not met
        print(
            f"| `{name}` | {cost.seconds:.1f} s | {cost.cpu_seconds:.1f} s "
            f"| {cost.memory / MIB:.0f} MiB | {cost.output_size / MIB:.0f} MiB "
            f"| {ratio:.1f} times | {cost.user_seconds / quarter.user_seconds:.1f} times "
            f"| {'met' if met else 'MISSED'} |"
        )
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
