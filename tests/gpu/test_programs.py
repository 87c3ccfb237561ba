"""Programs that nvcc built, on a real GPU."""

import re
import sys

import pytest

from effects import read_effects
from support.build import (
    LIBRARY,
    NVIDIA_LIBRARY,
    PROGRAMS,
    RECORDER,
    TRACECUP,
    succeed,
)
from support.saxpy import SAXPY, SAXPY_WORK, work_in_trace
from support.traces import Trace

pytestmark = pytest.mark.gpu


def on_gpu(command, **variables):
    return succeed(command, simulated=False, TRACECUP_OUTPUT="out.pftrace", **variables)


@pytest.mark.parametrize("program", ["saxpy_static", "saxpy_shared"])
def test_run_shows_calls_copies_and_kernels(program):
    result = on_gpu([TRACECUP, "run", "-o", "out.pftrace", "--", PROGRAMS / program])
    assert result.stdout == "cudaSuccess, y = 9\n"
    assert f"4096x1x1 / 256x1x1  {SAXPY}" in result.stderr
    assert work_in_trace() == SAXPY_WORK


def test_loaded_inside_cu_init():
    on_gpu([PROGRAMS / "saxpy_static"], CUDA_INJECTION64_PATH=RECORDER)
    assert work_in_trace() == SAXPY_WORK


@pytest.mark.parametrize("preload", ["", LIBRARY])
def test_a_tool_inside_cu_init_hears_once_that_the_driver_has_started(preload):
    tool = {"CUDA_INJECTION64_PATH": PROGRAMS / "libinjection.so", "LD_PRELOAD": preload}
    result = succeed([PROGRAMS / "saxpy_static"], simulated=False, **tool)
    assert result.stderr.count("the driver has started") == 1


def test_loaded_after_cuda_is_up():
    on_gpu([PROGRAMS / "late_load", LIBRARY])
    assert work_in_trace() == [("cudaLaunchKernel", "tick()", f"{n}x1x1") for n in (2, 3)]


def test_a_checkpoint_covers_variables_that_are_loaded_lazily():
    preload = LIBRARY.with_name("libcheckpoint.so")
    result = succeed([PROGRAMS / "lazy_checkpoint"], simulated=False, LD_PRELOAD=preload)
    assert result.stdout == "6\n6\n"


def test_blocking_launches():
    on_gpu([PROGRAMS / "saxpy_static"], LD_PRELOAD=LIBRARY, CUDA_LAUNCH_BLOCKING=1)
    assert work_in_trace() == SAXPY_WORK


@pytest.mark.parametrize(
    ("situation", "output", "timed", "untimed"),
    [
        ("awkward threads", "40000 cudaSuccess", 40000, 0),
        ("awkward capture", "2 nodes, 6 cudaSuccess", 6, 0),
        ("awkward reset", "0 cudaSuccess", 3, 0),
        ("awkward fault", "-1 cudaErrorIllegalAddress", 0, 1),
        ("awkward persistent", "101 cudaSuccess", 102, 0),
        ("awkward green", "0, 2 cudaSuccess", 2, 0),
        ("awkward green_graph", "16 cudaSuccess", 3, 0),
        ("awkward_launches demanding", "47 cudaSuccess", 47, 0),
        ("awkward_launches overlapping", "1040 cudaSuccess", 1040, 0),
        ("awkward_launches fault", "-1 cudaErrorIllegalAddress", 40, 1),
        ("awkward_graphs meeting", "80 cudaSuccess", 100, 0),
        ("awkward_graphs conditional", "10 cudaSuccess", 10, 0),
        ("awkward_graphs allocating", "3 cudaSuccess", 3, 0),
        ("awkward_graphs disabled", "8 cudaSuccess", 8, 0),
        ("awkward_graphs object", "destroyed, 1 cudaSuccess", 1, 0),
        ("awkward_graphs updates", "22222 cudaSuccess", 7, 0),
        ("awkward_graphs outlived", "1 cudaSuccess", 1, 0),
        ("awkward_graphs queue", "100000 cudaSuccess", 100000, 0),
    ],
)
def test_awkward_programs_behave_as_untraced(situation, output, timed, untimed):
    program, name = situation.split()
    untraced = on_gpu([PROGRAMS / program, name]).stdout
    assert untraced.endswith(output + "\n")
    traced = on_gpu([PROGRAMS / program, name], LD_PRELOAD=LIBRARY)
    assert traced.stdout == untraced
    ends = [kernel.end for kernel in Trace("out.pftrace").of("kernel")]
    assert (len(ends) - ends.count(None), ends.count(None)) == (timed, untimed)


def test_the_recorder_runs_on_nvidias_library_too():
    preload = f"{NVIDIA_LIBRARY}:{RECORDER}"
    result = on_gpu([PROGRAMS / "saxpy_static"], LD_PRELOAD=preload, TRACECUP_LOG="debug")
    assert "patched" not in result.stderr
    assert Trace("out.pftrace").names("kernel") == [SAXPY] * 3


def test_every_function_of_this_driver_has_a_row():
    """One without would have graphs timed as a whole once it is called."""
    script = "import ctypes; ctypes.CDLL('libcuda.so.1'); print(open('/proc/self/maps').read())"
    maps = succeed([sys.executable, "-c", script], simulated=False).stdout
    driver = re.search(r"/\S*/libcuda\.so\S*", maps)[0]
    exports = succeed(["nm", "-D", "--defined-only", driver]).stdout
    families = set(re.findall(r" (cu[A-Z][A-Za-z0-9]*)", exports))
    # No header says what these do, so they get the safe default.
    undeclared = {"cuEGLApiInit", "cuMemGetAttribute"}
    assert len(families) > 400
    assert families - read_effects().keys() <= undeclared
