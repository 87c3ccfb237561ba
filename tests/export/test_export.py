"""tracecup export. test_readers.py gives the same files to the programs that are to read them."""

import json
import shutil
from pathlib import Path

import pytest

from support.build import TRACECUP, run, succeed
from support.tool import OUT, SAMPLES, query
from support.traces import Trace, write_trace

WORK = ("kernel", "copy", "memset")


def export(name, trace=SAMPLES["release"]):
    succeed([TRACECUP, "export", "-o", name, trace])
    return name


@pytest.mark.parametrize("writer", SAMPLES)
def test_chromes_json_has_every_slice_to_the_nanosecond_with_tracks_and_arrows(writer):
    trace = Trace(SAMPLES[writer])
    exported = json.loads(Path(export("out.json", SAMPLES[writer])).read_text())
    origin = int(exported["otherData"]["origin_unix_ns"])
    slices = [each for each in exported["traceEvents"] if each["ph"] == "X"]
    assert sorted(
        (each["name"], origin + round(each["ts"] * 1000), round(each["dur"] * 1000))
        for each in slices
    ) == sorted((each.name, each.start, each.end - each.start) for each in trace.events if each.end)

    labels = [each for each in exported["traceEvents"] if each["name"] == "thread_name"]
    tracks = {(each["pid"], each["tid"]): each["args"]["name"] for each in labels}
    launches = {each["bind_id"]: each for each in slices if each.get("flow_out")}
    work = [each for each in slices if each["cat"] in WORK]
    assert len(work) == len(trace.of(*WORK))
    for each in work:
        assert tracks[each["pid"], each["tid"]].startswith(f"GPU 0 stream {each['args']['stream']}")
        launch = launches[each["bind_id"]]
        assert each["flow_in"] and launch["args"]["correlation"] == each["args"]["correlation"]


@pytest.mark.parametrize("writer", SAMPLES)
def test_the_query_that_joins_kernels_to_their_launches(writer):
    trace = Trace(SAMPLES[writer])
    rows = query(
        export("out.sqlite", SAMPLES[writer]),
        """SELECT k.start + utcEpochNs, k.end - k.start, kernel.value, call.value, k.streamId,
                  printf('%dx%dx%d', gridX, gridY, gridZ), r.start + utcEpochNs
           FROM CUPTI_ACTIVITY_KIND_KERNEL k, TARGET_INFO_SESSION_START_TIME
           JOIN CUPTI_ACTIVITY_KIND_RUNTIME r
             ON r.correlationId = k.correlationId AND r.globalTid >> 24 = k.globalPid >> 24
           JOIN StringIds kernel ON kernel.id = k.demangledName
           JOIN StringIds call ON call.id = r.nameId""",
    )
    assert sorted(rows) == sorted(
        (k.start, k.end - k.start, k.name, trace.call_of(k).name, k.arguments["stream"])
        + (k.arguments["grid"], trace.call_of(k).start)
        for k in trace.of("kernel")
    )


def test_copies_waits_and_nvtx_have_the_codes_of_nsys():
    database = export("out.sqlite")
    assert query(
        database, "SELECT copyKind, srcKind, dstKind, bytes FROM CUPTI_ACTIVITY_KIND_MEMCPY"
    ) == [(1, 0, 2, 65536), (2, 2, 0, 65536)]
    assert query(database, "SELECT value, memKind FROM CUPTI_ACTIVITY_KIND_MEMSET") == [(255, 2)]
    waits = query(database, "SELECT DISTINCT syncType FROM CUPTI_ACTIVITY_KIND_SYNCHRONIZATION")
    assert sorted(waits) == [(1,), (2,), (3,), (4,)]
    columns = "text, eventType, domainId, end IS NULL, doubleValue, category"
    assert set(query(database, f"SELECT {columns} FROM NVTX_EVENTS")) == {
        ("epoch", 59, 0, 0, None, None),
        ("forward", 59, 0, 0, None, None),
        ("data", 75, 1, 1, None, None),
        ("prefetch", 60, 1, 0, None, None),
        ("loss", 34, 0, 1, 0.25, 3),
    }
    in_graphs = "SELECT count(DISTINCT graphNodeId) FROM CUPTI_ACTIVITY_KIND_KERNEL WHERE graphId"
    assert query(database, in_graphs) == [(2,)]


