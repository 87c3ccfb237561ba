"""Hangs, faults and sudden ends on a real GPU. Only tracecup's library can give a verdict."""

import signal
import sys

import pytest

from support.build import ROOT, TRACECUP, run
from support.hangs import FAULT, KERNELS, hang, only_work, work_of
from support.tool import OUT, annotated, counts, stats

pytestmark = pytest.mark.gpu

HANG = hang(4)
TOOLS = {"run": ["run"], "watch": ["watch", "--hang", "1"]}


def trace(tool, command, **variables):
    result = run([TRACECUP, *TOOLS[tool], "-o", OUT, "--", *command], simulated=False, **variables)
    print(result.stderr)
    return result


def in_graph(script):
    return f"capture {script} end-capture replay"


@pytest.mark.parametrize("tool", TOOLS)
@pytest.mark.parametrize("script", [HANG, in_graph(HANG)], ids=["stream", "graph"])
def test_the_kernel_that_hung_is_named(tool, script):
    aside = "wait-aside launch-aside 1"
    result = trace(tool, annotated(f"{KERNELS} push step {script} {aside} sleep 2000 kill 2"))

    assert result.returncode == 128 + signal.SIGINT
    hung, waiting = work_of(stats())
    assert (hung["name"], hung["state"], hung["behind"]) == ("hung_spin", "running", 5)
    assert hung["ranges"] == ["step"] and 1e9 < hung["elapsed_ns"] < 3e9
    assert waiting["state"] == "waiting"


@pytest.mark.parametrize("tool", TOOLS)
@pytest.mark.parametrize("end", ["", "abort"])
@pytest.mark.parametrize("script", [FAULT, in_graph(FAULT)], ids=["stream", "graph"])
def test_the_kernel_that_faulted_is_named(tool, script, end):
    trace(tool, annotated(f"{KERNELS} nanoseconds 5000 {script} try-sync {end}"))

    work = only_work(stats())
    assert (work["name"], work["state"]) == ("fault", "faulted")
    assert work["error"] == "CUDA_ERROR_ILLEGAL_ADDRESS"


@pytest.mark.parametrize("tool", TOOLS)
def test_no_node_is_blamed_for_sure_when_the_stamps_may_trail(tool):
    trace(tool, annotated(f"{KERNELS} nanoseconds 0 {in_graph(FAULT)} try-sync"))

    work = only_work(stats())
    assert work["name"] == "fault" or (
        work["state"] == "may have faulted" and "fault" in work["queued"]
    )


def test_a_long_kernel_just_before_the_fault_is_not_blamed():
    long = "kernel hung_spin nanoseconds 2500000000 launch 1"
    trace("run", annotated(f"{KERNELS} {long} kernel fault launch 1 try-sync"))

    assert only_work(stats())["name"] == "fault"


@pytest.mark.parametrize("tool", TOOLS)
def test_a_fault_beside_a_busy_stream_is_not_blamed_on_that_one_alone(tool):
    busy = "kernel hung_spin nanoseconds 500000000 launch 1 sleep 50"
    trace(tool, annotated(f"{KERNELS} {busy} kernel fault launch-aside 1 try-sync"))

    states = {work["name"]: work["state"] for work in work_of(stats())}
    assert states == {"fault": "faulted", "hung_spin": "faulted"}


def test_a_blocking_launch_that_faults_is_named():
    trace("run", annotated(f"{KERNELS} {FAULT}"), CUDA_LAUNCH_BLOCKING=1)

    assert only_work(stats())["name"] == "fault"


@pytest.mark.parametrize("method", ["fork", "spawn"])
@pytest.mark.parametrize("how", ["process", "pool"])
def test_workers_keep_all_their_kernels(method, how):
    assert (
        trace("run", [sys.executable, ROOT / "tests/ending/workers.py", method, how]).returncode
        == 0
    )

    assert counts(stats()["kernels"]) == {"work": 600}
