"""After a hang or a fault, the summary and stats say what each stream was doing."""

import os
import signal

import pytest

from support.build import TRACECUP, run, succeed
from support.hangs import FAULT, HANG, HANG_IN_GRAPH, KERNELS, only_work, work_of
from support.tool import OUT, annotated, await_in_file, eventually, query, record, recording, stats
from support.traces import Trace

RUN = [TRACECUP, "run", "-o", OUT, "--"]


@pytest.mark.parametrize(
    ("end", "ending", "words"),
    [
        ("kill 2", "signal", "when signal 2 (Interrupt) ended it"),
        ("_exit", "_exit", "when it exited"),
        ("", "exit", "when it exited"),
        ("kill 9", "unknown", "it was killed"),
    ],
)
def test_a_hung_kernel_is_named_with_its_ranges_and_what_is_behind_it(end, ending, words):
    script = f"{KERNELS} push train push forward {HANG} pop push later sleep 600 {end}"
    # The last records are written after static objects' destructors, so freed memory is spoiled.
    summary = run([*RUN, *annotated(script)], MALLOC_PERTURB_=165).stderr

    (process,) = stats()["verdict"]["processes"]
    (work,) = process["work"]
    assert (process["ending"], process["operations"]) == (ending, 100)
    assert (work["name"], work["state"], work["behind"]) == ("hung_spin", "running", 5)
    assert (work["ranges"], work["queued"]) == (["train", "forward"], ["never_spin"] * 5)
    assert 100e6 < work["elapsed_ns"] < 60e9
    for text in (summary[summary.index("\n") :].lstrip(), succeed([TRACECUP, "stats", OUT]).stdout):
        assert text.startswith("Verdict: GPU work had not finished") and words in text
        assert "hung_spin had been running for" in text and '"forward", within "train"' in text
        assert "5 queued behind it: never_spin (5 times)" in text


def test_a_stream_that_waits_for_the_hung_one_is_not_said_to_run():
    record(f"{KERNELS} {HANG} wait-aside launch-aside 1 launch-aside 1 sleep 300 _exit")

    states = [(work["name"], work["state"], work["behind"]) for work in work_of(stats())]
    assert states == [("hung_spin", "running", 5), ("never_spin", "waiting", 1)]


def test_the_hang_is_on_record_while_the_program_is_stuck_in_cuda():
    with recording(f"{KERNELS} {HANG} pause sync") as tool:
        tool.stdin.close()
        await_in_file("hung_spin")
        assert only_work(stats())["name"] == "hung_spin"
        tool.send_signal(signal.SIGTERM)

    assert tool.returncode == 128 + signal.SIGTERM


def test_a_hung_kernel_is_drawn_on_its_stream_and_exported():
    record(f"{KERNELS} push step {HANG} sleep 300 _exit")
    succeed([TRACECUP, "export", "-t", "sqlite", OUT])

    trace = Trace(OUT)
    (drawn,) = (each for each in trace.of("unfinished") if each.end)
    assert drawn.name == "hung_spin" and drawn.end - drawn.start >= 100e6
    assert trace.tracks[drawn.track].name == trace.tracks[trace.of("kernel")[0].track].name
    rows = """SELECT value, state, behind, outerRange FROM TRACECUP_UNFINISHED
              JOIN StringIds ON id = nameId WHERE end > start"""
    assert query("out.sqlite", rows) == [("hung_spin", "running", 5, "step")]


@pytest.mark.parametrize("earlier", ["", "capture launches 3 end-capture replay replay sync"])
def test_a_hung_node_of_a_graph_is_named(earlier):
    summary = record(f"{KERNELS} {earlier} {HANG_IN_GRAPH} replay sleep 400 _exit")

    work = only_work(stats())
    assert (work["name"], work["state"], work["behind"]) == ("hung_spin", "running", 6)
    assert work["queued"] == ["never_spin"] * 5 + ["CUDA graph"]
    assert 100e6 < work["node_elapsed_ns"] < work["elapsed_ns"]
    assert f"node 100 of graph {work['graph']}" in summary


def test_the_nodes_of_an_earlier_launch_are_not_mistaken_for_the_present_ones():
    nodes = "nanoseconds 1000 launches 3 kernel hung_spin nanoseconds 700000000 launch 1"
    script = f"{KERNELS} capture {nodes} kernel never_spin nanoseconds 1000 launch 1 end-capture"
    record(f"{script} replay sync replay sleep 200 _exit")

    assert (only_work(stats())["name"], only_work(stats())["queued"]) == (
        "hung_spin",
        ["never_spin"],
    )


