"""Each way in which the library gets into a process, and awkward things that the process does."""

import shutil
import sys
from pathlib import Path

import pytest

from support.build import (
    DEMO,
    LIBRARY,
    PROGRAMS,
    RECORDER,
    SONAME,
    TOOLKIT,
    native_only,
    run,
    succeed,
)
from support.saxpy import SAXPY_CALLS
from support.traces import Trace

HOST = PROGRAMS / "host"
RUNTIME = ["runtime", PROGRAMS / "libcudart_fake.so"]
OUTPUT = {"TRACECUP_OUTPUT": "out.pftrace"}
PRELOAD = {"LD_PRELOAD": LIBRARY, **OUTPUT}


def launches():
    """The call behind each kernel in the trace."""
    trace = Trace("out.pftrace")
    return [trace.call_of(kernel).name for kernel in trace.of("kernel")]


def test_preloaded_before_the_runtime_and_the_driver():
    succeed([HOST, "next-puts", *RUNTIME, "launch", "launch", "sync"], **PRELOAD)
    assert launches() == ["cudaLaunchKernel"] * 2


def test_loaded_after_cuda_is_up_while_threads_call_it():
    script = ["launch", "start-callers", "load", LIBRARY, "stop-callers", "launch", "sync"]
    succeed([HOST, *RUNTIME, *script], **OUTPUT)
    assert launches() == ["cudaLaunchKernel"]


def test_a_late_load_times_its_first_launch():
    succeed([HOST, *RUNTIME, "launch", "load", LIBRARY, "launch"], **OUTPUT)
    [kernel] = Trace("out.pftrace").of("kernel")
    assert kernel.start < kernel.end


def test_a_late_load_does_not_wait_for_a_running_kernel():
    result = succeed([HOST, *RUNTIME, "launch-endless", "load", LIBRARY, "launch"], **OUTPUT)
    assert "had not finished" in result.stderr
    assert [kernel.end for kernel in Trace("out.pftrace").of("kernel")] == [None]


def test_loaded_inside_cu_init():
    succeed([DEMO], CUDA_INJECTION64_PATH=RECORDER, **OUTPUT)
    assert launches() == ["cuLaunchKernel"] * 40


@pytest.mark.parametrize("preload", ["", LIBRARY])
def test_a_tool_inside_cu_init_hears_once_that_the_driver_has_started(preload):
    result = succeed([DEMO], CUDA_INJECTION64_PATH=PROGRAMS / "libinjection.so", LD_PRELOAD=preload)
    assert result.stderr.count("the driver has started") == 1


def test_a_checkpoint_is_refused_after_a_late_load():
    late = succeed([HOST, *RUNTIME, "launch", "load", LIBRARY, "checkpoint"])
    assert "checkpoint 7" in late.stdout
    assert "allocations may have been missed" in late.stderr
    early = succeed([HOST, "load", LIBRARY, *RUNTIME, "launch", "load", LIBRARY, "checkpoint"])
    assert "checkpoint 0" in early.stdout


def test_libcheckpoint_brings_the_main_library_from_its_own_folder():
    library = LIBRARY.with_name("libcheckpoint.so")
    script = [HOST, "load", library, *RUNTIME, "launch", "load"]
    assert "checkpoint 0" in succeed([*script, library, "checkpoint"]).stdout

    alone = Path(shutil.copy(library, ".")).resolve()
    result = succeed([HOST, "load", alone, "checkpoint"])
    assert "checkpoint 15" in result.stdout
    assert "no checkpoints" in result.stderr


def test_a_driver_that_hands_out_other_addresses_than_it_exports():
    late = [HOST, *RUNTIME, "launch", "load", LIBRARY, "launch", "sync"]
    succeed(late, SIM_PRIVATE_ENTRY_POINTS=1, **OUTPUT)
    assert launches() == ["cudaLaunchKernel"]
    succeed([HOST, *RUNTIME, "launch", "sync"], SIM_PRIVATE_ENTRY_POINTS=1, **PRELOAD)
    assert launches() == ["cudaLaunchKernel"]


def test_a_runtime_that_is_unloaded_and_loaded_again():
    script = [*RUNTIME, "launch", "unload-runtime"] * 3
    log = succeed([HOST, *script], TRACECUP_LOG="debug", **PRELOAD).stderr
    assert log.count(f"entry points in {RUNTIME[1]}") == 3
    assert launches() == ["cudaLaunchKernel"] * 3


def test_a_second_copy_forwards_to_the_first():
    copy = shutil.copy(LIBRARY, Path(SONAME).resolve())
    script = ["load", LIBRARY, "subscribe", "load", copy, "subscribe", *RUNTIME, "launch", "sync"]
    assert succeed([HOST, *script], **OUTPUT).stdout == "subscribe 0\nsubscribe 39\ndone\n"
    assert launches() == ["cudaLaunchKernel"]


