"""The hazards that need a process which is put together in some way."""

import re
from pathlib import Path

import pytest

from support.build import BUILD, DEMO, LIBRARY, PROGRAMS, ROOT, succeed
from support.traces import Trace

HOST = PROGRAMS / "host"
RUNTIME = ["runtime", PROGRAMS / "libcudart_fake.so"]
OUTPUT = {"TRACECUP_OUTPUT": "out.pftrace"}


def driver_without(*functions):
    driver = (BUILD / "sim/libcuda.so.1").read_bytes()
    for name in functions:
        driver = driver.replace(b"\0" + name + b"\0", b"\0xx" + name[2:] + b"\0")
    Path("libcuda.so.1").write_bytes(driver)
    return {"LD_LIBRARY_PATH": Path.cwd()}


def trace_on_a_driver_without(*functions):
    traced = succeed([DEMO], **driver_without(*functions), LD_PRELOAD=LIBRARY, **OUTPUT)
    assert traced.stdout == succeed([DEMO]).stdout
    return traced


def test_the_oldest_supported_driver_gives_times():
    trace_on_a_driver_without(b"cuEventElapsedTime_v2", b"cuKernelGetLibrary")
    assert [kernel.end is not None for kernel in Trace("out.pftrace").of("kernel")] == [True] * 40


def test_a_driver_that_hides_lazy_modules_is_named_as_the_cause():
    scenario = [PROGRAMS / "conformance", "tracecup", "modules"]
    old = succeed(scenario, **driver_without(b"cuKernelGetLibrary"), LD_PRELOAD=LIBRARY)
    new = succeed(scenario, LD_PRELOAD=LIBRARY)
    assert old.stdout != new.stdout
    assert ["older than CUDA 12.5" in each.stderr for each in (old, new)] == [True, False]


def test_an_old_driver_costs_only_the_gpu_records():
    traced = trace_on_a_driver_without(
        b"cuCtxGetId", b"cuStreamGetId", b"cuFuncGetName", b"cuKernelGetName"
    )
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
    page = (ROOT / "docs/internals/hazards.md").read_text()
    rows = re.findall(r"^\| (\d+) \|.*\|(.*)\|$", page, re.M)
    assert [int(number) for number, _ in rows] == list(range(1, 29))
    for number, cell in rows:
        named = set(re.findall(r"`(?:\w+\.)?(\w+)`", cell))
        assert named and named <= tests, number
