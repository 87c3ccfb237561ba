"""Random programs keep their schedule when traced, and their records are within the stated bounds.

`build/testbin/differential LIBCUPTI connections=N first=SEED count=1` shows one of them in full.
"""

import json
from collections import Counter

import pytest

from support.build import LIBRARY, PROGRAMS, run

pytestmark = pytest.mark.gpu

CONNECTIONS = (1, 8, 32)
PROGRAMS_EACH = 170


@pytest.fixture(scope="module")
def totals():
    """pytest shows each run's own report with the first test that fails."""
    counts, reports = Counter(), []
    for turn, connections in enumerate(CONNECTIONS):
        seeds = f"first={turn * PROGRAMS_EACH}", f"count={PROGRAMS_EACH}"
        command = [PROGRAMS / "differential", LIBRARY, f"connections={connections}", *seeds]
        result = run(command, simulated=False)
        reports.append(result.stdout + result.stderr)
        assert result.returncode in (0, 1), reports[-1]
        first, *_, last = result.stdout.splitlines()
        assert json.loads(first) == {"is tracecup": [1]}
        counts.update(json.loads(last))
    print(*reports, sep="\n")
    return counts


def test_random_programs_keep_their_schedule_and_their_bounds(totals):
    """One test, so that a failure shows the reports once."""
    checks = {
        "500 programs ran": totals["programs"] - totals["skipped"] >= 500,
        "none deadlocked": totals["deadlocked"] == 0,
        "none lost a record": totals["incomplete"] == 0,
        "each finished within 3% + 20 us": totals["drifted"] == 0,
    }
    for sort in ("kernels", "transfers"):
        few_outside = totals[f"{sort} outside"] <= totals[sort] / 1000
        checks[f"99.9% of {sort} are within their bound"] = totals[sort] > 0 and few_outside
    failed = [name for name, holds in checks.items() if not holds]
    assert not failed, dict(totals)


@pytest.mark.parametrize("case", ["waited for SMs", "met among nine", "split", "overlapped"])
def test_the_hard_cases_happened(totals, case):
    assert totals[case] >= 100


def test_dependent_launches_overlapped(totals):
    if not totals["dependent"]:
        pytest.skip("this GPU has no dependent launches")
    assert totals["overlapped primary"] >= totals["dependent"] / 10
