"""Records survive every way in which a process can end, and the program's signals stay its own."""

import os
import random
import signal
import sys
import time
from pathlib import Path

import pytest

from support.build import TRACECUP, native_only, run, succeed
from support.tool import OUT, annotated, counts, diagnostics, eventually, grids, started, stats
from support.traces import Trace

RUN = [TRACECUP, "run", "-f", "-o", OUT, "--stats=false", "--"]
WORK = "push step launches 300 sync"
KILLING = ["HUP", "INT", "QUIT", "TERM", "USR1", "PIPE", "ALRM", "BUS", "XCPU", "RTMAX"]


def number_of(name):
    return int(getattr(signal, f"SIG{name}"))


def ending_of(trace):
    ends = [mark for mark in trace.of("tracecup") if mark.name == "recording ended"]
    return ends[0].arguments["ending"], ends[0].arguments.get("signal", 0)


@pytest.mark.parametrize(
    ("script", "ending", "number"),
    [
        ("_exit", "_exit", 0),
        ("quick-exit", "_exit", 0),
        ("exec true", "exec", 0),
        ("abort", "signal", signal.SIGABRT),
        ("handle 6 abort", "signal", signal.SIGABRT),
        ("use-up-descriptors abort", "signal", signal.SIGABRT),
        ("tiny-alternate-stack kill 15", "signal", signal.SIGTERM),
        ("end-main-thread", "exit", 0),
        ("segfault", "signal", signal.SIGSEGV),
        ("handle-once 11 segfault", "signal", signal.SIGSEGV),
        ("handle 15 default 15 kill 15", "signal", signal.SIGTERM),
        *((f"kill {number_of(name)}", "signal", number_of(name)) for name in KILLING),
    ],
)
@pytest.mark.parametrize("start", ["", "fork"])
def test_nothing_that_was_synchronised_is_lost(start, script, ending, number):
    result = run([*RUN, *annotated(f"{start} {WORK} {script}")])

    assert result.returncode == (128 + number if number and not start else 0)
    trace = Trace(OUT, killed=ending == "exec")
    assert len({trace.call_of(kernel).start for kernel in trace.of("kernel")}) == 300
    assert ending_of(trace) == (ending, number)
    assert counts(stats()["nvtx"]) == {"step": 1}
    assert "recording-unfinished" not in diagnostics(stats())


def test_the_child_of_another_thread_ends_with_that_thread():
    succeed([*RUN, *annotated("in-thread fork launch 7 sync")])

    assert grids(Trace(OUT)) == [7]


def test_a_failed_exec_and_a_child_process_do_not_end_the_recording():
    script = "push a launch 1 sync exec no-such-program system true launch 2 sync pop"

    assert "was killed" not in succeed([*RUN, *annotated(script)]).stderr
    assert grids(Trace(OUT)) == [1, 2] and Trace(OUT).names("nvtx") == ["a"]
    assert "was killed" in run([*RUN, *annotated(f"{script} sleep 200 kill 9")]).stderr


@pytest.mark.parametrize("before_cuda", [False, True])
@pytest.mark.parametrize(
    "script",
    [
        "",
        "handle 15 kill 15",
        "ignore 15 kill 15",
        "handle-once 15 print-actions kill 15",
        "handle-once 15 kill 15 kill 15",
        "handle 2 default 2 ignore 13 handle 11",
        "kill 17 kill 28",
    ],
)
def test_the_program_sees_and_gets_the_signal_actions_that_it_would_untraced(script, before_cuda):
    first, _, rest = script.partition(" kill")
    parts = [first, "init", f"kill{rest}" if rest else ""] if before_cuda else ["init", script]
    command = annotated(" ".join([*parts, "print-actions"]))

    bare, traced = run(command), run([*RUN, *command])

    assert traced.stdout == bare.stdout != ""
    assert traced.returncode == (128 - bare.returncode if bare.returncode < 0 else bare.returncode)


@native_only
@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
@pytest.mark.parametrize("how", ["process", "pool"])
def test_the_workers_of_multiprocessing_keep_all_their_kernels(method, how):
    result = succeed([*RUN, sys.executable, Path(__file__).with_name("workers.py"), method, how])

    assert counts(stats()["kernels"]) == {"work": 600}
    assert "was killed" not in result.stderr


@native_only
def test_python_still_turns_sigint_into_an_exception():
    result = run([*RUN, sys.executable, Path(__file__).with_name("workers.py"), "-", "interrupt"])

    assert "KeyboardInterrupt" in result.stderr and result.returncode == 128 + signal.SIGINT
    assert counts(stats()["kernels"]) == {"work": 200}


def test_another_threads_exit_does_not_overtake_a_fatal_signal():
    """Untraced it can, but seldom does."""
    command = [*RUN, *annotated("launches 3000 sync kill-beside-exit 15")]

    assert [run(command).returncode for _ in range(10)].count(128 + signal.SIGTERM) >= 8


@pytest.mark.parametrize(("handler", "status"), [("", 128 + signal.SIGTERM), ("exit-on 15", 0)])
def test_a_signal_ends_a_busy_program_at_any_moment_and_loses_no_finished_step(handler, status):
    moments = random.Random(1)
    for _ in range(10):
        with started([*RUN, *annotated(f"{handler} print-pid steps 100000 20")]) as tool:
            pid = int(tool.stdout.readline())
            tool.stdout.readline()
            time.sleep(moments.uniform(0, 0.03))
            os.kill(pid, signal.SIGTERM)
            steps = 1 + len(tool.stdout.readlines())

        assert tool.returncode == status
        assert counts(stats()["kernels"])["spin"] >= 20 * steps


def test_a_program_that_is_killed_with_the_tool_leaves_a_trace_that_opens():
    """tools/bench/black_box.py measures how little is lost."""
    moments = random.Random(2)
    for _ in range(5):
        with started([*RUN, *annotated("steps 100000 20")], start_new_session=True) as tool:
            tool.stdout.readline()
            eventually(lambda: "spin" in run([TRACECUP, "stats", OUT]).stdout)
            time.sleep(moments.uniform(0, 0.02))
            os.killpg(tool.pid, signal.SIGKILL)

        assert counts(stats()["kernels"])["spin"] > 0
