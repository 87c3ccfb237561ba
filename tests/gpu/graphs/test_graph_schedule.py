"""The rules for streams hold for a graph's nodes. Times are in microseconds.

A graph with a memory node cannot be cloned, so each shape is also tried with one.
"""

from itertools import pairwise
from statistics import median

import pytest
from graph_cases import PROFILED, Cases, length

pytestmark = pytest.mark.gpu

SHAPES = ["split", "crowded_threads", "crowded_shared", "programmatic", "filling", "transfers"]
FRAMES = ["plain", "memory"]
# The tags of the kernels before and after each shape.
FIRST, LAST = 62, 63
LAUNCHES = 9

case = Cases([f"{shape}/{frame}" for shape in SHAPES for frame in FRAMES] + ["priorities", "green"])
in_each_frame = pytest.mark.parametrize("frame", FRAMES)
in_each_profile = pytest.mark.parametrize("mode", PROFILED)


def launches(mode, shape, frame):
    seen = case(mode, f"{shape}/{frame}")["launches"]
    assert set(seen.turns.values()) == {LAUNCHES}
    if mode in PROFILED:
        seen.check_records()
    return seen


def between(turns, first, second):
    """The median time from one (tag, "start" or "end") to another."""
    (tag_a, edge_a), (tag_b, edge_b) = first, second
    pairs = zip(turns[tag_a], turns[tag_b], strict=True)
    return median(getattr(b, edge_b) - getattr(a, edge_a) for a, b in pairs)


def whole(seen):
    return between(seen.own, (FIRST, "end"), (LAST, "start"))


@in_each_frame
@pytest.mark.parametrize("mode", ["loaded", *PROFILED])
@pytest.mark.parametrize("shape", SHAPES)
def test_it_takes_as_long_as_without_the_library(shape, mode, frame):
    bare, ours = (whole(launches(each, shape, frame)) for each in ("bare", mode))
    assert ours == pytest.approx(bare, abs=0.03 * bare + 20)


@in_each_frame
@pytest.mark.parametrize("mode", ["bare", *PROFILED])
def test_branches_that_split_the_sms_overlap_despite_an_early_trigger(mode, frame):
    """Each takes 2,000, and a block without room would take as long again."""
    assert 2000 < whole(launches(mode, "split", frame)) < 2200


@in_each_frame
@in_each_profile
@pytest.mark.parametrize("resource", ["threads", "shared"])
def test_a_wait_for_sms_is_not_run_time(resource, mode, frame):
    seen = launches(mode, f"crowded_{resource}", frame)
    assert between(seen.own, (2, "end"), (3, "start")) > 250, "it did not wait"
    assert abs(median(seen.errors(3))) < 3, seen.shown[3][:3]


@in_each_frame
@in_each_profile
def test_programmatic_edges_keep_and_show_their_overlap(mode, frame):
    case(mode, f"programmatic/{frame}").needs_hopper()
    bare, seen = (launches(each, "programmatic", frame) for each in ("bare", mode))
    untraced, traced, shown = (
        median(between(turns, (b, "start"), (a, "end")) for a, b in pairwise(range(1, 61)))
        for turns in (bare.own, seen.own, seen.shown)
    )
    assert min(untraced, traced) > 4, "they did not overlap"
    assert shown > 4
    bound = median(record.bound for record in seen.of("kernel"))
    assert shown == pytest.approx(traced, abs=2 * bound + 3)


@in_each_frame
@in_each_profile
def test_kernels_that_fill_the_gpu_have_their_own_durations(mode, frame):
    seen = launches(mode, "filling", frame)
    lengths = [median(map(length, seen.own[tag])) for tag in range(1, 21)]
    assert lengths == pytest.approx([20, 100] * 10, abs=10), "they did not run in one wave"
    seen.check_durations()


@in_each_frame
@in_each_profile
def test_a_change_of_engine_is_not_run_time(mode, frame):
    seen = launches(mode, "transfers", frame)
    names = {1024: "device copy", 1028: "memset", 1032: "upload", 1036: "download"}
    lengths = {name: [] for name in names.values()}
    for record in seen.of("copy") + seen.of("memset"):
        lengths[names[record.size]].append(length(record))
    assert {len(each) for each in lengths.values()} == {LAUNCHES}
    usual = {name: round(median(each), 1) for name, each in lengths.items()}
    assert all(0 < each < 3.5 for each in usual.values()), usual
    seen.check_durations()


@pytest.mark.parametrize("mode", ["bare", "loaded", *PROFILED])
def test_node_priorities_count_exactly_when_asked_for(mode):
    """Kernel 3 is ready after a tenth of kernel 1, whose blocks take 2,000 in all."""
    outcome = case(mode, "priorities")
    used, ignored = (
        between(outcome[label].own, (1, "start"), (3, "end")) for label in ("used", "ignored")
    )
    assert used < 600 and ignored > 1500, (used, ignored)
    if mode in PROFILED:
        outcome["used"].check_records()


@pytest.mark.parametrize("mode", ["bare", "loaded", *PROFILED])
@pytest.mark.parametrize("blocks", [600, 700])
def test_an_updated_graph_stays_in_its_green_context(blocks, mode):
    seen = case(mode, "green")[str(blocks)]
    assert (seen.sms, seen.blocks) == (16, {1: 2 * blocks, 2: 2 * blocks})
    if mode in PROFILED:
        seen.check_records()
