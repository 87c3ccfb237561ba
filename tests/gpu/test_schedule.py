"""What overlaps untraced overlaps traced, and nothing new waits. Times are in microseconds."""

import json

import pytest
from scripted import KIB, MIB, finishes, middle, operation, session

from support.build import LIBRARY, PROGRAMS, TRACECUP, succeed

pytestmark = pytest.mark.gpu

LONG = 2000


@pytest.fixture(scope="module", params=[1, 8], ids="{}_connections".format)
def gpu(request):
    with session(connections=request.param) as started:
        yield started


@pytest.fixture(scope="module")
def default_gpu():
    with session() as started:
        yield started


def check_all_overlap(outcome):
    """Two of the kernels in a row would take twice as long."""
    untraced, traced = finishes(outcome)
    assert LONG < untraced < 1.3 * LONG
    assert traced < untraced + 0.1 * LONG


@pytest.mark.parametrize("streams", [2, 9, 40])
def test_kernels_on_many_streams_meet(gpu, streams):
    outcome = gpu.run([operation(stream=i, quorum=streams) for i in range(streams)], turns=20)
    for first, *_, last in (run.operations for run in outcome.traced):
        assert first.end >= last.start


def test_work_goes_on_beside_a_resident_kernel(gpu):
    work = [operation(stream=1 + i // 5, us=2) for i in range(60)]
    outcome = gpu.run([operation(quorum=2), *work, operation(stream=12, quorum=2)])
    for resident, *_, last_work, _ in (run.operations for run in outcome.traced):
        assert resident.end > last_work.end


def shares_of_the_sms(device, **fields):
    """A block takes a whole SM, so anything else on one leaves a block without room."""
    shape = {"threads": 384, "shared": device.shared // 8 * 7} | fields
    rest = device.sms - 8
    return [operation(blocks=8, **shape), operation(stream=1, due=100, blocks=rest, **shape)]


def test_kernels_that_split_the_sms_meet(gpu):
    outcome = gpu.run(shares_of_the_sms(gpu.device, quorum=gpu.device.sms), turns=30)
    assert all(run.operations[0].end >= run.operations[1].start for run in outcome.traced)


def test_kernels_that_split_the_sms_overlap(gpu):
    check_all_overlap(gpu.run(shares_of_the_sms(gpu.device, us=LONG), turns=20))


@pytest.mark.parametrize(("kind", "blocks"), [("plain", 1), ("cluster", 2)])
def test_a_fan_of_streams_overlaps(gpu, kind, blocks):
    if kind == "cluster":
        gpu.needs_hopper()
    fan = [operation(kind, stream=i, blocks=blocks, us=LONG) for i in range(32)]
    check_all_overlap(gpu.run(fan, turns=20))


def test_a_small_upload_does_not_wait_for_a_large_one(default_gpu):
    large = operation("upload", stream=1, size=64 * MIB)
    outcome = default_gpu.run([large, operation("upload", size=4 * KIB), operation(us=5)])
    untraced, traced = (middle(runs, 2, "end") for runs in (outcome.untraced, outcome.traced))
    assert untraced < finishes(outcome)[0] / 4
    assert traced < untraced + 30
    assert middle(outcome.traced, 1, "shown") < 30


def test_dependent_launches_keep_their_overlap_and_their_speed(default_gpu):
    default_gpu.needs_hopper()
    outcome = default_gpu.run([operation("gate"), *[operation("dependent", us=16)] * 100])
    for runs in (outcome.untraced, outcome.traced):
        assert middle(runs, 51, "start") < middle(runs, 50, "end") - 4
    untraced, traced = finishes(outcome)
    assert traced == pytest.approx(untraced, abs=0.03 * untraced + 20)


def untraced_and_traced(situation):
    """What awkward_queues prints each way, and how many kernels the trace has."""
    command = [PROGRAMS / "awkward_queues", situation]
    tracing = {"LD_PRELOAD": LIBRARY, "TRACECUP_OUTPUT": "out.pftrace"}
    results = [succeed(command, simulated=False, timeout=20, **each) for each in ({}, tracing)]
    values, errors = zip(*(result.stdout.split() for result in results), strict=True)
    assert set(errors) == {"cudaSuccess"}
    stats = json.loads(succeed([TRACECUP, "stats", "--format", "json", "out.pftrace"]).stdout)
    return *map(int, values), sum(row["count"] for row in stats["kernels"])


@pytest.mark.parametrize("work", ["kernels", "copies", "graphs"])
def test_as_much_can_be_queued(work):
    untraced, traced, kernels = untraced_and_traced(work)
    assert 100 < untraced < 5000, "the queue did not fill"
    assert traced >= 0.98 * untraced
    assert kernels > (0 if work == "copies" else traced)


def test_each_launch_has_its_own_grid_id():
    assert untraced_and_traced("grid_ids") == (60, 60, 60)
