"""The files in expected/ are NVIDIA's accounts. RECORD_EXPECTED=FOLDER writes new ones there.

They are CUPTI 13.0's, and in expected/newest 13.5's, on driver 580.
"""

import os
from pathlib import Path

import pytest

from conformance.differences import CORRECTED, IGNORED, comparable, expected_of_tracecup
from conformance.other_toolkits import within_toolkit
from support.build import LIBRARY, NOT_BUILT, NVIDIA_LIBRARY, PROGRAMS, ROOT, TOOLKIT, succeed

NEWEST_LIBRARY = os.environ.get("NEWEST_CUPTI", TOOLKIT["cupti_of_headers"])
EXPECTED = {path.stem: path for path in Path(__file__).with_name("expected").rglob("*.txt")}


def scenarios(program):
    if program in NOT_BUILT:
        return []
    names = succeed([PROGRAMS / program], LD_PRELOAD=LIBRARY).stdout.split()
    assert names
    return [pytest.param(PROGRAMS / program, name, id=name) for name in names]


DRIVER_SCENARIOS = scenarios("conformance")
ALL_SCENARIOS = DRIVER_SCENARIOS + scenarios("conformance_runtime")


def assert_tracecup_conforms(program, scenario, simulated):
    command = [program, "tracecup", scenario]
    result = succeed(command, simulated=simulated, LD_PRELOAD=LIBRARY)
    expected = EXPECTED[scenario].read_text()
    assert within_toolkit(comparable(result.stdout)) == within_toolkit(
        expected_of_tracecup(expected)
    )


@pytest.mark.parametrize(("program", "scenario"), DRIVER_SCENARIOS)
def test_on_the_simulated_driver(program, scenario):
    assert_tracecup_conforms(program, scenario, simulated=True)


@pytest.mark.gpu
@pytest.mark.parametrize(("program", "scenario"), ALL_SCENARIOS)
def test_on_a_gpu(program, scenario):
    assert_tracecup_conforms(program, scenario, simulated=False)


@pytest.mark.gpu
@pytest.mark.parametrize(("program", "scenario"), ALL_SCENARIOS)
def test_expected_files_are_nvidias(program, scenario):
    library = NEWEST_LIBRARY if EXPECTED[scenario].parent.name == "newest" else NVIDIA_LIBRARY
    result = succeed([program, "nvidia", scenario], simulated=False, LD_PRELOAD=library)
    if folder := os.environ.get("RECORD_EXPECTED"):
        Path(folder, f"{scenario}.txt").write_text(result.stdout)
    assert result.stdout == EXPECTED[scenario].read_text()


def test_every_difference_has_its_reason_in_the_docs():
    page = (ROOT / "docs/differences.md").read_text()
    for title in IGNORED | CORRECTED:
        assert f"| {title} |" in page
