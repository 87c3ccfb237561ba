"""Floods of calls and ranges."""

import os

import pytest

from support.build import TRACECUP, succeed
from support.tool import OUT, counts, diagnostics, query, record, stats
from support.traces import Trace

QUERIES = "launch 1 queries 5000 failing-query sync"


def test_calls_that_only_query_are_counted_and_listed_only_if_they_fail_or_are_slow():
    summary = record(QUERIES)

    listed = Trace(OUT).of("driver")
    queries = [call for call in listed if call.name == "cuStreamQuery"]
    assert all(call.end - call.start > 100_000 for call in queries) and len(queries) < 500
    assert [call.name for call in listed if call.arguments["result"] == 1] == ["cuCtxGetDevice"]
    (row,) = (row for row in stats()["api"] if row["name"] == "cuStreamQuery")
    assert (row["count"], row["median_ns"]) == (5000, None) and row["total_ns"] > row["mean_ns"] > 0
    assert f"{len(listed) - len(queries) + 5000} API calls" in summary
    succeed([TRACECUP, "export", "-t", "sqlite", OUT])
    assert query("out.sqlite", "SELECT sum(count) FROM TRACECUP_COUNTED_CALLS") == [
        (5000 - len(queries),)
    ]


@pytest.mark.parametrize(
    ("options", "variables"), [(["--cuda-trace-all-apis=true"], {}), ([], {"TRACECUP_ALL_APIS": 1})]
)
def test_they_are_listed_on_request(options, variables):
    record(QUERIES, *options, **variables)

    assert Trace(OUT).names("driver").count("cuStreamQuery") == 5000


def test_busy_threads_with_few_cores_lose_no_range():
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(cores)[:2])
    try:
        record("busy-threads 16 150000", "--stats=false")
    finally:
        os.sched_setaffinity(0, cores)

    report = stats()
    assert counts(report["nvtx"]) == {"busy": 16 * 150_000} and diagnostics(report) == {}


def test_a_launch_and_its_kernel_take_little_room():
    """They took about 170 bytes in format 2."""
    record("launches 20000 sync")

    assert os.path.getsize(OUT) < 20_000 * 50
