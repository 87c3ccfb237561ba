"""tracecupStartRecording and tracecupStopRecording."""

import os

import pytest

from support.build import LIBRARY, TRACECUP, run, succeed
from support.tool import OUT, annotated, diagnostics, grids, stats
from support.traces import Trace

SUCCESS, INVALID_PARAMETER, INVALID_OPERATION, UNKNOWN = "0", "1", "7", "999"
PRELOADED = {"LD_PRELOAD": LIBRARY, "NVTX_INJECTION64_PATH": LIBRARY}


def test_each_recording_has_the_work_that_was_submitted_within_it():
    script = """launch 1 start-recording a push step launch 2 pop nanoseconds 50000000 launch 3
                stop-recording launch 4 start-recording b launch 5 stop-recording launch 6"""

    assert succeed(annotated(script), **PRELOADED).stdout.split() == [SUCCESS] * 4

    first = Trace("a")
    assert (grids(first), first.names("nvtx"), grids(Trace("b"))) == ([2, 3], ["step"], [5])
    assert all(first.call_of(kernel) for kernel in first.of("kernel")) and first.of("device")
    assert "recording-unfinished" not in diagnostics(stats("a", "b"))


def test_a_number_in_the_name_keeps_each_recording():
    script = "".join(f"start-recording a%n launch {grid} stop-recording " for grid in (5, 6))
    succeed(annotated(script), **PRELOADED)
    succeed(annotated("launch 7 sync"), TRACECUP_OUTPUT="a%n", **PRELOADED)
    run([TRACECUP, "watch", "-o", "a%n", *annotated("launch 8 sync exit 1")])

    assert [grids(Trace(f"a{number}")) for number in (1, 2, 3, 4)] == [[5], [6], [7], [8]]


def test_the_stop_fails_if_records_could_not_be_written():
    script = annotated("start-recording a launches 20000 sync stop-recording")
    result = succeed(["sh", "-c", 'ulimit -f 20; exec "$@"', "sh", *script], **PRELOADED)

    assert result.stdout.split() == [SUCCESS, UNKNOWN] and "cannot write" in result.stderr


def test_it_can_be_repeated_more_often_than_there_are_clients():
    script = "".join(f"start-recording a launch {grid} stop-recording " for grid in range(1, 41))

    assert set(succeed(annotated(script), **PRELOADED).stdout.split()) == {SUCCESS}
    assert grids(Trace("a")) == [40]


@pytest.mark.parametrize("end", ["", "_exit", "abort"])
def test_one_that_is_never_stopped_survives_the_process(end):
    run(annotated(f"start-recording a launch 7 sync {end}"), **PRELOADED)

    assert grids(Trace("a")) == [7] and "recording-unfinished" not in diagnostics(stats("a"))


@pytest.mark.parametrize("command", ["run", "watch"])
def test_it_is_independent_of_the_tools_recording(command):
    script = "launch 1 start-recording a launch 2 stop-recording launch 3 sync exit 1"

    run([TRACECUP, command, "-o", OUT, *annotated(script)])

    assert (grids(Trace("a")), grids(Trace(OUT))) == ([2], [1, 2, 3])


def test_a_forked_child_is_not_in_its_parents_recording_and_can_make_its_own():
    succeed(annotated("start-recording a fork launch 1 start-recording b launch 2"), **PRELOADED)

    assert (grids(Trace("a")), grids(Trace("b"))) == ([], [2])


def test_misuse_gets_an_error():
    script = "stop-recording start-recording missing/a start-recording a start-recording b"

    result = succeed(annotated(script), **PRELOADED)

    assert result.stdout.split() == [
        INVALID_OPERATION,
        INVALID_PARAMETER,
        SUCCESS,
        INVALID_OPERATION,
    ]
    assert "missing/a: No such file" in result.stderr and os.listdir() == ["a"]