def test_each_kind_of_payload_has_its_columns():
    columns = {
        "7": (7, 7, None),
        "-7": (None, -7, None),
        str(2**64 - 1): (-1, None, None),
        "2.0": (None, None, 2.0),
        "1e+20": (None, None, 1e20),
    }
    write_trace("in", [("nvtx", "mark", 1, None, {"payload": text}) for text in columns])
    assert [each.arguments["payload"] for each in Trace(export(OUT, "in")).of("nvtx")] == [*columns]
    sql = "SELECT uint64Value, int64Value, doubleValue FROM NVTX_EVENTS"
    assert query(export("out.sqlite", OUT), sql) == [*columns.values()]


def test_chromes_json_escapes_a_character_at_any_place_of_a_long_name():
    names = ["x" * at + odd + "y" * (40 - at) for odd in '"\\\n\x9bé' for at in range(41)]
    write_trace("in", [("kernel", name, 1, 2, {}) for name in names])
    lines = Path(export("out.json", "in")).read_text(encoding="ascii").splitlines()
    slices = [json.loads(line.rstrip(",")) for line in lines if line.startswith('{"ph":"X"')]
    assert [each["name"] for each in slices] == names


def test_a_kernels_three_names():
    short_names = {
        "void at::native::(anonymous namespace)::fill<4, std::array<char*, 1> >(int, F)": "fill",
        "apply<f(int)::{lambda(int)#1}>(f(int)::{lambda(int)#1})": "apply",
        "triton_poi_fused_0": "triton_poi_fused_0",
        "CUDA graph (timed as a whole)": "CUDA graph (timed as a whole)",
    }
    write_trace(OUT, [("kernel", name, 1, 2, {"symbol": "_Z1f"}) for name in short_names])
    names = (
        f"(SELECT value FROM StringIds WHERE id = {each}Name)"
        for each in ("demangled", "short", "mangled")
    )
    rows = query(
        export("out.sqlite", OUT), f"SELECT {','.join(names)} FROM CUPTI_ACTIVITY_KIND_KERNEL"
    )
    assert rows == [(name, short, "_Z1f") for name, short in short_names.items()]


def test_work_that_overlaps_on_one_stream_is_drawn_in_lanes():
    spans = [(10, 50), (20, 60), (30, 40), (60, 70)]
    write_trace("in", [("kernel", str(span), *span, {"stream": 7}) for span in spans])
    trace = Trace(export(OUT, "in"))
    origin = trace.of("tracecup")[0].start
    kernels = trace.of("kernel")
    assert [(each.start - origin, each.end - origin) for each in kernels] == spans
    assert [trace.tracks[each.track].name for each in kernels] == ["GPU 0 stream 7"] * 4
    assert kernels[0].track == kernels[3].track


def test_many_chunks_and_very_long_names_come_through_in_order():
    names = [f"{index}" + "x" * (900_000 if index % 2500 == 0 else 0) for index in range(10_000)]
    write_trace("in", [("nvtx", name, 1, 2, {"domain": name[:9]}) for name in names])
    exported = json.loads(Path(export("out.json", export(OUT, "in"))).read_text())
    ranges = [each for each in exported["traceEvents"] if each["ph"] == "X"]
    assert [(each["name"], each["args"]["domain"]) for each in ranges] == [
        (n, n[:9]) for n in names
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["export", OUT], "give --type"),
        (["export", "-t", "hdf", OUT], "perfetto"),
        (["export", "-f", "-t", "perfetto", OUT], "is one of the traces to be read"),
        (["stats", "-f", "-o", OUT, OUT], "is one of the traces to be read"),
        (["export", "-o", "old.json", OUT], "add --force"),
        (["export", "-o", "missing/out.json", OUT], "cannot write missing/out.json"),
        (["export", "-t", "sqlite", "-o", "-", OUT], "cannot go to standard output"),
        (["merge", OUT], "--output is required"),
    ],
)
def test_bad_input_gets_a_clear_error_and_changes_nothing(arguments, message):
    shutil.copy(SAMPLES["release"], OUT)
    Path("old.json").write_text("precious")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = run([TRACECUP, *arguments])
    assert (result.returncode, result.stdout) == (125, "") and message in result.stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
