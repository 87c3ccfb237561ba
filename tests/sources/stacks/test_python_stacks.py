"""The stacks in a trace are those that Python itself reports, on each version."""

import json
from pathlib import Path

import pytest

from support.build import PROGRAMS, ROOT, TRACECUP, native_only, succeed
from support.python_calls import CALLS
from support.tool import OUT, diagnostics, query, stats
from support.traces import Trace

pytestmark = native_only

SCRIPT = Path(__file__).with_name("calls.py")
VERSIONS = ["3.10", "3.11", "3.12", "3.13", "3.14"]
QUIET_GRID = 65535


def python(version):
    return ROOT / "build/pythons" / version / "bin/python"


def trace(version, scenario, *arguments, options=()):
    """Returns the stack that Python reported for each grid."""
    command = [TRACECUP, "run", "-f", "-o", OUT, *options, python(version), "-B", SCRIPT]
    lines = succeed([*command, scenario, *arguments]).stdout.splitlines()
    return dict(map(json.loads, lines))


def traced_stacks():
    succeed([TRACECUP, "export", "-f", "-o", "out.sqlite", OUT])
    sql = f"""SELECT gridX, f.value, m.value, line FROM CUPTI_ACTIVITY_KIND_KERNEL
              JOIN CUDA_CALLCHAINS c ON callchainId = c.id
              JOIN StringIds f ON f.id = symbol JOIN StringIds m ON m.id = module
              WHERE gridX != {QUIET_GRID} ORDER BY stackDepth"""
    stacks = {}
    for grid, *frame in query("out.sqlite", sql):
        stacks.setdefault(grid, []).append(frame)
    return stacks


def line_of(code):
    (number,) = (n for n, line in enumerate(SCRIPT.read_text().split("\n"), 1) if code in line)
    return f"{SCRIPT}:{number}"


@pytest.mark.parametrize(
    "scenario", ["plain", "generators", "reused_code", "threads", "forks", "busy_forks", "shutdown"]
)
@pytest.mark.parametrize("version", VERSIONS)
def test_each_launch_has_its_whole_stack(version, scenario):
    told = trace(version, scenario, options=["--python-sampling-frequency=2000"])
    assert told and traced_stacks() == told


@pytest.mark.parametrize("version", VERSIONS)
def test_subinterpreters_come_and_go(version):
    told = trace(version, "subinterpreters", options=["--python-sampling-frequency=2000"])
    assert len(told) == 6 and traced_stacks() == told
    assert len(Trace(OUT).of("kernel")) == 12


@pytest.mark.parametrize("version", VERSIONS)
def test_the_samples_show_what_kept_the_gpu_idle(version):
    trace(version, "loader")
    first = stats()["idle"][0]
    assert first["name"].startswith(f"{line_of('time.sleep(0.03)')} in ")
    assert first["name"].endswith("load: time.sleep(0.03)")
    assert first["percent"] > 80 and 0.15e9 < first["total_ns"] < 0.6e9


def test_sampling_can_be_turned_off():
    trace("3.12", "loader", options=["-s", "none"])
    assert not Trace(OUT).of("sample") and stats()["sites"]


@pytest.mark.parametrize("options", [[], ["-c", "cudaProfilerApi"]])
def test_a_node_has_the_stack_of_its_capture(options):
    told = trace("3.12", "captured", options=options)
    assert len(told) == 4 and traced_stacks() == told


def test_work_of_the_backward_thread_leads_to_its_caller():
    told = trace("3.12", "backward", PROGRAMS / "libtorch_cpu.so")
    assert len(told) == 4 and traced_stacks() == told


def test_the_site_is_the_innermost_frame_outside_packages():
    package = Path("site-packages/torch")
    package.mkdir(parents=True)
    (package / "calls.py").write_text(CALLS)
    Path("né\x1b.py").write_text(
        "import calls\ncalls.start()\ndef step():\n    calls.launch_quietly()  # é\nstep()\n"
    )
    command = [TRACECUP, "run", "-o", OUT, python("3.12"), "-B", "né\x1b.py"]
    summary = succeed(command, PYTHONPATH=package.absolute()).stderr

    site = ".py:4 in step: calls.launch_quietly()  # é"
    (kernel,) = Trace(OUT).of("kernel")
    assert kernel.arguments["site"] == f"{Path('né').absolute()}\x1b{site}"
    assert site in summary and "\x1b" not in summary
    (row,) = stats_of_report("stacks")
    assert [each.split()[-1] for each in row["name"].split(" > ")] == [
        "<module>",
        "step",
        "launch_quietly",
    ]


def stats_of_report(name):
    return json.loads(succeed([TRACECUP, "stats", "--format=json", "-r", name, OUT]).stdout)[name]


def test_native_frames_lie_under_pythons_on_request():
    told = trace("3.12", "plain", options=["--cudabacktrace=all"])
    for grid, stack in traced_stacks().items():
        native = stack[: -len(told[grid])]
        assert stack[-len(told[grid]) :] == told[grid]
        assert any("ffi" in module for _, module, _ in native)


def test_copies_allocations_and_waits_have_their_sites():
    trace("3.12", "memory")
    report = stats()

    def rows(table, code):
        return [
            (row["shape"], row["count"], row["bytes"])
            for row in report[table]
            if row["name"].startswith(line_of(code) + " ")
        ]

    assert rows("sites", "cuMemcpyHtoD_v2") == [("HtoD (pageable to device)", 3, 3 * 4096)]
    assert rows("memory", "byref(second)") == [("", 3, 3 * 4096)]
    assert rows("memory", "byref(first)") == [("", 1, 1 << 20)]
    assert rows("api-sites", "cuMemFree_v2") == [("cuMemFree_v2", 3, 0)]
    assert any(row["shape"] == "cuCtxSynchronize" for row in report["api-sites"])

    in_use = [each.arguments["value"] for each in Trace(OUT).of("counter") if "in use" in each.name]
    assert in_use == [1 << 20, *[(1 << 20) + 4096, 1 << 20] * 3]
    counters = {each["name"]: each["max"] for each in report["counters"]}
    assert counters["memory in use (B)"] == (1 << 20) + 4096
    assert (counters["SM clock (MHz)"], counters["power (mW)"]) == (1980, 120_000)
    assert counters["throttled"] == 1
    assert {each["gpu"] for each in report["counters"]} == {"GPU 0"}

    succeed([TRACECUP, "export", "-o", "out.sqlite", OUT])
    sql = (
        "SELECT memoryOperationType, sum(bytes) FROM CUDA_GPU_MEMORY_USAGE_EVENTS WHERE memKind = 2"
    )
    assert query("out.sqlite", f"{sql} GROUP BY 1") == [(0, (1 << 20) + 3 * 4096), (1, 3 * 4096)]
    sql = "SELECT value FROM GPU_METRICS JOIN TARGET_INFO_GPU_METRICS USING (typeId, metricId)"
    assert query("out.sqlite", f"{sql} WHERE metricName = 'power (mW)'") == [(120_000,)]


@pytest.mark.parametrize("version", ["3.9", "3.14t"])
def test_another_python_gets_a_note_and_native_stacks(version):
    trace(version, "generators")
    assert version.rstrip("t") in diagnostics(stats())["unknown-python"]
    assert {each.arguments["frame"] for each in Trace(OUT).of("frame")} == {"native"}
