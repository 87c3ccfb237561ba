"""The hazards that need a process which is put together in some way."""

import re
from pathlib import Path

import pytest

from support.build import BUILD, DEMO, LIBRARY, PROGRAMS, ROOT, succeed
from support.traces import Trace

HOST = PROGRAMS / "host"
RUNTIME = ["runtime", PROGRAMS / "libcudart_fake.so"]
OUTPUT = {"TRACECUP_OUTPUT": "out.pftrace"}


def test_an_old_driver_costs_only_the_gpu_records():
    driver = (BUILD / "sim/libcuda.so.1").read_bytes()
    for name in (b"cuCtxGetId", b"cuStreamGetId", b"cuFuncGetName", b"cuKernelGetName"):
        driver = driver.replace(b"\0" + name + b"\0", b"\0xx" + name[2:] + b"\0")
    Path("libcuda.so.1").write_bytes(driver)
    traced = succeed([DEMO], LD_LIBRARY_PATH=Path.cwd(), LD_PRELOAD=LIBRARY, **OUTPUT)
    assert traced.stdout == succeed([DEMO]).stdout
    assert traced.stderr.count("the CUDA driver is older than CUDA 12.0") == 1
    trace = Trace("out.pftrace")
    assert (trace.names("driver").count("cuLaunchKernel"), trace.of("kernel")) == (40, [])


@pytest.mark.parametrize("order", [1, -1])
def test_another_interposer_sees_each_launch_once_and_none_of_ours(order):
    preloads = [str(LIBRARY), str(PROGRAMS / "libinterposer.so")][::order]
    traced = succeed([DEMO], LD_PRELOAD=":".join(preloads), **OUTPUT)
    assert traced.stdout == succeed([DEMO]).stdout
    assert traced.stderr.count("interposed") == len(Trace("out.pftrace").of("kernel")) == 40


def test_enabling_while_another_thread_loads_the_driver():
    script = ["load", LIBRARY, "keep-enabling", *RUNTIME, "launch", "stop-callers", "sync"]
    slow = {"LD_AUDIT": PROGRAMS / "libslow_loader.so", "LD_PRELOAD": LIBRARY}
    succeed([HOST, *script], SIM_PRIVATE_ENTRY_POINTS=1, **slow, **OUTPUT)
    assert Trace("out.pftrace").names("kernel") == ["spin"]


def test_the_table_of_hazards_names_tests_that_exist():
    sources = "".join(
        path.read_text()
        for pattern in ("*_test.cpp", "test_*.py")
        for path in (ROOT / "tests").rglob(pattern)
    )
    tests = set(re.findall(r"(?:TEST\w*\(\w+,\s+|def )(\w+)", sources))
    rows = re.findall(r"^\| (\d+) \|.*\|(.*)\|$", (ROOT / "docs/hazards.md").read_text(), re.M)
    assert [int(number) for number, _ in rows] == list(range(1, 25))
    for number, cell in rows:
        named = set(re.findall(r"`(?:\w+\.)?(\w+)`", cell))
        assert named and named <= tests, number
