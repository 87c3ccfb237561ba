"""Native frames are stored as addresses, and named once the program has ended."""

import shutil
import sys
from pathlib import Path

from support.build import BUILD, LIBRARY, PROGRAMS, ROOT, TRACECUP, native_only, succeed
from support.tool import OUT, diagnostics, query, record, stats
from support.traces import Trace

SOURCE = ROOT / "tests/programs/native_sites.cpp"
LAUNCHES = 39


def copy_of_program():
    return shutil.copy(PROGRAMS / "native_sites", Path("app").absolute())


def record_without_the_tool():
    succeed([copy_of_program()], LD_PRELOAD=LIBRARY, TRACECUP_OUTPUT=OUT)


def test_each_launch_leads_to_its_line_and_its_callers():
    summary = succeed([TRACECUP, "run", "-o", OUT, copy_of_program()]).stderr
    # The trace no longer needs it.
    Path("app").unlink()

    kernels = Trace(OUT).of("kernel")
    line = int(kernels[0].arguments["grid"].split("x")[0])
    code = SOURCE.read_text().split("\n")[line - 1].strip()
    (site,) = {each.arguments["site"] for each in kernels}
    assert site.startswith(f"{SOURCE}:{line} in ") and site.endswith(f": {code}")
    assert f"native_sites.cpp:{line} in " in summary
    # A busy machine can starve the poller.
    assert diagnostics(stats()).keys() <= {"estimated-times"}

    succeed([TRACECUP, "export", "-o", "out.sqlite", OUT])
    sql = """SELECT gridY, line FROM CUPTI_ACTIVITY_KIND_KERNEL
             JOIN CUDA_CALLCHAINS c ON callchainId = c.id JOIN StringIds s ON s.id = symbol
             WHERE s.value LIKE '%step(%'"""
    rows = query("out.sqlite", sql)
    assert len(rows) == LAUNCHES and all(told == found for told, found in rows)


def test_a_trace_that_was_written_without_the_tool_is_named_as_it_is_read():
    record_without_the_tool()
    assert "app+0x" in Trace(OUT).of("kernel")[0].arguments["site"]
    (row,) = stats()["sites"]
    assert row["name"].startswith(f"{SOURCE}:") and row["count"] == LAUNCHES


def test_a_program_that_has_changed_is_not_named_by_guess():
    record_without_the_tool()
    shutil.copy(PROGRAMS / "annotated", "app")
    report = stats()
    assert all("app+0x" in row["name"] and " in " not in row["name"] for row in report["sites"])
    assert "app have no names" in diagnostics(report)["frames-unnamed"]


@native_only
def test_without_debug_information_the_site_is_a_function():
    succeed(["strip", "--strip-debug", copy_of_program()])
    succeed([TRACECUP, "run", "-o", OUT, "./app"])
    functions = {row["name"].partition("::")[2].partition("(")[0] for row in stats()["sites"]}
    assert functions == {"step", "padded"}


def test_stacks_can_be_turned_off():
    succeed([TRACECUP, "run", "-o", OUT, "--python-backtrace=none", copy_of_program()])
    assert len(Trace(OUT).of("kernel")) == LAUNCHES and not Trace(OUT).of("frame")


def test_work_that_outlasts_its_capture_has_its_site():
    script = "profiler-start nanoseconds 100000000 launch 1 profiler-stop launch 2 sync"
    record(script, "-c", "cudaProfilerApi")
    (kernel,) = Trace(OUT).of("kernel")
    assert "launch" in kernel.arguments["site"]


@native_only
def test_clangs_lines_are_found_in_a_library_that_was_loaded_from_another_folder():
    Path("work.c").write_text(
        "int cuInit(int), cuMemFree_v2(long);\nvoid f(void) {\ncuInit(0), cuMemFree_v2(0);\n}"
    )
    compiler = shutil.which("clang-14") or "clang"
    succeed(
        [compiler, "-g", "-shared", "-fPIC", "work.c", "-o", "work.so", BUILD / "sim/libcuda.so.1"]
    )
    program = "import ctypes, os; work = ctypes.CDLL('./work.so'); os.chdir('/'); work.f()"
    succeed([TRACECUP, "run", "-o", OUT, "--cudabacktrace=all", sys.executable, "-c", program])
    (row,) = stats()["api-sites"]
    assert row["name"] == f"{Path('work.c').absolute()}:3 in f: cuInit(0), cuMemFree_v2(0);"