@pytest.mark.parametrize("end", ["", "abort", "sleep 300 kill 9"])
@pytest.mark.parametrize("script", [FAULT, f"capture {FAULT} end-capture replay"])
def test_a_faulting_kernel_is_named(script, end):
    summary = run([*RUN, *annotated(f"{KERNELS} push step {script} try-sync {end}")]).stderr

    work = only_work(stats())
    # The second is right if the poller was kept from its core.
    assert work["state"] in ("faulted", "may have faulted")
    assert (work["name"], work["ranges"], work["behind"]) == ("fault", ["step"], 5)
    assert "Verdict: the GPU faulted with CUDA_ERROR_ILLEGAL_ADDRESS" in summary


@pytest.mark.parametrize(("before", "state"), [(0, "may have faulted"), (20_000, "faulted")])
def test_a_node_is_blamed_for_sure_only_if_the_stamps_had_caught_up(before, state):
    run(
        [
            *RUN,
            *annotated(
                f"{KERNELS} nanoseconds {before} capture {FAULT} end-capture replay try-sync"
            ),
        ]
    )

    assert (only_work(stats())["name"], only_work(stats())["state"]) == ("fault", state)


def test_a_fault_beside_a_busy_stream_is_not_blamed_on_that_one_alone():
    def states():
        script = f"{KERNELS} {HANG} sleep 50 kernel fault launch-aside 1 try-sync _exit"
        record(script, "-f")
        return {work["name"]: work["state"] for work in work_of(stats())}

    # A poller with no core is sure of neither. One that loses it in between gets another try.
    alike = [
        dict.fromkeys(["fault", "hung_spin"], each) for each in ("faulted", "may have faulted")
    ]
    eventually(lambda: states() in alike)


def test_a_hang_is_still_named_after_its_context_has_been_reset():
    summary = record(f"{KERNELS} push step {HANG} sleep 200 reset")

    work = only_work(stats())
    assert (work["name"], work["state"], work["behind"]) == ("hung_spin", "abandoned", 5)
    assert "when its context was destroyed" in summary and "faulted" not in summary


@pytest.mark.parametrize("pause", [0, 100])
def test_work_that_a_reset_cut_short_is_forgotten_when_the_program_goes_on(pause):
    script = f"{KERNELS} {HANG} launches 900 sleep 200 reset sleep {pause} launch 1 sync"

    assert "Verdict" not in record(script)


def test_a_launch_that_blocks_is_named_too():
    run([*RUN, *annotated(f"{KERNELS} push step {FAULT}")], CUDA_LAUNCH_BLOCKING=1)
    work = only_work(stats())
    assert (work["name"], work["state"], work["ranges"]) == ("fault", "faulted", ["step"])

    os.remove(OUT)
    with recording(f"{KERNELS} pause {HANG}", CUDA_LAUNCH_BLOCKING=1) as tool:
        tool.stdin.close()
        await_in_file("hung_spin")
        tool.send_signal(signal.SIGTERM)
    assert (only_work(stats())["name"], only_work(stats())["state"]) == ("hung_spin", "running")


@pytest.mark.parametrize("end", ["", "_exit", "sleep 300 kill 9"])
def test_a_healthy_run_has_no_verdict_even_after_a_long_kernel(end):
    summary = run([*RUN, *annotated(f"nanoseconds 200000000 launch 1 sync {end}")]).stderr

    assert "Verdict" not in summary and "verdict" not in stats()
    assert "spin" in Trace(OUT).names("unfinished")


def test_brief_work_that_has_finished_is_never_the_last_report():
    record("steps 300 20")

    periodic = [each for each in Trace(OUT).of("unfinished") if "elapsed_ns" in each.arguments]
    assert Trace(OUT).of("progress") and all(
        each.arguments["elapsed_ns"] >= 5e6 for each in periodic
    )


def test_work_outside_the_capture_gets_no_verdict():
    script = f"{KERNELS} profiler-start launch 1 sync profiler-stop {HANG} sleep 300 _exit"

    assert "Verdict" not in record(script, "-c", "cudaProfilerApi")


def test_names_in_the_verdict_cannot_drive_a_terminal():
    script = [
        *KERNELS.split(),
        "push",
        "\x1b[2J\u202egnp.exe",
        *HANG.split(),
        "sleep",
        "200",
        "_exit",
    ]

    assert 'range "\\x1b[2J\\u202egnp.exe"' in record(script)
