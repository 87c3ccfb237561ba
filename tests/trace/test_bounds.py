"""Error bounds and the profiler's own stalls, from the recorder to each output."""

import csv
import json
from pathlib import Path

import pytest

from support.build import DEMO, PROGRAMS, TRACECUP, succeed
from support.tool import OUT, SAMPLES, annotated, query, stats
from support.traces import Trace, write_trace

MARKED = [
    ("kernel", "add", 1000, 2000, {"error_ns": 300}),
    ("kernel", "add", 3000, 4000, {"error_ns": 45_000, "doubt": "unwatched"}),
    ("kernel", "add", 5000, 6000, {"error_ns": 700, "doubt": "overlap"}),
    ("kernel", "mul", 7000, 8000, {"error_ns": 0}),
    ("kernel", "old", 9000, 9500, {}),
    ("copy", "HtoD (pageable to device)", 10_000, 11_000, {"error_ns": 900, "doubt": "staging"}),
    ("memset", "Memset (device)", 12_000, 12_100, {"error_ns": 200}),
]


def bound_in(arguments):
    return arguments.get("error_ns"), arguments.get("doubt")


BOUNDS = [bound_in(event[-1]) for event in MARKED]
GPU_WORK = ("kernel", "copy", "memset")


def record_scripted(script, **variables):
    """Records with tests/programs/scripted_records.cpp ahead of the library."""
    preload = ["sh", "-c", 'LD_PRELOAD="$0:$LD_PRELOAD" exec "$@"']
    command = [*preload, PROGRAMS / "libscripted_records.so", *annotated(script)]
    return succeed([TRACECUP, "run", "-o", OUT, "--", *command], **variables).stderr


def lines_of(text):
    return [" ".join(line.split()) for line in text.splitlines()]


def test_the_library_gives_all_gpu_work_a_bound():
    succeed([TRACECUP, "run", "-o", OUT, "--", DEMO])
    work = Trace(OUT).of(*GPU_WORK)
    assert {each.category for each in work} == set(GPU_WORK)
    assert all("error_ns" in each.arguments for each in work)


def test_the_recorder_keeps_each_bound_and_names_each_doubt():
    summary = record_scripted(" ".join(f"launch {blocks}" for blocks in range(1, 9)) + " sync")
    doubts = [None, "unwatched", "crowded", "overlap", "staging", "shared", "unknown"]
    assert [bound_in(kernel.arguments) for kernel in Trace(OUT).of("kernel")] == [
        *zip(range(1000, 8000, 1000), doubts, strict=True),
        (None, None),
    ]
    assert any(line.endswith(" 6 7.00 us various spin") for line in lines_of(summary))


@pytest.mark.parametrize(("kind", "name"), [(2, "instrumentation"), (3, "profiler set-up")])
def test_a_stall_is_named_by_its_kind(kind, name):
    record_scripted("launch 1 sync", OVERHEAD_KIND=str(kind << 16))
    assert set(Trace(OUT).names("overhead")) == {name}


def test_every_export_keeps_them():
    write_trace("in", MARKED)
    for name in (OUT, "out.json", "out.sqlite"):
        succeed([TRACECUP, "export", "-o", name, "in" if name == OUT else OUT])
    assert [bound_in(each.arguments) for each in Trace(OUT).of(*GPU_WORK)] == BOUNDS
    events = json.loads(Path("out.json").read_text())["traceEvents"]
    assert [bound_in(each["args"]) for each in events if each.get("cat") in GPU_WORK] == BOUNDS
    assert [
        row
        for table in ("KERNEL", "MEMCPY", "MEMSET")
        for row in query("out.sqlite", f"SELECT errorNs, doubt FROM CUPTI_ACTIVITY_KIND_{table}")
    ] == BOUNDS


def test_json_and_csv_tell_no_estimates_from_no_bounds():
    write_trace(OUT, MARKED)
    rows = stats()["kernels"]
    found = [(row["name"], row.get("estimates"), row.get("max_error_ns")) for row in rows]
    assert found == [("add", 2, 45_000), ("mul", 0, 0), ("old", None, None)]
    text = succeed([TRACECUP, "stats", "-r", "kernels", "--format", "csv", OUT]).stdout
    assert [row[11:] for row in csv.reader(text.splitlines())] == [
        ["bytes", "shape", "estimates", "max_error_ns"],
        ["0", "", "2", "45000"],
        ["0", "", "0", "0"],
        ["0", "", "", ""],
    ]


def test_text_shows_estimates_only_where_there_are_any():
    write_trace(OUT, [event for event in MARKED if event[0] != "copy"])
    lines = lines_of(succeed([TRACECUP, "stats", "-r", "kernels,copies", OUT]).stdout)
    assert lines[1].endswith(" Max Estimates Max error Grid / block Name")
    assert lines[2].endswith(" 1.00 us 2 45.00 us add")
    assert lines[3].endswith(" 1.00 us mul")
    assert lines[7].endswith(" Max Size Name")


def test_an_earlier_trace_of_this_format_shows_no_bound():
    kernels = stats(SAMPLES["release"])["kernels"]
    assert sum(row["count"] for row in kernels) == len(Trace(SAMPLES["release"]).of("kernel")) > 0
    assert not any({"estimates", "max_error_ns"} & set(row) for row in kernels)
    assert "Estimates" not in succeed([TRACECUP, "stats", SAMPLES["release"]]).stdout
    succeed([TRACECUP, "export", "-o", "out.sqlite", SAMPLES["release"]])
    bounds = query("out.sqlite", "SELECT DISTINCT errorNs, doubt FROM CUPTI_ACTIVITY_KIND_KERNEL")
    assert bounds == [(None, None)]
