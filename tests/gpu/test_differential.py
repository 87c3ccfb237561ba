"""Random programs keep their schedule when traced, and their records are within the stated bounds.

`build/testbin/differential LIBCUPTI connections=N first=SEED count=1` shows one of them in full.
With `graphs=1` they are graphs.
"""

import json
import re
from collections import Counter

import pytest

from support.build import LIBRARY, PROGRAMS, run

pytestmark = pytest.mark.gpu

CONNECTIONS = (1, 8, 32)
PROGRAMS_EACH = 170
GRAPHS = 156


def compare(*options):
    """The report, and the counts that end it."""
    result = run([PROGRAMS / "differential", LIBRARY, *options], simulated=False)
    report = result.stdout + result.stderr
    assert result.returncode in (0, 1), report
    first, *_, last = result.stdout.splitlines()
    assert json.loads(first) == {"is tracecup": [1]}
    return report, json.loads(last)


@pytest.fixture(scope="module")
def totals():
    """pytest shows each run's own report with the first test that fails."""
    counts, reports = Counter(), []
    for turn, connections in enumerate(CONNECTIONS):
        seeds = f"first={turn * PROGRAMS_EACH}", f"count={PROGRAMS_EACH}"
        report, more = compare(f"connections={connections}", *seeds)
        reports.append(report)
        counts.update(more)
    print(*reports, sep="\n")
    return counts


@pytest.fixture(scope="module")
def graph_totals():
    report, counts = compare("graphs=1", f"count={GRAPHS}", "turns=3")
    print(report)
    (figures,) = re.findall("^graphs: (.*)", report, re.MULTILINE)
    return Counter(counts | json.loads(figures))


def check_schedules_and_bounds(totals, programs, drifting, outside):
    """As one assertion, so that a failure shows the reports once.

    `drifting` and `outside` are the shares that may miss. docs/performance.md has the targets.
    """
    checks = {
        f"{programs} programs ran": totals["programs"] - totals["skipped"] >= programs,
        "none deadlocked": totals["deadlocked"] == 0,
        "none lost a record": totals["incomplete"] == 0,
        "few finished beyond 3% + 20 us": totals["drifted"] <= drifting * totals["programs"],
    }
    for sort in ("kernels", "transfers"):
        few_outside = totals[f"{sort} outside"] <= outside * totals[sort]
        checks[f"few {sort} are outside their bound"] = totals[sort] > 0 and few_outside
    failed = [name for name, holds in checks.items() if not holds]
    assert not failed, dict(totals)


def test_random_programs_keep_their_schedule_and_their_bounds(totals):
    """The host decides how many drift: a slow one holds up the programs that launch flat out."""
    check_schedules_and_bounds(totals, 500, drifting=0.04, outside=0.001)


@pytest.mark.parametrize("case", ["waited for SMs", "met among nine", "split", "overlapped"])
def test_the_hard_cases_happened(totals, case):
    assert totals[case] >= 100


def test_dependent_launches_overlapped(totals):
    if not totals["dependent"]:
        pytest.skip("this GPU has no dependent launches")
    assert totals["overlapped primary"] >= totals["dependent"] / 10


def test_random_graphs_keep_their_schedule_and_their_bounds(graph_totals):
    """The driver may put branches that meet in a row, and such a graph is skipped."""
    check_schedules_and_bounds(graph_totals, GRAPHS * 4 // 5, drifting=0.04, outside=0.002)


def test_most_graph_nodes_are_measured_and_closely(graph_totals):
    """A bound is easily kept by marking everything."""
    assert graph_totals["kernels"] > 0
    assert graph_totals["percent marked"] < 50
    assert graph_totals["unmarked duration error p95"] < 2


def test_the_hard_cases_happened_in_graphs(graph_totals):
    edits = ("updated", "nodes set", "children set", "disabled")
    graphs = ["children", "nested children", "joins", "memory nodes", "if bodies"]
    graphs += [f"{edit} {when}" for edit in edits for when in ("before", "while tracing")]
    least = dict.fromkeys([*graphs, "instantiated while tracing"], 5)
    least |= dict.fromkeys(["waited for SMs", "met", "split", "overlapped"], 20)
    if graph_totals["dependent"]:
        least |= {"clusters": 5, "overlapped primary": 20}
    assert not {case: graph_totals[case] for case in least if graph_totals[case] < least[case]}
