"""Measures what survives a kill, and what tracecup watch costs.

Without a GPU it runs what the simulated driver can show. Exits with 1 if a target is missed.
"""

import argparse
import os
import random
import re
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import torch_watch
from compare import BUILD, describe_machine, device_name
from torch_launchers import TOOL
from torch_watch import kernels_in
from verdicts import Verdict, print_verdicts

PROGRAM = BUILD / "testbin/annotated"
KILLS, LAUNCHES_IN_STEP, MOST_LOST_NS = 200, 20, 10_000_000
KERNELS_WATCHED, MOST_MIB = 30_000_000, 128


def lost_in_one_kill(moment: float) -> int | None:
    """How long before the kill the first step ended that the trace lacks. None if it is damaged."""
    script = f"steps 1000000 {LAUNCHES_IN_STEP}".split()
    with subprocess.Popen(
        [TOOL, "run", "-f", "-o", "killed", PROGRAM, *script],
        stdout=subprocess.PIPE,
        start_new_session=True,
    ) as tool:
        assert tool.stdout
        ends = [int(tool.stdout.readline())]
        time.sleep(moment)
        killed = time.time_ns()
        os.killpg(tool.pid, signal.SIGKILL)
        ends += map(int, tool.stdout)
    try:
        whole_steps = kernels_in("killed") // LAUNCHES_IN_STEP
    except subprocess.CalledProcessError:
        return None
    return max(killed - ends[whole_steps], 0) if whole_steps < len(ends) else 0


def measure_kills() -> Iterator[Verdict]:
    moments = random.Random(0)
    results = [lost_in_one_kill(moments.uniform(0, 0.1)) for _ in range(KILLS)]
    lost = sorted(each for each in results if each is not None)
    yield f"Traces that open whole after {KILLS} kills", f"{len(lost)}", "All", len(lost) == KILLS
    within = sum(each <= MOST_LOST_NS for each in lost)
    figure = f"{within}; median {lost[len(lost) // 2] / 1e6:.1f} ms, worst {lost[-1] / 1e6:.1f} ms"
    yield "Those that have all work that ended 10 ms before", figure, "All", within == KILLS


def resident_mib(pid: int) -> float:
    found = re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) / 1024 if found else 0


def sample_memory(launcher: list[str], parts: int) -> list[float]:
    """Of the program and all that the launcher adds, after each tenth of the kernels."""
    script = f"nanoseconds 0 {f'launches {KERNELS_WATCHED // 10} sync pause ' * parts}".split()
    pipe = subprocess.PIPE
    with subprocess.Popen([*launcher, PROGRAM, *script], stdin=pipe, stdout=pipe, text=True) as job:
        assert job.stdout
        samples = []
        for _ in job.stdout:
            children = Path(f"/proc/{job.pid}/task/{job.pid}/children").read_text().split()
            samples.append(sum(map(resident_mib, [job.pid, *map(int, children)])))
            if launcher and len(samples) == parts:
                subprocess.run([TOOL, "snapshot", "-o", "last", str(job.pid)], capture_output=True)
            print(file=job.stdin, flush=True)
    if job.returncode != 0 or (launcher and kernels_in("last") == 0):
        raise RuntimeError("the program failed, or was not watched")
    return samples


def measure_memory() -> Iterator[Verdict]:
    (bare,) = sample_memory([], 1)
    added = [each - bare for each in sample_memory([str(TOOL), "watch"], 10)]
    is_flat = max(added[7:]) < 1.1 * max(added[:5])
    yield (
        f"Memory that watch adds, after each tenth of {KERNELS_WATCHED:,} kernels",
        ", ".join(f"{each:.0f}" for each in added) + " MiB",
        f"Flat, at most {MOST_MIB}",
        is_flat and max(added) <= MOST_MIB,
    )


def measure_captures() -> Iterator[Verdict]:
    script = f"nanoseconds 50000 steps 60000 {LAUNCHES_IN_STEP}".split()
    with (
        open("ends", "w") as log,
        subprocess.Popen(
            [TOOL, "watch", PROGRAM, *script], stdout=log, stderr=subprocess.DEVNULL
        ) as tool,
    ):
        while tool.poll() is None and not os.path.getsize("ends"):
            time.sleep(0.1)
        complete = torch_watch.take_captures(tool.pid)
        tool.terminate()
    ends = [int(line) for line in Path("ends").read_text().splitlines()]
    longest = max(b - a for a, b in zip(ends, ends[1:], strict=False))
    yield from torch_watch.judge_captures("a loop of launches", complete, longest / 1e9)


MEASURES: dict[str, Callable[[], Iterator[Verdict]]] = {
    "kills": measure_kills,
    "memory": measure_memory,
    "captures": measure_captures,
}
IN_PYTORCH: dict[str, Callable[[], Iterator[Verdict]]] = {
    "steps": torch_watch.measure_steps,
    "waiting": torch_watch.measure_waiting,
    "server": torch_watch.measure_server,
    "size": torch_watch.measure_size,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measures", nargs="*", help=f"any of {', '.join(MEASURES | IN_PYTORCH)}")
    device = device_name()
    measures = MEASURES | (IN_PYTORCH if device else {})
    names = parser.parse_args().measures or list(measures)
    if unknown := set(names) - set(measures):
        parser.error(f"these are no measures, or need a GPU: {', '.join(unknown)}")
    if not device:
        os.environ["LD_LIBRARY_PATH"] = str(BUILD / "sim")
        os.environ.pop("CUDA_VISIBLE_DEVICES", None)

    return print_verdicts(describe_machine(device), [measures[name] for name in names])


if __name__ == "__main__":
    sys.exit(main())
