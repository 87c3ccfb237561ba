"""The packages on programs that CUDA 12.1's nvcc built, with its static and its shared runtime."""

import pytest

from support.build import PROGRAMS, run, succeed
from support.installs import library_in
from support.saxpy import SAXPY_CALLS, SAXPY_WORK, work_in_trace
from support.tool import OUT
from support.traces import Trace

pytestmark = pytest.mark.parametrize(
    "program",
    [PROGRAMS / f"cuda12/saxpy_{runtime}" for runtime in ("static", "shared")],
    ids=lambda path: path.name,
)
each_library = pytest.mark.parametrize("major", [12, 13])


def test_the_tool_picks_the_programs_version_over_the_drivers(prefix, program):
    show = [prefix / "bin/tracecup", "exec", "--", "sh", "-c", "printenv LD_PRELOAD"]
    assert succeed(show).stdout == f"{library_in(prefix, 13)}\n"
    assert succeed([*show, program]).stdout == f"{library_in(prefix, 12)}\n"


@each_library
def test_calls_are_recorded_though_the_runtime_cannot_start(prefix, program, major):
    untraced = run([program])
    traced = run([prefix / "bin/tracecup", "run", "-o", OUT, program], TRACECUP_CUDA=major)
    assert (traced.returncode, traced.stdout) == (untraced.returncode, untraced.stdout)
    assert Trace(OUT).names("runtime") == SAXPY_CALLS
    assert "not traced" not in traced.stderr


@pytest.mark.gpu
@each_library
def test_work_is_recorded_with_its_calls(prefix, program, major):
    command = [prefix / "bin/tracecup", "run", "-o", OUT, program]
    assert succeed(command, simulated=False, TRACECUP_CUDA=major).stdout == "cudaSuccess, y = 9\n"
    assert work_in_trace() == SAXPY_WORK