def test_a_child_forked_before_cuda_is_up_can_use_it():
    succeed([HOST, *RUNTIME, "fork", "launch", "parent", "launch", "launch"], **PRELOAD)
    assert launches() == ["cudaLaunchKernel"] * 3


def test_a_child_forked_later_does_not_repeat_its_parents_records():
    succeed([HOST, *RUNTIME, "launch", "fork", "parent", "sync"], **PRELOAD)
    assert launches() == ["cudaLaunchKernel"]


def test_work_at_exit_is_traced():
    # The handler is registered after the driver's own, and before the first work.
    succeed([HOST, *RUNTIME, "sync", "launch-at-exit", "launch"], **PRELOAD)
    assert [kernel.end is not None for kernel in Trace("out.pftrace").of("kernel")] == [True] * 2


def test_blocking_launches_are_timed():
    succeed([DEMO], CUDA_LAUNCH_BLOCKING=1, **PRELOAD)
    trace = Trace("out.pftrace")
    spins = [each for each in trace.of("kernel") if each.name == "spin"]
    # A slow machine lengthens them, but never beyond their calls.
    assert sorted(each.end - each.start for each in spins)[10] > 90_000
    assert all(each.end <= trace.call_of(each).end + 1000 for each in spins)


@native_only
def test_a_relative_output_stays_put_when_descendants_change_folder():
    Path("elsewhere").mkdir()
    succeed(["bash", "-c", f"cd elsewhere; '{DEMO}'; '{DEMO}'; true"], **PRELOAD)
    assert len(launches()) == 80
    assert not list(Path("elsewhere").iterdir())


@pytest.mark.parametrize("program", ["saxpy_static", "saxpy_shared"])
def test_nvidias_runtime_is_intercepted_though_it_cannot_start(program):
    untraced = run([PROGRAMS / program])
    traced = run([PROGRAMS / program], **PRELOAD)
    assert (traced.returncode, traced.stdout) == (untraced.returncode, untraced.stdout)
    calls = Trace("out.pftrace").of("runtime")
    assert [call.name for call in calls] == SAXPY_CALLS
    assert calls[0].arguments["result"] == untraced.returncode != 0


@native_only
def test_the_toolkits_shared_runtime_is_intercepted():
    script = "import ctypes, sys; print(ctypes.CDLL(sys.argv[1]).cudaFree(None))"
    result = succeed([sys.executable, "-c", script, TOOLKIT["runtime"]], **PRELOAD)
    (call,) = Trace("out.pftrace").of("runtime")
    assert (call.name, call.arguments["result"]) == ("cudaFree", int(result.stdout))


def test_no_driver_is_named_as_the_cause():
    Path("libcuda.so.1").touch()  # The loader stops at it, so this machine's driver is hidden.
    untraced = run([PROGRAMS / "saxpy_static"], LD_LIBRARY_PATH=Path.cwd())
    assert "InsufficientDriver" in untraced.stdout
    traced = run([PROGRAMS / "saxpy_static"], LD_LIBRARY_PATH=Path.cwd(), **PRELOAD)
    assert (traced.returncode, traced.stdout) == (untraced.returncode, untraced.stdout)
    assert traced.stderr.count("no CUDA driver was found") == 1


def test_no_device_is_named_as_the_cause():
    assert "found no device" in run([DEMO], CUDA_VISIBLE_DEVICES="", **PRELOAD).stderr


@native_only
@pytest.mark.parametrize("cuda_first", [True, False])
def test_code_that_cannot_be_patched_runs_and_the_cause_is_named(cuda_first):
    start = [*RUNTIME, "launch"]
    script = [*start * cuda_first, "forbid-writable-code", "load", LIBRARY, *start]
    result = succeed([HOST, *script], **OUTPUT)
    assert result.stdout == "done\n"
    assert "code pages cannot be made writable (Permission denied)" in result.stderr
    assert "the program runs untraced" in result.stderr


def test_an_output_that_cannot_be_written_does_not_stop_the_program():
    result = succeed([DEMO], LD_PRELOAD=LIBRARY, TRACECUP_OUTPUT="missing/out")
    assert "cannot write" in result.stderr


def test_without_a_client_it_is_silent():
    result = succeed([DEMO], LD_PRELOAD=LIBRARY)
    assert (result.stdout, result.stderr) == (succeed([DEMO]).stdout, "")
    assert (
        "TRACECUP_LOG=loud is not one of" in succeed([DEMO], TRACECUP_LOG="loud", **PRELOAD).stderr
    )
