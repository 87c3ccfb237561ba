"""What a trace holds besides calls and work, as Perfetto would draw it."""

from itertools import pairwise

from support.tool import OUT, counts, record, stats
from support.traces import Trace, ranges_around


def test_ranges_enclose_the_calls_that_launch_kernels():
    record("init push step push forward launch 1 pop push-wide launch 2 pop pop launch 3 sync")
    trace = Trace(OUT)
    around = [ranges_around(trace.call_of(kernel)) for kernel in trace.of("kernel")]
    assert around == [["step", "forward"], ["step", "étape"], []]


def test_ranges_that_overlap_without_nesting_keep_their_own_ends():
    record(
        "start a push b domain d push-registered c start e domain '' pop start f end "
        "domain d pop end-in-thread domain '' end"
    )
    ranges = {each.name: each for each in Trace(OUT).of("nvtx")}
    assert sorted(ranges, key=lambda name: ranges[name].start) == list("abcef")
    assert sorted(ranges, key=lambda name: ranges[name].end) == list("bacef")
    described = {n: (e.arguments["style"], e.arguments.get("domain")) for n, e in ranges.items()}
    assert described == {
        **dict.fromkeys("af", ("start/end", None)),
        "b": ("push/pop", None),
        "c": ("push/pop", "d"),
        "e": ("start/end", "d"),
    }
    assert ranges["e"].arguments["end_thread"] != ranges["e"].arguments["thread"]
    assert counts(stats()["nvtx"]) == dict.fromkeys(["a", "b", "d:c", "d:e", "f"], 1)


def test_marks_and_their_attributes():
    record("mark plain mark-with-data loss")
    plain, loss = Trace(OUT).of("nvtx")
    assert (plain.name, plain.end, plain.arguments) == ("plain", None, {})
    assert loss.arguments == {"category": 3, "color": 0xFF00FF00, "payload": "0.25"}


def test_a_range_that_is_never_popped_ends_with_the_process():
    assert "an NVTX range was still open" in record("push main launch 1 sync")
    (main,) = Trace(OUT).of("nvtx")
    # On a slow machine it is written in two parts, and the mark is on the second.
    assert "range" in main.arguments or main.arguments["unfinished"] == 1
    assert main.end > Trace(OUT).of("driver")[-1].end


def test_threads_streams_and_devices_have_their_names():
    record("name-thread loader name-stream compute launch 1 sync")
    trace = Trace(OUT)
    (kernel,) = trace.of("kernel")
    assert trace.tracks[kernel.track].name.endswith(" (compute)")
    assert trace.tracks[trace.call_of(kernel).track].thread.thread_name == "loader"
    assert [device.arguments["device"] for device in trace.of("device")] == [0, 1]


def test_waits_say_what_they_waited_for():
    record("launch 1 sync-stream sync-event sync")
    trace = Trace(OUT)
    stream = trace.of("kernel")[0].arguments["stream"]
    waits = [call.arguments for call in trace.of("driver") if "wait" in call.arguments]
    assert [each["wait"] for each in waits] == ["stream", "stream for event", "event", "context"]
    assert waits[0]["stream"] == stream != waits[1]["stream"]
    assert waits[1]["event"] == waits[2]["event"]
    assert {each["device"] for each in waits} == {0}


def test_a_graphs_nodes_have_their_ids_and_never_overlap_on_a_track():
    record("nanoseconds 1000000 graph sync")
    trace = Trace(OUT)
    nodes = trace.of("kernel")
    assert [trace.call_of(node).name for node in nodes] == ["cuGraphLaunch"] * 2
    assert len({node.arguments["graph"] for node in nodes}) == 1
    assert len({node.arguments["graph_node"] for node in nodes}) == 2
    for first, second in pairwise(sorted(nodes, key=lambda node: node.start)):
        assert first.track != second.track or first.end <= second.start
