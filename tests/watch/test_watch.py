"""tracecup watch: when it writes the history, and what that holds."""

import os
import signal
import time
from pathlib import Path

import pytest

from support.build import TRACECUP, run, succeed
from support.hangs import FAULT, HANG, HANG_IN_GRAPH, KERNELS, as_rank, only_work, work_of
from support.tool import (
    ANNOTATED,
    OUT,
    annotated,
    counts,
    diagnostics,
    eventually,
    grids,
    started,
    stats,
)
from support.traces import Trace
from support.watches import WATCH, await_file, files, keeper_of, listed, watching

FIRST = "annotated.1.pftrace"


@pytest.mark.parametrize(
    "script",
    [
        "",
        "launches 100 sync",
        "launches 100 _exit",
        "launch 1 exec true",
        "fork launch 1 sync kill 15",
        "nanoseconds 300000000 launch 1 sync",
    ],
)
def test_a_clean_run_leaves_no_file_and_says_nothing(script):
    result = succeed([*WATCH, *annotated(script)])

    assert (result.stdout, result.stderr, os.listdir()) == ("", "", [])


@pytest.mark.parametrize(
    ("end", "status", "cause"),
    [
        ("sleep 300 kill 9", 137, "was killed"),
        ("segfault", 139, "crashed"),
        ("kill 15", 143, "the program failed"),
        ("exit 3", 3, "the program failed"),
    ],
)
def test_the_history_is_written_once_if_the_program_dies(end, status, cause):
    result = run([*WATCH, "--", *annotated(f"push step launches 100 sync {end}")])

    assert (result.returncode, files()) == (status, [FIRST])
    assert cause in result.stderr and f"Trace: {Path(FIRST).absolute()}" in result.stderr
    trace = Trace(FIRST)
    assert len({trace.call_of(kernel).start for kernel in trace.of("kernel")}) == 100
    assert trace.names("nvtx") == ["step"]


def test_a_worker_that_crashes_is_written_though_the_program_succeeds():
    succeed([*WATCH, *annotated("fork launch 7 sync abort")])

    assert grids(Trace(FIRST)) == [7]


@pytest.mark.parametrize("script", [FAULT, f"capture {FAULT} end-capture replay"])
def test_a_fault_is_written_while_the_program_runs_on(script):
    with watching(f"{KERNELS} {script} try-sync pause abort") as tool:
        await_file(FIRST)

    assert files() == [FIRST] and only_work(stats(FIRST))["name"] == "fault"
    assert "Verdict: the GPU faulted" in tool.errors and "had a GPU fault" in tool.errors


@pytest.mark.parametrize("script", [HANG, HANG_IN_GRAPH])
def test_a_hang_is_written_once_while_the_program_is_stuck_in_cuda(script):
    with watching(f"{KERNELS} push step pause {script} sync", "--hang", "0.3") as tool:
        print(file=tool.stdin, flush=True)
        await_file(FIRST)
        tool.terminate()

    work = only_work(stats(FIRST))
    assert (work["name"], work["ranges"], work["behind"]) == ("hung_spin", ["step"], 5)
    assert work["elapsed_ns"] >= 0.3e9 and files() == [FIRST]
    assert "unfinished for over 300.00 ms" in tool.errors


def test_a_second_hang_is_written_too():
    second = "sleep 1200 kernel never_spin nanoseconds 3000000000000 launch-aside 1"
    with watching(f"{KERNELS} {HANG} {second} pause", "--hang", "0.2"):
        await_file("annotated.2.pftrace")

    assert [work["name"] for work in work_of(stats("annotated.2.pftrace"))] == [
        "hung_spin",
        "never_spin",
    ]


def test_a_server_that_its_launcher_leaves_behind_is_watched():
    succeed([*WATCH, "sh", "-c", f"(sleep 0.5; '{ANNOTATED}' launch 7 sync abort) >&- 2>&- &"])

    await_file("sh.1.pftrace")
    assert grids(Trace("sh.1.pftrace")) == [7]


def test_a_later_trace_gets_a_number_even_if_its_name_is_as_long_as_can_be():
    crash = f"'{ANNOTATED}' launch 7 sync abort"
    run([*WATCH, "-o", "\u00e9" * 123 + "x.pftrace", "sh", "-c", f"{crash}; sleep 1; {crash}"])

    assert files() == ["\u00e9" * 122 + ".1.pftrace", "\u00e9" * 123 + "x.pftrace"]


def test_what_led_to_a_hang_is_kept_beyond_the_history():
    script = f"{KERNELS} {HANG} pause sync"
    with watching(script, "--hang", "1.5", "--history", "1.2") as tool:
        await_file(FIRST)
        tool.terminate()

    assert counts(stats(FIRST)["kernels"]) == {"spin": 100}


def test_a_program_that_was_stopped_has_not_hung():
    with watching(
        "nanoseconds 200000000 launch 1 sleep 20 pause sync sleep 500", "--hang", "0.5"
    ) as tool:
        os.kill(tool.program, signal.SIGSTOP)
        time.sleep(0.7)
        os.kill(tool.program, signal.SIGCONT)

    assert files() == []


