"""Graphs that the driver cannot clone have a record for each turn of each node."""

from collections import Counter

import pytest
from graph_cases import PROFILED, Cases, length

pytestmark = pytest.mark.gpu

LAUNCHES = 4
PROFILES = ["first", "second", "third"]
AROUND = {1: LAUNCHES, 2: LAUNCHES}
# For all the launches: the turns of each tag, then how many copies and memsets.
KINDS = {
    "memory": ({3: 4, 4: 4, 5: 4}, 4, 4),
    "if": ({3: 4, 4: 2, 5: 2}, 0, 2),
    "else": ({3: 4, 4: 2, 5: 2, 6: 2}, 2, 2),
    "switch": ({3: 4, 4: 1, 5: 1, 6: 1}, 1, 1),
    "while": ({3: 4, 4: 20, 5: 20, 6: 20, 7: 20}, 20, 20),
    "forked_body": ({3: 4, 4: 20, 5: 20, 6: 20, 7: 20}, 0, 0),
    "nested": ({3: 4, 4: 12, 5: 12, 6: 48, 7: 48, 8: 12, 9: 6}, 6, 48),
    "two_loops": ({3: 4, 4: 28, 5: 28, 6: 4, 7: 12, 8: 12}, 0, 0),
    "updatable": ({3: 4, 4: 4}, 4, 0),
}
SOURCES = ["destroyed", "kept"]

case = Cases(
    [f"{kind}/{source}" for kind in KINDS for source in SOURCES]
    + ["device_updates", "device_launch", "long_loop"]
)


@pytest.mark.parametrize("mode", ["bare", "loaded", *PROFILED])
@pytest.mark.parametrize("kind", KINDS)
def test_results_are_exact(kind, mode):
    turns = AROUND | KINDS[kind][0]
    for source in SOURCES:
        outcome = case(mode, f"{kind}/{source}")
        for label in [*PROFILES, "between"]:
            expected = {"turns": turns, "blocks": turns, "totals": turns}
            assert outcome[label].results() == expected, (source, label)
        assert not outcome["between"].records


@pytest.mark.parametrize("mode", PROFILED)
@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("kind", KINDS)
def test_each_turn_has_a_record_in_every_profile(kind, source, mode):
    turns, copies, memsets = KINDS[kind]
    outcome = case(mode, f"{kind}/{source}")
    ids = set()
    for seen in (outcome[label] for label in PROFILES):
        seen.check_records()
        assert [record.size for record in seen.of("copy")] == [2048] * copies
        assert [record.size for record in seen.of("memset")] == [1024] * memsets
        assert len({record.launch for record in seen.records}) == LAUNCHES
        ids |= {(record.kind, record.size, record.node) for record in seen.records}
    nodes = len(AROUND | turns) + bool(copies) + bool(memsets)
    assert len(ids) == len({node for *_, node in ids} - {0}) == nodes, f"one id each: {ids}"


@pytest.mark.parametrize("mode", PROFILED)
@pytest.mark.parametrize("kind", KINDS)
def test_durations_are_right(kind, mode):
    for source in SOURCES:
        for label in PROFILES:
            seen = case(mode, f"{kind}/{source}")[label]
            seen.check_records()
            seen.check_durations()


@pytest.mark.parametrize("mode", PROFILED)
def test_a_long_loop_has_every_turn(mode):
    seen = case(mode, "long_loop")["loop"]
    assert seen.turns == {1: 1, 2: 50_000, 3: 50_000}
    seen.check_records()
    seen.check_durations()
    # The clocks differ in their rates by some millionths.
    own, shown = (turns[3][-1].end - turns[3][0].start for turns in (seen.own, seen.shown))
    assert shown == pytest.approx(own, rel=1e-3)


@pytest.mark.parametrize("mode", ["bare", "loaded", *PROFILED])
def test_updates_from_the_device_survive_the_start_and_end_of_a_profile(mode):
    outcome = case(mode, "device_updates")
    amounts = {label: seen.totals.get(2) for label, seen in outcome.observations.items()}
    assert amounts == {
        "changed before": 10,
        "changed during": 100,
        "kept": 100,
        "disabled": None,
        "still disabled": None,
        "enabled": 1000,
    }
    if mode in PROFILED:
        for label in ("changed before", "kept", "enabled"):
            outcome[label].check_records()
            outcome[label].check_durations()
        # The host cannot know that the device has disabled a node.
        outcome["still disabled"].check_records(ignored=[2])


@pytest.mark.parametrize("mode", PROFILED)
def test_an_executable_for_device_launch_is_timed_as_a_whole(mode):
    seen = case(mode, "device_launch")["whole"]
    assert seen.turns == AROUND
    assert Counter(record.kind for record in seen.records) == {"whole": LAUNCHES}
    assert all(length(record) + record.bound > 295 for record in seen.records), seen.records
    assert all(length(record) - record.bound < 400 for record in seen.records), seen.records
    assert any("timed as a whole" in message for message in seen.diagnostics)
