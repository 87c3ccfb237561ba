"""PyTorch's profiles and nsys's exports read as traces, or the error names the cause."""

import gzip
import json
import random
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from support.build import TRACECUP, run, succeed
from support.jobs import explain, looped
from support.tool import OUT, counts, record, stats


def step(job):
    job.copy(30.125, "load", "Pageable")
    job.launch("größe<1>", 100.5)


@pytest.fixture
def text():
    return Path(looped(step).write("clean.json")).read_bytes()


def times(report):
    return {
        key: [(row["name"], row["count"], row["total_ns"]) for row in report[key]]
        for key in ("kernels", "copies", "api")
    }


@pytest.mark.parametrize(
    "change",
    [
        gzip.compress,
        lambda text: b"\xef\xbb\xbf\r\n" + text + b"\r\n",
        lambda text: (
            b"\n"
            + json.dumps(json.loads(text), indent=1, sort_keys=True, ensure_ascii=False).encode()
        ),
        lambda text: json.dumps(json.loads(text)["traceEvents"]).encode(),
        lambda text: text.replace(b'"args": {', b'"args": {"x": [[NaN], {"stream": 1}], '),
        lambda text: text.replace(b'"kernel"', b'"Kernel"').replace(
            b'"tid": 7', b'"tid": "stream 7"'
        ),
    ],
)
def test_a_profile_reads_the_same_however_it_was_saved(text, change):
    Path("other").write_bytes(change(text))
    report = times(stats("other"))
    assert report["kernels"] == [("größe<1>", 40, 4_020_000)]
    assert report["copies"] == [("HtoD (pageable to device)", 40, 1_205_000)]
    assert report == times(stats("clean.json"))


def test_a_profile_can_be_converted(text):
    succeed([TRACECUP, "export", "-o", OUT, "clean.json"])
    assert explain(OUT) == explain("clean.json")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: text[: len(text) // 2], "it is cut off"),
        (lambda text: gzip.compress(text)[:-300], "unexpected end of file"),
        (lambda text: text[:9000] + b"\0" * 50 + text[9000:], "byte 9000"),
        (lambda text: text + text, "not JSON at byte"),
    ],
)
def test_a_damaged_profile_is_read_up_to_the_damage(text, change, cause):
    Path("bad").write_bytes(change(text))
    result = run([TRACECUP, "explain", "bad"])
    assert result.returncode == 1 and cause in result.stderr and "A step takes" in result.stdout


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{"a": [1]}', "no events of PyTorch's profiler"),
        (b'{"a": ' * 9999, "nested too deeply"),
        ("{}".encode("utf-16"), "UTF-16"),
        (gzip.compress(b"plain words"), "not JSON at byte 0"),
        (b"NVIDIA Tegra Profiler Report 1", "nsys export -t sqlite"),
        (b"SQLite format 3\0" + b"x" * 999, "not a database"),
    ],
    ids=range(6),
)
def test_a_foreign_file_gets_its_cause(content, cause):
    Path("foreign").write_bytes(content)
    result = run([TRACECUP, "explain", "foreign"])
    assert result.returncode == 125 and cause in result.stderr and "foreign" in result.stderr


def test_our_own_exports_read_as_the_trace_or_are_refused():
    record("push a launch 1 launch 2 pop sync")
    for name in "out.sqlite", "out.json":
        succeed([TRACECUP, "export", "-o", name, OUT])
    ours, exported = stats(), stats("out.sqlite")
    assert all(counts(exported[key]) == counts(ours[key]) for key in ("kernels", "nvtx", "sites"))
    assert explain("out.sqlite")["parts_ns"] == explain(OUT)["parts_ns"]
    assert "give the trace itself" in run([TRACECUP, "stats", "out.json"]).stderr
    Path("packed").write_bytes(gzip.compress(Path(OUT).read_bytes()))
    assert "unpack it" in run([TRACECUP, "stats", "packed"]).stderr


def test_nsys_has_whole_graphs_versioned_calls_and_fewer_columns():
    with closing(sqlite3.connect("a.sqlite")) as database:
        database.executescript(f"""
            CREATE TABLE other (x); CREATE TABLE StringIds (id, value);
            INSERT INTO StringIds VALUES (1, 'cudaGraphLaunch_v10000');
            CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME (start, end, globalTid, correlationId, nameId);
            INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME VALUES (-5, 5, {(9 << 24) + 9}, 1, 1);
            CREATE TABLE CUPTI_ACTIVITY_KIND_GRAPH_TRACE (start, end, globalPid, correlationId);
            INSERT INTO CUPTI_ACTIVITY_KIND_GRAPH_TRACE VALUES (10, 90, {9 << 24}, 1);""")
        assert times(stats("a.sqlite")) == {
            "kernels": [("CUDA graph", 1, 80)],
            "copies": [],
            "api": [("cudaGraphLaunch", 1, 10)],
        }
        database.executescript("DROP TABLE StringIds")
    assert "no export of nsys" in run([TRACECUP, "stats", "a.sqlite"]).stderr


@pytest.mark.parametrize("seed", range(40))
def test_no_values_in_a_profile_crash_the_analysis(seed):
    choose, job = random.Random(seed), looped(step, 12)
    odd = [0, -1, 1e300, 2**63, 4e15, 0.0001, "", "x", None, [], {}, "ncclKernel", "cudaFree"]
    for event in choose.choices(job.events, k=20):
        target = choose.choice([event, event["args"] if isinstance(event["args"], dict) else event])
        target[choose.choice([*target, "ts"])] = choose.choice(odd)
    result = run([TRACECUP, "report", "--format=json", job.write("a.json")])
    report = json.loads(result.stdout)
    assert result.returncode == 0 and min(report["parts_ns"].values()) >= 0
