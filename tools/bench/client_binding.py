"""The benchmark's CUPTI client in a Python process. Unlike a profiler, it reads error bounds."""

import ctypes
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import Any

POLLER = "tracecup-poll"


class Kernel(ctypes.Structure):
    """As in binding/binding.cpp."""

    _fields_ = [
        ("name", ctypes.c_char_p),
        ("start", ctypes.c_uint64),
        ("end", ctypes.c_uint64),
        ("bound", ctypes.c_uint64),
        ("is_marked", ctypes.c_bool),
        ("grid", ctypes.c_int32 * 3),
        ("threads_in_block", ctypes.c_int32),
    ]

    def shape(self) -> str:
        return f"<<<{'x'.join(map(str, self.grid))},{self.threads_in_block}>>>"


def poller_time() -> int:
    """The CPU time of this process's pollers, in nanoseconds."""
    total = 0
    for task in Path("/proc/self/task").iterdir():
        # A thread may end meanwhile.
        with suppress(OSError):
            if (task / "comm").read_text().startswith(POLLER):
                # Linux's id for the CPU clock of a thread. /proc counts only in ticks.
                total += time.clock_gettime_ns(~int(task.name) << 3 | 6)
    return total


def overlap(kernels: list[Kernel]) -> float:
    """The share of their time that kernels ran beside one that had started earlier."""
    shared, latest = 0, 0
    for start, end in sorted((kernel.start, kernel.end) for kernel in kernels):
        shared += max(0, min(end, latest) - start)
        latest = max(latest, end)
    return shared / max(1, int(sum(kernel.end - kernel.start for kernel in kernels)))


def statistics(kernels: list[Kernel]) -> dict[str, float]:
    durations = [kernel.end - kernel.start for kernel in kernels]
    doubts = [kernel.bound for kernel in kernels if kernel.is_marked]
    return {
        "count": len(kernels),
        "median": median(durations),
        "total": sum(durations),
        "marked": len(doubts),
        "doubt": sum(doubts),
    }


class Client:
    """It uses the libcupti that the process has loaded."""

    def __init__(self, path: str) -> None:
        self.binding = ctypes.CDLL(path)
        self.binding.benchStop.restype = ctypes.POINTER(Kernel)
        self.binding.benchStopBusyThreads.restype = ctypes.c_double
        self.is_tracecup = bool(self.binding.benchOpen())

    def start(self) -> None:
        self.binding.benchStart()

    def stop(self, by_grid: bool = False) -> dict[str, Any]:
        """With `by_grid`, each name ends in a launch's shape."""
        count = ctypes.c_size_t()
        first = self.binding.benchStop(ctypes.byref(count))
        kernels = [first[i] for i in range(count.value)]
        by_name = defaultdict(list)
        for kernel in kernels:
            by_name[kernel.name.decode() + (f" {kernel.shape()}" if by_grid else "")].append(kernel)
        summaries = {name: statistics(group) for name, group in by_name.items()}
        typical = median([kernel.end - kernel.start for kernel in kernels] or [0])
        return {"overlap": overlap(kernels), "typical": typical, "kernels": summaries}

    def start_busy_threads(self, count: int) -> None:
        self.binding.benchStartBusyThreads(count)

    def stop_busy_threads(self) -> float:
        """Returns the share of a core that each got."""
        return float(self.binding.benchStopBusyThreads())
