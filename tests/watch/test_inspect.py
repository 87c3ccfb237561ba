"""tracecup ps, snapshot and capture."""

import os
import signal
import socket
import struct
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from support.build import TRACECUP, native_only, run, succeed
from support.hangs import HANG, KERNELS, as_rank, only_work
from support.tool import ANNOTATED, OUT, counts, diagnostics, eventually, grids, started, stats
from support.traces import Trace
from support.watches import WATCH, files, keeper_of, listed, socket_of, watching

# Steps of about 3 ms, until the program is ended.
SERVER = "init nanoseconds 100000 pause steps 1000000 30"
SNAPSHOT = 0x7463_0102


def go_on(tool):
    print(file=tool.stdin, flush=True)


def capture(pid, seconds=0.2):
    succeed([TRACECUP, "capture", pid, "-d", seconds, "-f", "-o", OUT])
    return Trace(OUT)


def check_complete(trace, seconds=0.2):
    """Every launch in the time has its kernel, and no other has."""
    launches = [call for call in trace.of("driver") if call.name == "cuLaunchKernel"]
    assert sorted(trace.call_of(kernel).start for kernel in trace.of("kernel")) == sorted(
        call.start for call in launches
    )
    marks = {mark.name: mark.start for mark in trace.of("tracecup")}
    assert marks["capture ended"] - marks["capture began"] >= seconds * 1e9
    assert all(marks["capture began"] <= call.start <= marks["capture ended"] for call in launches)
    steps = [*map(grids(trace).count, range(min(grids(trace)), max(grids(trace)) + 1))]
    assert len(steps) > 2 and set(steps[1:-1]) == {30}


def test_ps_shows_what_each_stream_is_doing_while_the_program_is_stuck_in_cuda():
    script = f"{KERNELS} push step {HANG} wait-aside launch-aside 1 sleep 200 pause sync"
    with watching(script, RANK=1, WORLD_SIZE=2) as tool:
        go_on(tool)
        lines = listed(tool.program)
        tool.terminate()

    assert [(words[1:3], words[4], words[7:]) for words in lines] == [
        (["1", "annotated"], "running", ["5", "hung_spin", "[step]"]),
        (["1", "annotated"], "waiting", ["0", "never_spin", "[step]"]),
    ]


@pytest.mark.parametrize(
    ("script", "options", "state"),
    [("launch 1 sync", [], "idle"), ("init", ["--history", "0"], "not traced until it is asked")],
)
def test_ps_shows_a_process_that_has_no_work(script, options, state):
    with watching(f"{script} pause", *options) as tool:
        (words,) = eventually(lambda: listed(tool.program))

    assert " ".join(words[4:]) == state
    assert listed(tool.program) == []


def test_a_snapshot_has_the_history_and_the_verdict():
    with watching(f"{KERNELS} {HANG} sleep 200 pause sync") as tool:
        go_on(tool)
        results = [succeed([TRACECUP, "snapshot", tool.program]) for _ in range(2)]
        names = files()
        tool.terminate()

    assert names == [f"snapshot.{tool.program}.{number}.pftrace" for number in (1, 2)]
    for name, result in zip(names, results, strict=True):
        assert counts(stats(name)["kernels"]) == {"spin": 100}
        assert only_work(stats(name))["name"] == "hung_spin" and result.stderr.startswith("Verdict")
        assert "recording-unfinished" not in diagnostics(stats(name))
        assert sum(bool(each.end) for each in Trace(name).of("unfinished")) == 1


@pytest.mark.parametrize("history", ["10", "0"])
def test_captures_are_complete_and_the_program_returns_to_being_watched(history):
    with watching(SERVER, "--history", history) as tool:
        go_on(tool)
        eventually(lambda: listed(tool.program))
        for _ in range(3):
            trace = capture(tool.pid)
            check_complete(trace)
            assert trace.of("device") and "step" in trace.names("nvtx")
            assert {"recording-unfinished", "coarse-times"}.isdisjoint(diagnostics(stats()))
            # Lazy polling never has bounds this small but in its close looks.
            assert sum(each.arguments["error_ns"] < 50_000 for each in trace.of("kernel")) > 100
        assert (listed(tool.program)[0][4] == "not") == (history == "0")
        tool.terminate()


@pytest.mark.parametrize("history", ["10", "0"])
def test_a_capture_has_all_of_a_process_that_starts_and_ends_within_it(history):
    workers = f"read go; for each in 1 2 3; do '{ANNOTATED}' launches 100 sync _exit; done"
    with started([*WATCH, "--history", history, "sh", "-c", f"echo; {workers}"]) as tool:
        tool.stdout.readline()
        with started([TRACECUP, "capture", tool.pid, "-d", 1000, "-o", OUT]) as caller:
            time.sleep(0.5)
            Path(OUT).write_text("precious")
            tool.communicate("\n")
            caller.communicate()

    assert counts(stats("out.1.pftrace")["kernels"]) == {"spin": 300}
    assert Path(OUT).read_text() == "precious"


def test_a_capture_has_no_diagnostic_from_before_it():
    with watching("launch 1 sync sleep 50 reuse-descriptors mine sleep 500 pause") as tool:
        capture(tool.pid)
        assert "write-failed" not in diagnostics(stats())
        run([TRACECUP, "snapshot", tool.pid, "-f", "-o", OUT])

    assert "write-failed" in diagnostics(stats())


def test_a_capture_works_while_the_program_is_stuck_in_cuda():
    with watching(f"{KERNELS} {HANG} pause sync") as tool:
        go_on(tool)
        capture(tool.program)
        tool.terminate()

    assert only_work(stats())["name"] == "hung_spin"


