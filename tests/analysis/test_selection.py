"""The filters of stats, its split by rank, and time that was not recorded."""

import csv
import json

import pytest

from support.build import TRACECUP, run, succeed
from support.jobs import Job, ranks_with
from support.tool import OUT, counts, record, stats


@pytest.fixture
def job():
    job = Job()
    for number in range(3):
        start = job.now
        job.launch("first", 100, "inner")
        job.launch("second", 200, "other", stream=8)
        job.add("user_annotation", f"step {number}", start, job.now)
        job.launch("outside", 10, "between")
        job.pause(1_000_000, "load")
    return job.write("a.json")


@pytest.mark.parametrize(
    ("options", "kernels"),
    [
        ("--from=0.5 --to=1.5", {"first": 1, "second": 1, "outside": 1}),
        ("--stream=8", {"second": 3}),
        ("--range=inner", {"first": 3}),
        ("--range=step* --from=0.5", {"first": 2, "second": 2}),
        ("--pid=100,7 --stream=7 --to=1", {"first": 1, "outside": 1}),
    ],
)
def test_each_filter_keeps_its_work(job, options, kernels):
    assert counts(stats(job, *options.split())["kernels"]) == kernels


def test_the_time_between_chosen_ranges_is_not_idle(job):
    busy, idle = stats(job, "--range=step*")["gpu"]
    assert (busy["total_ns"], idle["total_ns"]) == (3 * 205_000, 0)


@pytest.mark.parametrize(
    "option", ["--range=none", "--pid=1", "--rank=0", "--stream=1", "--from=9"]
)
def test_a_filter_that_leaves_nothing_is_an_error(job, option):
    result = run([TRACECUP, "stats", job, option])
    assert result.returncode == 125 and (
        "none" in result.stderr or "leave nothing" in result.stderr
    )


def test_gpu_time_goes_to_every_range_around_the_launch(job):
    rows = {
        row["name"]: (row["count"], row["total_ns"])
        for row in stats(job, "-r", "nvtx-gpu")["nvtx-gpu"]
    }
    assert rows["step 1"] == (2, 300_000) and rows["inner"] == (3, 300_000) and "load" not in rows


def test_a_ranges_share_is_of_all_gpu_work_though_ranges_nest():
    job = Job()
    with job.range("outer"):
        job.launch("kernel", 300, "inner")
    job.launch("kernel", 100, "other")
    rows = stats(job.write("a.json"), "-r", "nvtx-gpu")["nvtx-gpu"]
    assert {row["name"]: row["percent"] for row in rows} == {"outer": 75, "inner": 75, "other": 25}


def test_a_range_is_chosen_with_its_domain_or_without():
    record("domain mine push a launch 1 push a launch 2 pop pop launch 3 sync")
    assert counts(stats(OUT, "-r", "nvtx-gpu")["nvtx-gpu"]) == {"mine:a": 2}
    for name in "a", "mine:a":
        assert counts(stats(OUT, f"--range={name}")["kernels"]) == {"spin": 2}


def test_a_split_by_rank_shows_the_slow_one():
    ranks_with(3, slow=1)
    command = [TRACECUP, "stats", "ranks", "--by-rank", "-r", "kernels"]
    as_json = json.loads(succeed([*command, "--format=json"]).stdout)["kernels"]
    as_csv = csv.DictReader(succeed([*command, "--format=csv"]).stdout.splitlines())
    for rows in as_json, as_csv:
        means = {row["process"]: int(row["mean_ns"]) for row in rows if row["name"] == "backward"}
        assert means == {"rank 0": 1e6, "rank 1": 2e6, "rank 2": 1e6}
    assert "Kernels: rank 2\n" in succeed(command).stdout


def test_time_that_was_not_recorded_is_never_idle():
    capture = "profiler-start launch 1 sync profiler-stop sleep 400 "
    options = "-c", "cudaProfilerApi", "--capture-range-end=repeat"
    record("init nanoseconds 50000000 " + capture * 2, *options)
    succeed(["mv", OUT, "first"])
    record("nanoseconds 50000000 launch 1 sync")
    busy, idle = stats("first", OUT)["gpu"]
    assert busy["count"] == 3 and idle["total_ns"] < busy["total_ns"]
