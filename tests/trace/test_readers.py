"""The exports, in the programs that are to read them. Each is skipped if it is not installed."""

import pytest

from support.build import TRACECUP, succeed
from support.chromium import chromium
from support.nsys import find_nsys, nsys_report
from support.tool import SAMPLES, stats
from support.traces import Trace

BOTH = [SAMPLES["release"], SAMPLES["current"]]
OTHER_REPORTS = [
    "cuda_api_gpu_sum",
    "cuda_api_trace",
    "cuda_gpu_kern_gb_sum",
    "cuda_gpu_mem_size_sum",
    "cuda_gpu_mem_time_sum",
    "cuda_gpu_sum",
    "cuda_kern_exec_sum",
    "nvtx_gpu_proj_sum",
    "nvtx_gpu_proj_trace",
    "nvtx_pushpop_sum",
    "nvtx_pushpop_trace",
    "nvtx_startend_sum",
]


@pytest.fixture
def database():
    find_nsys()
    succeed([TRACECUP, "export", "-o", "out.sqlite", *BOTH])


@pytest.mark.parametrize(
    ("report", "table"),
    [("cuda_gpu_kern_sum", "kernels"), ("cuda_api_sum", "api"), ("nvtx_sum", "nvtx")],
)
def test_nsys_stats_has_the_numbers_of_tracecup_stats(database, report, table):
    rows = {(row.get("Name") or row["Range"]).lstrip(":"): row for row in nsys_report(report)}
    ours = {row["name"]: row for row in stats(*BOTH)[table]}
    assert set(rows) == set(ours) != set()
    columns = {"Total Time": "total", "Avg": "mean", "Med": "median", "StdDev": "stddev"}
    for name, row in rows.items():
        assert int(row.get("Instances") or row["Num Calls"]) == ours[name]["count"]
        for column, key in (columns | {"Min": "min", "Max": "max"}).items():
            assert float(row[f"{column} (ns)"]) == pytest.approx(ours[name][f"{key}_ns"], abs=1)


def test_nsys_joins_ranges_launches_and_kernels(database):
    in_ranges = {row["NVTX Range"]: row["Kern Inst"] for row in nsys_report("nvtx_kern_sum")}
    assert (in_ranges[":epoch"], in_ranges[":forward"]) == ("4", "4")
    launches = [row["API Function"] for row in nsys_report("cuda_kern_exec_trace")]
    assert sorted(launches) == ["cuGraphLaunch"] * 2 + ["cuLaunchKernel"] * 82
    copies = [row for row in nsys_report("cuda_gpu_trace") if "Host-to-Device" in row["Name"]]
    assert [(r["SrcMemKd"], r["DstMemKd"], r["Bytes (B)"]) for r in copies] == [
        ("Pageable", "Device", "65536")
    ] * 2


def test_the_other_reports_of_nsys_have_rows_too(database):
    assert [report for report in OTHER_REPORTS if not nsys_report(report)] == []
    assert nsys_report("gpu_gaps:gap=0", command="analyze")


def test_chromiums_viewer_draws_the_slices_the_tracks_and_the_arrows():
    succeed([TRACECUP, "export", "-o", "out.json", SAMPLES["release"]])
    with chromium() as viewer:
        viewer.view_trace("out.json")
        # It notes, without showing it, that both ends of an arrow have a correlation id.
        warnings = viewer.evaluate("model.importWarnings")
        assert [w for w in warnings if w["showToUser"] or "correlation" not in w["message"]] == []
        slices = viewer.evaluate(
            """model.getAllThreads().flatMap(thread => thread.sliceGroup.slices.filter(
                 each => each.duration > 0).map(({title, parentSlice, duration}) =>
                 [title, parentSlice?.title ?? null, Math.round(duration * 1e6)]))"""
        )
        arrows = viewer.evaluate(
            """model.flowEvents.map(({startSlice: call, endSlice: work}) =>
                 [call.title, call.args.correlation, work.title, work.parentContainer.name])"""
        )

    trace = Trace(SAMPLES["release"])
    expected = [
        [e.name, e.parent and e.parent.name, e.end - e.start] for e in trace.events if e.end
    ]
    assert sorted(slices, key=str) == sorted(expected, key=str)
    assert sorted(arrows) == sorted(
        [trace.call_of(w).name, w.arguments["correlation"], w.name, trace.tracks[w.track].name]
        for w in trace.of("kernel", "copy", "memset")
    )