def test_a_capture_ends_early_with_the_program():
    with watching("launch 1 sync pause launch 7 sync") as tool:
        with started([TRACECUP, "capture", tool.pid, "-d", 1000, "-o", OUT]) as caller:
            other = [TRACECUP, "capture", tool.pid, "-d", 0.001, "-f", "-o", "other"]
            time.sleep(0.5)
            assert "another capture of it is under way" in run(other).stderr
            go_on(tool)
            caller.communicate()
        assert caller.returncode == 0

    assert grids(Trace(OUT)) == [7]


@pytest.mark.parametrize("watches", ["around", "each"])
def test_a_snapshot_covers_children_and_ranks_but_no_other_job(watches):
    program = f"'{TRACECUP}' watch " * (watches == "each") + f"'{ANNOTATED}'"
    ranks = [
        f"{as_rank(rank, 2)} {program} fork launch {rank + 1} sync print-pid pause <&3"
        for rank in range(2)
    ]
    launcher = ["sh", "-c", f"exec 3<&0; {' & '.join(ranks)}; wait"]
    with (
        watching("launch 9 sync pause"),
        started([*WATCH * (watches == "around"), *launcher]) as job,
    ):
        pids = [int(line) for line in (job.stdout.readline() for _ in range(4)) if line[0] != "p"]
        for pid in (job.pid, *pids):
            succeed([TRACECUP, "snapshot", pid, "-f", "-o", OUT])
            assert sorted(grids(Trace(OUT))) == [1, 2]
        capture(pids[0], 0.01)
        assert Trace(OUT).names("tracecup").count("capture complete") == 2


def test_stale_slow_and_killed_callers_hold_nothing_up():
    with watching(f"launches 60000 sync {SERVER}") as tool, ExitStack() as callers:
        go_on(tool)
        for request in (b"", b"x", b"junk" * 100, struct.pack("QQ", SNAPSHOT, 0)):
            caller = callers.enter_context(socket.socket(socket.AF_UNIX))
            caller.connect(socket_of(tool.program))
            caller.sendall(request)
        with started([TRACECUP, "capture", tool.pid, "-d", 1000, "-o", "killed"]) as killed:
            time.sleep(0.3)
            killed.terminate()

        check_complete(capture(tool.pid))
        tool.terminate()

    assert not [name for name in os.listdir() if not name.endswith(".pftrace")]


def test_a_keeper_that_is_stopped_does_not_hold_the_program_up():
    with watching("launch 1 sync pause launches 60000 sync pause") as tool:
        os.kill(keeper_of(tool), signal.SIGSTOP)
        go_on(tool)
        assert tool.stdout.readline() == "paused\n"
        os.kill(keeper_of(tool), signal.SIGCONT)
        succeed([TRACECUP, "snapshot", tool.pid, "-o", OUT])

    assert counts(stats()["kernels"]) == {"spin": 60001}


def test_a_stopped_process_is_said_not_to_answer():
    with watching("launch 7 sync sleep 300 pause") as tool:
        os.kill(tool.program, signal.SIGSTOP)
        summary = run([TRACECUP, "snapshot", tool.pid, "-o", OUT]).stderr
        os.kill(tool.program, signal.SIGCONT)

    assert "did not answer" in summary and grids(Trace(OUT)) == [7]


@native_only
def test_another_user_gets_nothing_and_no_network_port_is_open():
    ask = """if True:
        import os, socket, struct, sys
        os.setuid(int(sys.argv[2]))
        with socket.socket(socket.AF_UNIX) as caller:
            caller.connect("\\0" + sys.argv[1])
            try:
                caller.sendall(struct.pack("QQ", int(sys.argv[3]), 0))
                print(len(caller.recv(100)))
            except ConnectionError:
                print(0)"""
    with watching("launch 1 sync pause") as tool:
        name = socket_of(tool.program)[1:]
        # Only root can be another user.
        users = {os.geteuid(): True} | ({65534: False} if os.geteuid() == 0 else {})
        for user, is_answered in users.items():
            size = subprocess.check_output(
                [sys.executable, "-c", ask, name, str(user), str(SNAPSHOT)]
            )
            assert (int(size) > 0) == is_answered
        with open("/proc/net/unix") as table:
            local = {f"socket:[{line.split()[6]}]" for line in table}
        for pid in (tool.pid, tool.program, keeper_of(tool)):
            targets = {os.readlink(each.path) for each in os.scandir(f"/proc/{pid}/fd")}
            assert {each for each in targets if each.startswith("socket:")} <= local


@pytest.mark.parametrize(
    ("script", "options", "arguments", "message"),
    [
        ("", [], ["snapshot"], "has not used CUDA yet"),
        ("init", ["--history=0"], ["snapshot"], "keeps no history"),
        ("init", [], ["capture"], "--duration is required"),
        ("init", [], ["capture", "-d", "0"], "above 0"),
        ("init", [], ["capture", "-d", "1000", "-o", "missing/out"], "No such file"),
    ],
)
def test_what_cannot_be_done_gets_a_clear_error(script, options, arguments, message):
    with watching(f"{script} pause", *options) as tool:
        result = run([TRACECUP, *arguments, tool.pid])

    assert result.returncode == 125 and message in result.stderr and os.listdir() == []


def test_a_process_that_is_not_watched_gets_a_clear_error():
    with started(["cat"]) as other:
        assert "is not under this user's" in run([TRACECUP, "snapshot", other.pid]).stderr
    assert "there is no process" in run([TRACECUP, "snapshot", other.pid]).stderr
