import sys
from pathlib import Path

import pytest

from support.build import TRACECUP, native_only, succeed
from support.nsys import nsys_report
from support.tool import OUT, counts, record, stats
from support.traces import Trace

PROGRAM = [sys.executable, "-B", Path(__file__).with_name("blocking.py")]
LEAST_MS = {"usleep": 40, "poll": 50, "read": 30, "pthread_mutex_lock": 35}


@native_only
def test_blocking_calls_are_timed_and_none_is_interrupted():
    options = ["--osrt-threshold=20000000", "--python-sampling-frequency=2000"]
    summary = succeed([TRACECUP, "profile", "-o", "out", *options, *PROGRAM]).stderr

    trace = Trace(OUT)
    assert min(each.end - each.start for each in trace.of("osrt")) >= 20e6
    rows = {row["name"]: row for row in stats()["osrt"]}
    for name, least in LEAST_MS.items():
        assert rows[name]["count"] == 1 and least * 1e6 <= rows[name]["total_ns"] < 2e9
    threads = {trace.tracks[each.track].thread.thread_name for each in trace.of("osrt")}
    assert not any(name.startswith("tracecup") for name in threads)
    assert "Blocking calls of the C library" in summary and "osrt calls" in summary

    succeed([TRACECUP, "export", "-o", "out.sqlite", OUT])
    by_nsys = {row["Name"]: int(row["Num Calls"]) for row in nsys_report("osrt_sum")}
    assert by_nsys == counts(rows.values())


@pytest.mark.parametrize(("sources", "sleeps"), [("cuda", 0), ("cuda,osrt", 1)])
def test_only_the_calls_within_a_capture_are_kept(sources, sleeps):
    script = "launch 1 sleep 50 profiler-start sleep 30 launch 2 sync profiler-stop sleep 50"
    record(script, "-t", sources, "-c", "cudaProfilerApi", "--osrt-threshold=20000000")
    assert Trace(OUT).names("osrt") == ["usleep"] * sleeps


@native_only
def test_a_robust_mutex_that_cannot_be_recovered_stays_unlocked():
    program = """
import ctypes as c, errno, signal, threading, time
signal.alarm(20)
libc, mutex, kind = c.CDLL(None), c.create_string_buffer(64), c.create_string_buffer(8)
libc.pthread_mutexattr_init(kind), libc.pthread_mutexattr_setrobust(kind, 1)
libc.pthread_mutex_init(mutex, kind)
owner = threading.Thread(target=libc.pthread_mutex_lock, args=(mutex,))
owner.start(), owner.join()
assert libc.pthread_mutex_lock(mutex) == errno.EOWNERDEAD
libc.pthread_mutex_unlock(mutex)
print(*(libc.pthread_mutex_lock(mutex) == errno.ENOTRECOVERABLE for _ in range(2)))
"""
    assert succeed([TRACECUP, "profile", sys.executable, "-c", program]).stdout == "True True\n"


def test_calls_count_from_the_start_of_cuda_and_none_is_the_recorders():
    record("init sleep 30 launch 1 sync", "-t", "cuda,osrt")
    rows = {row["name"]: row for row in stats()["osrt"]}
    assert rows["usleep"]["max_ns"] >= 30e6 and not {"flock", "pread"} & set(rows)
