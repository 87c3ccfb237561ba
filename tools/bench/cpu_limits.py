"""Ways to limit a new process to two cores. Each returns what that process must call."""

import functools
import os
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

CORES = 2
PERIOD_MICROSECONDS = 100_000
CGROUPS = Path("/sys/fs/cgroup")


def by_affinity(index: int) -> Callable[[], object]:
    """Processes with different indexes get different cores, while there are enough."""
    cores = sorted(os.sched_getaffinity(0))
    chosen = {cores[(CORES * index + i) % len(cores)] for i in range(CORES)}
    return functools.partial(os.sched_setaffinity, 0, chosen)


def own_cgroup() -> Path:
    """In the hierarchy that has the CPU controller."""
    entries = [line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines()]
    for _, controllers, path in entries:
        if "cpu" in controllers.split(","):
            return CGROUPS / controllers / path.lstrip("/")
    return CGROUPS / next((path for number, _, path in entries if number == "0"), "").lstrip("/")


def by_quota(cleanup: ExitStack) -> Callable[[], object]:
    """As a container is limited. Raises OSError unless this process may make such a cgroup."""
    parent = own_cgroup()
    if not (parent / "cgroup.procs").exists():
        raise OSError(f"{parent} is not a cgroup")
    group = Path(tempfile.mkdtemp(prefix="tracecup-bench-", dir=parent))
    cleanup.callback(group.rmdir)
    quota = CORES * PERIOD_MICROSECONDS
    if (group / "cpu.max").exists():
        (group / "cpu.max").write_text(f"{quota} {PERIOD_MICROSECONDS}")
    elif (group / "cpu.cfs_quota_us").exists():
        (group / "cpu.cfs_period_us").write_text(str(PERIOD_MICROSECONDS))
        (group / "cpu.cfs_quota_us").write_text(str(quota))
    else:
        raise OSError(f"{parent} does not give its children the CPU controller")
    return lambda: (group / "cgroup.procs").write_text(str(os.getpid()))
