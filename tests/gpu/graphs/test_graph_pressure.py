"""Tracing a graph takes neither an idle GPU nor the memory that the program needs."""

import pytest
from graph_cases import PROFILED, Cases

pytestmark = pytest.mark.gpu

NODE, RESIDENT = 1, 2
# A hundred graphs of 500.
SERVED = 50_000


def alone(mode, name):
    """In a process of its own, where no earlier graph has left the driver memory to spare."""
    return Cases([name])(mode, name)


def check_ran_beside(seen, nodes):
    assert seen.turns == {NODE: nodes, RESIDENT: 1}
    (resident,) = seen.own[RESIDENT]
    assert resident.start < seen.own[NODE][0].start and seen.own[NODE][-1].end < resident.end


def check_timed_as_a_whole(seen):
    assert (len(seen.of("whole")), len(seen.shown[NODE])) == (1, 0), seen.diagnostics
    assert any("timed as a whole" in message for message in seen.diagnostics), seen.diagnostics


@pytest.mark.parametrize("mode", PROFILED)
@pytest.mark.parametrize("size", ["100/plain", "5000/plain", "5000/memory"])
def test_a_first_launch_beside_a_resident_kernel_does_not_wait_for_it(size, mode):
    outcome = alone(mode, f"resident/{size}")
    beside = outcome["beside"]
    check_ran_beside(beside, int(size.partition("/")[0]))
    if beside.of("whole"):
        check_timed_as_a_whole(beside)
    else:
        beside.check_records()
    outcome["after"].check_records()


def test_a_graph_is_timed_as_a_whole_until_the_gpu_has_been_idle():
    outcome = alone("late", "never_idle")
    check_ran_beside(outcome["beside"], 5000)
    check_timed_as_a_whole(outcome["beside"])
    assert outcome["after"].turns == {NODE: 5000}
    outcome["after"].check_records()


def check_served(seen):
    """Each graph has its nodes' records, or one for them all and a diagnostic."""
    assert seen.totals == {NODE: SERVED}
    assert len(seen.shown[NODE]) + 500 * len(seen.of("whole")) == SERVED, seen.diagnostics


@pytest.mark.parametrize("situation", ["full_before", "full_after"])
def test_the_programs_allocation_succeeds_on_a_nearly_full_gpu(situation):
    outcome = alone("late", situation)
    assert outcome.notes["allocation"] == "cudaSuccess", outcome.notes
    before, after = outcome["before"], outcome["after"]
    for seen in (before, after):
        check_served(seen)
    if before.of("whole") or after.of("whole"):
        assert any("timed as a whole" in each for each in before.diagnostics + after.diagnostics)
    if situation == "full_after":
        free, wanted = (int(outcome.notes[f"MiB {name}"]) for name in ("free", "wanted"))
        assert free < wanted, "tracing held none of the memory that the program wanted"
