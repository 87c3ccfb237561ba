"""What a client hears once the process is exiting, from tracecup and from NVIDIA's library."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from torch_runs import PYTHON, skip_without_torch

from support.build import LIBRARY, NVIDIA_LIBRARY, PROGRAMS, run
from support.exits import SCENARIOS, run_script

pytestmark = pytest.mark.gpu

LIBRARIES = {"tracecup": LIBRARY, "nvidia": NVIDIA_LIBRARY}
# Only a static runtime is destroyed before the last of the program's own code runs.
RUNTIMES = {
    "static": {"subscribe start launch after-runtime sync": ["sync 4"]},
    "shared": {"subscribe start launch after-runtime sync": ["sync 4 runtime clock"]},
}
PROFILE = """
import ctypes, sys, torch
assert ctypes.CDLL(None).tracecupGetVersion
if sys.argv[1] == "warm":
    torch.ones(4, device="cuda")
with torch.profiler.profile() as profile:
    (torch.ones(4, device="cuda") * 2).sum().item()
assert any(event.device_type.name == "CUDA" for event in profile.events())
"""
# Freed memory is overwritten and checked at once.
HEAP_CHECKS = "glibc.malloc.tcache_count=0:glibc.malloc.perturb=165"


def in_parallel(function, items):
    with ThreadPoolExecutor(min(len(os.sched_getaffinity(0)), 16)) as pool:
        return [*pool.map(function, items)]


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("runtime", RUNTIMES)
def test_both_libraries_make_the_same_calls_at_exit(library, runtime):
    expected = SCENARIOS | RUNTIMES[runtime]
    program = PROGRAMS / f"exiting_{runtime}"
    heard = in_parallel(
        lambda script: run_script(program, script, LIBRARIES[library], simulated=False), expected
    )
    assert dict(zip(expected, heard, strict=True)) == {
        script: (library, lines) for script, lines in expected.items()
    }


def test_torch_profiler_exits_with_a_sound_heap():
    skip_without_torch()

    def profile(number):
        command = [PYTHON, "-c", PROFILE, ("warm", "cold")[number % 2]]
        variables = {"LD_PRELOAD": LIBRARY, "GLIBC_TUNABLES": HEAP_CHECKS}
        return run(command, simulated=False, timeout=180, **variables)

    results = in_parallel(profile, range(int(os.environ.get("EXIT_RUNS", "16"))))
    assert [(each.returncode, each.stderr[-500:]) for each in results if each.returncode] == []
