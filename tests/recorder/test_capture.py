"""When tracecup run records: capture ranges, --delay and --duration."""

import signal

import pytest

from support.build import TRACECUP, run, succeed
from support.tool import OUT, annotated, await_in_file, grids, record, recording
from support.traces import Trace, ranges_around

THREE_RANGES = "launch 1 " + " ".join(
    f"profiler-start launch {2 * n} profiler-stop launch {2 * n + 1}" for n in (1, 2, 3)
)


@pytest.mark.parametrize(
    ("end", "captured"),
    [
        ([], [2]),
        (["--capture-range-end=repeat"], [2, 4, 6]),
        (["--capture-range-end=repeat:2"], [2, 4]),
        (["--capture-range-end=none"], [2, 3, 4, 5, 6, 7]),
    ],
)
def test_the_profiler_api(end, captured):
    summary = record(f"{THREE_RANGES} sync", "--capture-range=cudaProfilerApi", *end)
    trace = Trace(OUT)
    assert grids(trace) == captured
    assert trace.names("driver").count("cuLaunchKernel") == len(captured)
    assert all(trace.call_of(kernel) for kernel in trace.of("kernel"))
    assert "provisional" not in summary


def test_the_profiler_api_changes_nothing_unless_it_is_asked_to():
    record(f"{THREE_RANGES} sync")
    assert grids(Trace(OUT)) == [1, 2, 3, 4, 5, 6, 7]


def test_work_that_outlasts_the_capture_is_recorded_with_its_times():
    record(
        "nanoseconds 100000000 profiler-start launch 1 profiler-stop sync", "-c", "cudaProfilerApi"
    )
    (kernel,) = Trace(OUT).of("kernel")
    # On a busy machine it may be an estimate.
    assert abs(kernel.end - kernel.start - 100_000_000) <= kernel.arguments["error_ns"] + 100_000
    assert kernel.end > kernel.start


def test_ranges_at_the_edges_of_a_capture():
    script = (
        "push before profiler-start pop push whole pop push cut profiler-stop pop push after pop"
    )
    record(script, "-c", "cudaProfilerApi")
    ranges = Trace(OUT).of("nvtx")
    assert [(each.name, "unfinished" in each.arguments) for each in ranges] == [
        ("whole", False),
        ("cut", True),
    ]


def test_an_nvtx_range_with_others_inside_and_around_it():
    script = (
        "push outer launch 1 push step push step launch 2 pop launch 3 pop launch 4 "
        "push step launch 5 pop pop sync"
    )
    summary = record(script, "-c", "nvtx", "-p", "step")
    trace = Trace(OUT)
    assert grids(trace) == [2, 3]
    around = [ranges_around(trace.call_of(kernel)) for kernel in trace.of("kernel")]
    assert around == [["step", "step"], ["step"]]
    assert "still open" not in summary


@pytest.mark.parametrize(
    ("name", "captured"),
    [("go", [1, 5]), ("go@app", [2, 3]), ("go@*", [1, 2, 3, 4, 5]), ("étape", [6])],
)
def test_every_way_to_name_an_nvtx_range(name, captured):
    script = (
        "push go launch 1 pop domain app push go launch 2 pop push-registered go launch 3 pop "
        "domain other push go launch 4 pop domain '' start no start go end launch 5 end-in-thread "
        "push-wide launch 6 pop launch 7 sync"
    )
    record(script, "-t", "cuda", "-c", "nvtx", "-p", name, "--capture-range-end=repeat")
    assert (grids(Trace(OUT)), Trace(OUT).names("nvtx")) == (captured, [])


def test_ranges_that_only_trigger_a_capture_take_no_memory():
    script = "push go launch 1 sync print-peak-kib start-and-end 1000000 print-peak-kib pop"
    options = ["-o", OUT, "-t", "cuda", "-c", "nvtx", "-p", "go"]
    before, after = succeed([TRACECUP, "run", *options, *annotated(script)]).stdout.split()
    assert grids(Trace(OUT)) == [1]
    # An id for each would be 40 MiB.
    assert int(after) - int(before) < 8 * 1024


def test_a_forked_child_has_capture_ranges_too():
    record("domain app fork launch 1 push go launch 2 pop launch 3", "-c", "nvtx", "-p", "go@app")
    assert grids(Trace(OUT)) == [2]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["-c", "cudaProfilerApi"], "cudaProfilerStart was not called"),
        (["-c", "nvtx", "-p", "typo"], 'no NVTX range matched "typo"'),
        (["--delay", "1000"], "no calls in the time that --delay and --duration leave"),
    ],
)
def test_an_empty_capture_is_explained(options, cause):
    assert cause in record("push step launch 1 pop", *options)
    assert not Trace(OUT).of("kernel", "driver", "nvtx")


def marks(trace):
    return {mark.name: mark.start for mark in trace.of("tracecup")}


def test_delay():
    with recording("launch 1 pause launch 2 sync", "--delay=1") as tool:
        await_in_file("capture began")
        tool.communicate("\n")
    trace = Trace(OUT)
    # A slow machine may reach the first launch only after the delay.
    assert grids(trace)[-1] == 2
    assert min(each.start for each in trace.of("driver")) >= marks(trace)["trace began"] + 10**9


def test_a_delay_that_is_over_before_cuda_starts():
    record("sleep 300 launch 1 sync", "--delay=0.2")
    assert grids(Trace(OUT)) == [1]


def test_duration():
    with recording("launch 1 pause launch 2 sync", "--duration=3") as tool:
        await_in_file("capture ended")
        tool.communicate("\n")
    trace = Trace(OUT)
    assert (tool.returncode, grids(trace)) == (0, [1])
    assert marks(trace)["capture ended"] >= marks(trace)["trace began"] + 3 * 10**9


def test_the_program_is_ended_after_the_duration_on_request():
    options = ["--duration=0.01", "--kill=sigterm"]
    result = run([TRACECUP, "run", *options, *annotated("sleep 3600000")])
    assert result.returncode == 128 + signal.SIGTERM