def test_old_records_are_dropped_but_not_the_names_and_ranges_that_later_ones_need():
    early = "name-stream mine push whole push ended launches 20000 sync sleep 600"
    run([*WATCH, "--history", "0.3", *annotated(f"{early} launch 7 sync pop abort")])

    trace = Trace(FIRST)
    (kernel,) = trace.of("kernel")
    assert grids(trace) == [7] and trace.tracks[kernel.track].name.endswith("(mine)")
    assert sorted(trace.names("nvtx")) == ["ended", "whole"] and trace.of("device")
    assert all(each.end - each.start > 0.6e9 for each in trace.of("nvtx"))
    assert "coarse-times" in diagnostics(stats(FIRST))


def test_lazy_times_are_marked_and_within_their_bounds():
    run([*WATCH, *annotated("nanoseconds 40000 launches 3000 sync abort")])

    kernels = Trace(FIRST).of("kernel")
    assert len(kernels) == 3000 and sum("doubt" in each.arguments for each in kernels) > 1500
    # The simulated GPU adds 750 ns to each.
    assert all(
        abs(each.end - each.start - 40_750) <= each.arguments["error_ns"] for each in kernels
    )


def test_the_history_outlives_a_kill_of_the_whole_job():
    with started(
        [*WATCH, *annotated("launch 7 sync sleep 300 pause")], start_new_session=True
    ) as tool:
        tool.stdout.readline()
        os.killpg(tool.pid, signal.SIGKILL)
        assert "was killed" in tool.stderr.read()

    assert grids(Trace(FIRST)) == [7]


def test_the_program_runs_on_if_the_keeper_is_killed():
    with watching("launch 1 sync pause launches 5000 sync sleep 100 launches 5000 sync") as tool:
        os.kill(keeper_of(tool), signal.SIGKILL)

    assert tool.returncode == 0 and tool.errors.count("the program runs on") == 1


def test_a_descriptor_that_the_program_reuses_is_left_alone():
    script = "launch 1 sync sleep 50 reuse-descriptors mine sleep 500 launch 2 sync pause"
    with watching(script) as tool:
        assert eventually(lambda: listed(tool.program))

    assert Path("mine").read_bytes() == b"" and files() == []


def test_ranks_with_a_watch_each_all_write_and_the_verdict_compares_them():
    nccl = "kernel ncclDevKernel_spin"
    scripts = [
        f"{nccl} launches 5 sync nanoseconds 3000000000000 launch 1 sync",
        f"{nccl} launches 5 sync pause",
    ]
    ranks = [
        f"{as_rank(rank, 2)} '{TRACECUP}' watch --hang 0.5 -o {OUT} '{ANNOTATED}' {script} <&3"
        for rank, script in enumerate(scripts)
    ]
    names = ["out.rank0.pftrace", "out.rank1.pftrace"]
    with started(["sh", "-c", f"exec 3<&0; {' & '.join(ranks)}"], start_new_session=True) as job:
        for name in names:
            await_file(name)
        os.killpg(job.pid, signal.SIGTERM)
        assert (
            "Rank 1 is behind: it has started 5 collectives, and the furthest 6"
            in job.stderr.read()
        )

    assert files() == names and stats(*names)["verdict"]["ranks_behind"] == [1]


def test_only_an_earlier_runs_trace_is_replaced_and_only_by_a_new_one():
    Path(OUT).write_text("precious")
    assert "add --force" in run([*WATCH, "-o", OUT, "true"]).stderr
    succeed([*WATCH, "-f", "-o", OUT, *annotated("launch 1 sync")])
    assert Path(OUT).read_text() == "precious"

    crash = f"'{ANNOTATED}' launch $0 sync abort"
    run([*WATCH, "-f", "-o", OUT, "sh", "-c", f"{crash}; sleep 1; {crash}", 7])

    assert {name: grids(Trace(name)) for name in files()} == {OUT: [7], "out.1.pftrace": [7, 7]}


def test_without_a_history_nothing_is_traced_or_written():
    result = run([*WATCH, "--history", "0", *annotated(f"{KERNELS} {FAULT} try-sync abort")])

    assert result.returncode == 128 + signal.SIGABRT and files() == []


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ([], 125, "no program was given"),
        (["--history=-1", "true"], 125, "--history takes a number of seconds"),
        (["--hang=0", "true"], 125, "--hang takes at least"),
        (["-o", "missing/out", "true"], 125, "cannot write in"),
        (["./missing"], 127, "cannot run ./missing"),
    ],
)
def test_bad_input_gets_a_clear_error(arguments, status, message):
    result = run([*WATCH, *arguments])

    assert result.returncode == status and message in result.stderr and os.listdir() == []


def test_the_verdict_is_printed_even_if_the_history_cannot_be_written():
    os.mkdir("gone")
    script = f"rmdir gone; '{ANNOTATED}' {KERNELS} {HANG} sleep 300 abort"
    errors = run([TRACECUP, "watch", "-o", "gone/a", "sh", "-c", script]).stderr

    assert "hung_spin had been running" in errors and "cannot write" in errors
