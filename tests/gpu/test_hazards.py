"""The tests of the suite AnyDriver, each in a process of its own, on the real driver."""

import re

import pytest

from support.build import LIBRARY, PROGRAMS, ROOT, run

pytestmark = pytest.mark.gpu

TESTS = {
    name: PROGRAMS / ("unit_tests" if path.stem.endswith("_unit_test") else "hazards_tests")
    for path in sorted((ROOT / "tests").rglob("*_test.cpp"))
    for name in re.findall(r"TEST\(AnyDriver, (\w+)\)", path.read_text())
}


@pytest.mark.parametrize("name", TESTS)
def test_on_the_real_driver(name):
    # The library path may hold NVIDIA's libraries, and the unit tests have a patcher of their own.
    ours = f"{LIBRARY}:{LIBRARY.with_name('libcheckpoint.so')}"
    preload = {"LD_PRELOAD": ours} if TESTS[name].name == "hazards_tests" else {}
    command = ["timeout", "-sKILL", "58", TESTS[name], f"--gtest_filter=AnyDriver.{name}"]
    result = run(command, simulated=False, **preload)
    print(name, *(line for line in result.stdout.splitlines()[4:] if line[:1] != "["), sep="\n  ")
    assert result.returncode == 0, result.stdout + result.stderr
    assert "[  PASSED  ] 1 test." in result.stdout
