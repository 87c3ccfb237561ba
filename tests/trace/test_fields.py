"""Typed fields: as the recorder writes them, from an earlier writer, and from a later one."""

import json
from pathlib import Path

from support.build import DEMO, TRACECUP, succeed
from support.tool import OUT, SAMPLES, annotated, counts, diagnostics, query, stats
from support.traces import Trace, write_trace

MEMORY_FIELDS = ("direction", "source_memory", "destination_memory")


def memories(trace):
    return [
        tuple(each.arguments.get(field) for field in MEMORY_FIELDS)
        for each in trace.of("copy", "memset")
    ]


def exported(source, name=OUT):
    succeed([TRACECUP, "export", "-o", name, source])
    return name


def test_the_recorder_writes_what_names_show_as_fields_too():
    succeed([TRACECUP, "run", "-o", OUT, "--", DEMO])
    trace = Trace(OUT)
    assert dict(zip(trace.names("copy", "memset"), memories(trace), strict=True)) == {
        "HtoD (pageable to device)": ("HtoD", "pageable", "device"),
        "DtoH (device to pageable)": ("DtoH", "device", "pageable"),
        "Memset (device)": (None, None, "device"),
    }
    marks = [each.arguments["mark"] for each in trace.of("tracecup")]
    assert marks == trace.names("tracecup") == ["trace began", "recording began", "recording ended"]


def test_fields_decide_and_names_do_not():
    kinds = dict(zip(MEMORY_FIELDS, ("DtoH", "managed", "pinned"), strict=True))
    write_trace(
        "in",
        [
            ("copy", "HtoD (pageable to device)", 1, 2, kinds),
            ("driver", "cuLaunchNothing", 3, 4, {}),
            ("driver", "submit", 5, 6, {"correlation": 1}),
            ("tracecup", "recording ended", 7, None, {"mark": "recording began"}),
        ],
    )
    sql = "SELECT copyKind, srcKind, dstKind FROM CUPTI_ACTIVITY_KIND_MEMCPY"
    assert query(exported("in", "out.sqlite"), sql) == [(2, 4, 1)]
    assert [call.name for call in Trace(exported("in")).of("driver") if call.flows] == ["submit"]
    assert list(diagnostics(stats("in"))) == ["recording-unfinished"]


def test_the_fields_that_the_release_kept_in_names_are_recovered():
    names = {
        "HtoD (pinned to device)": ("HtoD", "pinned", "device"),
        "PtoP (device variable to managed variable)": (
            "PtoP",
            "device variable",
            "managed variable",
        ),
        "Copy (unknown to array)": ("unknown", "unknown", "array"),
        "something else": ("unknown", "unknown", "unknown"),
        "Memset (managed)": (None, None, "managed"),
    }
    work = [("memset" if "Memset" in name else "copy", name, 1, 2, {}) for name in names]
    write_trace("in", work)
    assert memories(Trace(exported("in"))) == [*names.values()]


def test_the_releases_sample_gets_its_marks_and_ids():
    assert not any("mark" in each.arguments for each in Trace(SAMPLES["release"]).events)
    trace = Trace(exported(SAMPLES["release"]))
    assert [each.arguments["mark"] for each in trace.of("tracecup")] == trace.names("tracecup")
    assert "recording ended" in trace.names("tracecup")
    assert list(diagnostics(stats(SAMPLES["release"]))) == ["unknown"]


def test_the_releases_sample_has_the_statistics_that_the_release_gave():
    """format_2.csv is the output of release 0.1.0."""
    printed = succeed([TRACECUP, "stats", "--format", "csv", SAMPLES["release"]]).stdout
    *rows, busy, idle = printed.splitlines()
    *released, old_busy, old_idle = SAMPLES["release"].with_suffix(".csv").read_text().splitlines()
    assert rows == released

    def total(row):
        return int(row.partition(",gpu,")[2].split(",")[2])

    # The release also took the time between its two processes for idle.
    assert (total(busy), total(idle)) == (total(old_busy), total(old_idle) - 40_051_913)


def skipped(trace):
    return [(each["severity"], each["id"], each["count"]) for each in stats(trace)["diagnostics"]]


def test_events_of_an_unknown_category_are_skipped_and_counted():
    write_trace(
        "in",
        [
            ("kernel", "before", 1, 2, {}),
            ("stack", "slice", 3, 4, {"depth": 3}),
            ("weather", "instant", 5, None, {}),
            ("stack", "slice", 6, 7, {}),
            ("kernel", "after", 8, 9, {}),
        ],
    )
    assert counts(stats("in")["kernels"]) == {"before": 1, "after": 1}
    assert skipped("in") == [("warning", "unknown-events", 3)]
    warning = succeed([TRACECUP, "export", "-o", OUT, "in"]).stderr
    assert (
        "warning: in has events that need a later version of tracecup (stack, weather)" in warning
    )
    assert skipped(OUT) == skipped("in")


def test_unknown_fields_and_values_are_skipped_and_counted():
    arguments = {"cluster": "2x1x1", "registers": 0.5, "grid": "1x1", "stream": 7}
    write_trace("in", [("kernel", "add", 1, 2, arguments | {"error_ns": 5, "doubt": "newer"})])
    assert skipped("in") == [("warning", "unknown-fields", 4)]
    assert "(cluster, doubt, grid, registers)" in diagnostics(stats("in"))["unknown-fields"]
    (kernel,) = Trace(exported("in")).of("kernel")
    # The times are still marked as an estimate.
    assert kernel.arguments == {"stream": 7, "error_ns": 5, "doubt": "unknown"}


def test_diagnostics_have_their_ids_in_every_output():
    # One is the library's, one the recorder's, and one is found when the trace is read.
    command = [TRACECUP, "run", "-o", "%q{NOT_SET}.%p", *annotated("push open graph sync")]
    succeed(command, TRACECUP_CLONE_GRAPHS="maybe")
    (trace,) = Path().iterdir()
    stored = {"bad-setting", "unset-variable"}
    assert set(diagnostics(stats(trace))) >= stored | {"range-unfinished"}
    events = json.loads(Path(exported(trace, "out.json")).read_text())["traceEvents"]
    in_json = {each["args"]["id"] for each in events if each.get("cat") == "diagnostic"}
    rows = query(exported(trace, "out.sqlite"), "SELECT diagnosticId FROM DIAGNOSTIC_EVENT")
    in_trace = {each.arguments["id"] for each in Trace(trace).of("diagnostic")}
    assert in_json == {each for (each,) in rows} == in_trace >= stored
