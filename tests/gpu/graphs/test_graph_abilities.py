"""What a program sees of its graph, and may do with it, is as it is without the library."""

import pytest
from graph_cases import PROFILED, Cases

pytestmark = pytest.mark.gpu

KINDS = ["plain", "memory", "conditional", "updatable"]
ACTIONS = [
    "look",
    "duplicate",
    "update_from_itself",
    "update_from_equal",
    "update_from_instantiated",
    "fail_to_update",
    "set_child",
    "set_nodes",
    "disable_nodes",
    "grow",
    "destroy_node",
    "remove_edge",
    "reuse_child",
]
SITUATIONS = [f"{action}/{kind}" for action in ACTIONS for kind in KINDS] + ["auto_free"]
SUCCESS = "cudaSuccess"

case = Cases(SITUATIONS)


def account(outcome):
    seen = {f"{label}: results": each.results() for label, each in outcome.observations.items()}
    return outcome.notes | seen


def first_difference(ours, bare):
    """An answer has a part for each length of array."""
    parts = (str(each).split(" | ") for each in (ours, bare))
    return next(((a, b) for a, b in zip(*parts, strict=False) if a != b), (ours, bare))


@pytest.mark.parametrize("situation", SITUATIONS)
def test_answers_and_results_are_those_without_the_library(situation):
    bare = account(case("bare", situation))
    problems = []
    for mode in ["loaded", *PROFILED]:
        ours = account(case(mode, situation))
        labels = [label for label in bare | ours if ours.get(label) != bare.get(label)]
        for label in labels[:3]:
            got, expected = first_difference(ours.get(label), bare.get(label))
            problems.append(f"{mode}, 1 of {len(labels)}, {label}: {got}; bare: {expected}")
    if problems:
        pytest.fail("\n".join(problems), pytrace=False)


@pytest.mark.parametrize("mode", PROFILED)
@pytest.mark.parametrize("situation", SITUATIONS)
def test_each_turn_still_has_a_record(situation, mode):
    for label, seen in case(mode, situation).observations.items():
        try:
            seen.check_records()
        except AssertionError as error:
            pytest.fail(f"{label}: {error}", pytrace=False)


# The rest show that the driver did, without the library, what each situation is about.


@pytest.mark.parametrize(
    ("kind", "nodes"), [("plain", 6), ("memory", 8), ("conditional", 7), ("updatable", 6)]
)
def test_the_graph_was_seen(kind, nodes):
    notes = case("bare", f"look/{kind}").notes
    assert notes["instantiated top size"] == str(nodes)
    assert notes["instantiated top edges"].startswith(f"0 counts {nodes - 1} ")
    assert notes["instantiated top.1 size"] == "2"
    assert notes.get("instantiated body size") == ("4" if kind == "conditional" else None)
    drawn_nodes, _, drawn_edges, _ = notes["instantiated top drawing"].split()
    assert int(drawn_nodes) >= nodes and int(drawn_edges) >= nodes - 1


@pytest.mark.parametrize("kind", KINDS)
def test_only_a_plain_graph_was_cloned_or_instantiated_twice(kind):
    notes = case("bare", f"duplicate/{kind}").notes
    allowed = [notes[label] == SUCCESS for label in ("clone", "second instantiation")]
    assert allowed == [kind == "plain"] * 2


@pytest.mark.parametrize("kind", ["plain", "conditional"])
@pytest.mark.parametrize(
    ("action", "tag", "blocks"),
    [
        ("update_from_itself", 1, 3),
        ("update_from_instantiated", 7, 4),
        ("fail_to_update", 7, 1),
        ("set_child", 3, 4),
        ("set_nodes", 1, 3),
        ("grow", 11, 1),
        ("destroy_node", 6, None),
    ],
)
def test_the_edit_took_effect(kind, action, tag, blocks):
    outcome = case("bare", f"{action}/{kind}")
    codes = {label: note for label, note in outcome.notes.items() if note.startswith("cudaError")}
    assert outcome["at last"].blocks.get(tag) == blocks, codes


@pytest.mark.parametrize("kind", ["plain", "conditional"])
def test_the_updates_failed(kind):
    notes = case("bare", f"fail_to_update/{kind}").notes
    assert notes["update"] == notes["update of a node's type"] == "cudaErrorGraphExecUpdateFailure"


@pytest.mark.parametrize("kind", ["plain", "memory", "conditional"])
def test_the_nodes_were_disabled(kind):
    outcome = case("bare", f"disable_nodes/{kind}")
    assert outcome["enabled"].turns.keys() - outcome["disabled"].turns.keys() == {1, 4, 6}


def test_only_auto_free_allowed_another_launch():
    outcome = case("bare", "auto_free")
    assert (outcome["without"].turns, outcome["with"].turns) == ({}, {1: 2, 2: 2})
    assert outcome.notes["with value"] == str(0x01010101)
