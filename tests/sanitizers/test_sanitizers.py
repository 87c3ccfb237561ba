"""Runs the tests that use the library as a client does on a library built with sanitizers.

Only the library is built again. A test fails here by a report, a crash or a hang: its own
assertions are judged in the plain run, since some are about times that a sanitizer distorts.
"""

import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support.build import BUILD, LIBRARY, PROGRAMS, SONAME, run, succeed
from support.variants import build_variant

# The option, the run-time library, and the functions that show the checks to be compiled in.
SANITIZERS = {
    "address": ("address,undefined", "libasan.so", ["__asan_report_load8", "__ubsan_handle_"]),
    "thread": ("thread", "libtsan.so", ["__tsan_write8"]),
}
LEFT_OUT = [
    # These measure memory, or are long and repeat what others do.
    "*EveryValidCallbackId*",
    "Limits.RecordsThatWait*",
    "*TenThousand*",
    "Limits.UnfinishedOperations",
    "Limits.TheRoomForNames",
    "Limits.Nested*",
    "Checkpoint.CoversEachKind*",
    "Cost.OnOneCore*",
    # A sanitizer's own locks do not survive a fork while other threads run.
    "Lifetime.*Forked*",
    "*ForkedDuringAFlush*",
]
LEFT_TO_ADDRESS = [
    # Their program has one thread, and each of their many runs would pay for the sanitizer's start.
    "*Fault*LeaveTheProgramAlone*",
    # These repeat one pattern of threads very often, which shows no more races than doing it once.
    "Limits.OperationsWhoseRecordsWereDropped*",
    "*TurnsBeyondTheLog*",
    "*ASoak*",
]
# State that lasts as long as the process is never freed, on purpose.
OPTIONS = (
    "detect_leaks=0 die_after_fork=0 report_thread_leaks=0 atexit_sleep_ms=0 print_stacktrace=1"
)


def commands_of(program, left_out):
    path = PROGRAMS / program
    if program == "conformance":
        names = succeed([path], LD_PRELOAD=LIBRARY).stdout.split()
        return [[path, "tracecup", name] for name in names]
    listing = succeed([path, "--gtest_list_tests", f"--gtest_filter=-{':'.join(left_out)}"]).stdout
    return [
        [path, f"--gtest_filter={suite}{name}"]
        for suite, names in re.findall(r"^(\S+\.).*\n((?:  .*\n)+)", listing, re.M)
        for name in re.findall(r"^  (\S+)", names, re.M)
    ]


@pytest.fixture(scope="module", params=SANITIZERS)
def sanitized(request):
    """The variables that make a program use that build."""
    option, runtime, checks = SANITIZERS[request.param]
    folder = build_variant(
        request.param,
        ".",
        ["cupti", "checkpoint"],
        CMAKE_BUILD_TYPE="Sanitized",
        CMAKE_CXX_FLAGS=f"-g1 -fsanitize={option} -D_GLIBCXX_ASSERTIONS",
        TRACECUP_BUILD_TESTS="OFF",
        TRACECUP_UNITY="ON",
    )
    library = folder / "lib" / SONAME
    imports = succeed(["nm", "-D", "--undefined-only", library]).stdout
    assert all(check in imports for check in checks)
    runtime = succeed(["c++", f"-print-file-name={runtime}"]).stdout.strip()
    return {
        "LD_PRELOAD": f"{runtime}:{library}",
        "LD_LIBRARY_PATH": f"{library.parent}:{BUILD / 'sim'}",
        "FAULTS_PER_FUNCTION": 0,
        "PATIENCE_MS": 50,
        "RANDOM_PROGRAMS": 20,
        "RC_PARAMS": "seed=2 max_success=5 max_size=70 noshrink=1",
    }


@pytest.mark.parametrize(
    "program", ["api_tests", "clients_tests", "hazards_tests", "timing_tests", "conformance"]
)
def test_no_sanitizer_reports_anything(sanitized, program):
    def problem_with(numbered):
        index, command = numbered
        log = f"{OPTIONS} log_path={Path.cwd()}/report{index}"
        options = {f"{name}_OPTIONS": log for name in ("ASAN", "UBSAN", "TSAN")}
        try:
            result = run(command, timeout=180, **sanitized, **options)
        except subprocess.TimeoutExpired:
            return f"{command[-1]} hangs"
        reports = "".join(path.read_text() for path in Path().glob(f"report{index}.*"))
        finished = result.returncode == 0 or "1 FAILED TEST" in result.stdout
        if reports or not finished or "runtime error:" in result.stderr:
            return f"{command[-1]}: status {result.returncode}\n{reports}{result.stderr}"[:5000]
        return None

    finds_races = "libtsan" in sanitized["LD_PRELOAD"]
    commands = commands_of(program, LEFT_OUT + LEFT_TO_ADDRESS * finds_races)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        problems = [*filter(None, pool.map(problem_with, enumerate(commands)))]
    assert commands
    if problems:
        pytest.fail("\n\n".join(problems), pytrace=False)
