"""A record shows run time, and not a wait. What is only estimated is marked.

Times are in microseconds.
"""

import subprocess

import pytest
from scripted import KIB, MIB, middle, operation, session

from support.build import NVIDIA_LIBRARY, PROGRAMS, inherited_environment

pytestmark = pytest.mark.gpu

CLOSE = 5


@pytest.fixture(scope="module")
def gpu():
    with session() as started:
        yield started


@pytest.fixture(scope="module")
def nvidias():
    with session(NVIDIA_LIBRARY) as started:
        yield started


def is_close(record):
    return abs(record.shown - (record.end - record.start)) <= CLOSE


def is_close_or_marked(record):
    return is_close(record) or (record.doubt != 0 and record.error <= record.bound)


def check_most(records, holds):
    """A few may fail, as the host can disturb any one of them."""
    failing = [record for record in records if not holds(record)]
    assert len(failing) <= len(records) / 10, f"of {len(records)}, such as {failing[:3]}"


def hog_and_victim(device, scarce):
    """With threads or shared memory, a warp still fits beside the hog, and the victim does not."""
    victim = {"us": 20, "blocks": device.sms, "threads": 256}
    if scarce == "threads":
        shape = {"blocks": 2 * device.sms, "threads": device.threads // 2 - 64}
    elif scarce == "registers":
        shape = {"kind": "fill-reg", "blocks": device.heavy_blocks * device.sms, "threads": 256}
    else:
        shape = {"blocks": device.sms, "threads": 256, "shared": device.shared // 8 * 7}
        victim["shared"] = device.shared // 2
    return operation(stream=1, us=500, **shape), victim


@pytest.mark.parametrize(
    ("scarce", "backlog"),
    [("threads", 0), ("threads", 1), ("shared", 0), ("shared", 1), ("registers", 0)],
)
def test_a_wait_for_sms_is_not_run_time(gpu, scarce, backlog):
    hog, victim = hog_and_victim(gpu.device, scarce)
    before = backlog * [operation(us=100, blocks=1, threads=32)]
    runs = gpu.run([*before, hog, operation(due=30, **victim)], turns=20).traced
    assert middle(runs, -1, "delay") > 200, "it did not wait"
    check_most([run.operations[-1] for run in runs], is_close)


def test_dependent_launches_show_their_overlap_or_are_marked(gpu):
    gpu.needs_hopper()
    runs = gpu.run([operation("gate"), *[operation("dependent", us=16)] * 50]).traced
    assert middle(runs, 26, "start") < middle(runs, 25, "end") - CLOSE, "they did not overlap"
    check_most([record for run in runs for record in run.operations[1:]], is_close_or_marked)


@pytest.mark.parametrize("size", [64 * KIB, 768 * KIB, 32 * MIB])
@pytest.mark.parametrize("way", ["upload", "download"])
def test_a_pageable_copy_is_timed_as_by_nvidias_library(gpu, nvidias, way, size):
    copy = [operation(way, size=size, pageable=True)]
    theirs, ours = (middle(each.run(copy).traced, 0, "shown") for each in (nvidias, gpu))
    assert ours == pytest.approx(theirs, abs=0.25 * theirs + 3)


@pytest.mark.parametrize("pageable", [False, True])
@pytest.mark.parametrize("way", ["upload", "download"])
def test_a_copy_and_the_kernel_before_it_are_timed_apart(gpu, way, pageable):
    runs = gpu.run([operation(us=5000), operation(way, size=MIB, pageable=pageable)]).traced
    assert middle(runs, 0, "shown") == pytest.approx(5000, abs=20)
    assert 5 < middle(runs, 1, "shown") < 500


@pytest.mark.parametrize("way", ["upload", "download"])
def test_a_copy_that_shares_one_connection_with_kernels_shows_no_wait(way):
    backlog = [operation(stream=1, us=2000), operation(stream=1, us=10)]
    with session(connections=1) as narrow:
        runs = narrow.run([*backlog, operation(way, size=32 * KIB, due=200)], turns=20).traced
    check_most([run.operations[-1] for run in runs], lambda copy: copy.shown < 50 or copy.doubt)


def test_another_process_s_turn_is_not_run_time_or_is_marked(gpu):
    command = [PROGRAMS / "awkward_queues", "hog"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=inherited_environment(), text=True, **pipes) as hog:
        assert hog.stdout.readline() == "running\n"
        # So far apart that the GPU goes back to the other process after each.
        runs = gpu.run([operation(us=20, due=5000 * i) for i in range(20)], turns=3).traced
    delayed = [record for run in runs for record in run.operations if record.delay > 50]
    assert len(delayed) >= 20, "the kernels did not wait"
    check_most(delayed, is_close_or_marked)


def test_a_clean_run_has_no_diagnostic():
    kernels = [operation(us=us, due=40 * i) for i, us in enumerate([5, 20, 100] * 10)]
    copies = [operation(kind, size=MIB) for kind in ("upload", "memset", "dev-copy", "download")]
    with session() as fresh:
        outcome = fresh.run(kernels + copies)
    check_most([record for run in outcome.traced for record in run.operations[:30]], is_close)
    assert outcome.diagnostics == []
