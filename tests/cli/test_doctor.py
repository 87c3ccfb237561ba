"""tracecup doctor."""

import re
from pathlib import Path

import pytest

from support.build import LIBRARY, PROGRAMS, TRACECUP, run, succeed


def doctor(*command, **variables):
    """The exit status, and the outcome and text of each topic's last line."""
    result = run([TRACECUP, "doctor", *command], **variables)
    lines = result.stdout.splitlines()
    return result.returncode, {line[9:19].strip(): (line[:9].strip(), line[19:]) for line in lines}


def readings(timer):
    return [float(each) for each in re.search(r"reads (\S+) us .* and (\S+) us", timer).groups()]


def test_a_healthy_machine():
    # Other programs can starve the poller, and then it warns.
    for _ in range(10):
        status, checks = doctor()
        if checks["timer"][0] == "ok":
            break
    assert status == 0 and not list(Path().iterdir())
    assert checks["libcupti"][1].startswith(f"{LIBRARY}, because")
    assert "sim/libcuda.so.1 is for CUDA" in checks["driver"][1]
    assert "simulated" in checks["GPU 1"][1]
    assert checks["patching"] == ("ok", "all 50 launches of a test program were seen")
    assert readings(checks["timer"][1]) == pytest.approx([100, 100], rel=0.3)


@pytest.mark.gpu
def test_a_real_gpu():
    status, checks = doctor(PROGRAMS / "saxpy_static", simulated=False)
    print(*checks.items(), sep="\n")
    assert status == 0
    assert [checks[topic][0] for topic in ("driver", "patching", "timer")] == ["ok"] * 3
    assert readings(checks["timer"][1]) == pytest.approx([101, 101], abs=2)


def test_blocking_launches_are_timed_too():
    status, checks = doctor(CUDA_LAUNCH_BLOCKING=1)
    assert status == 0
    assert readings(checks["timer"][1]) == pytest.approx([100, 100], rel=0.3)


def test_no_device():
    status, checks = doctor(CUDA_VISIBLE_DEVICES="")
    assert (status, checks["driver"][0]) == (1, "FAILED")
    assert "CUDA_ERROR_NO_DEVICE" in checks["driver"][1]
    assert "CUDA_VISIBLE_DEVICES" in checks["tracing"][1]


def test_a_driver_that_cannot_be_loaded():
    Path("libcuda.so.1").touch()
    status, checks = doctor(LD_LIBRARY_PATH=Path.cwd())
    assert (status, checks["driver"][0]) == (1, "FAILED")
    assert "install NVIDIA's driver" in checks["driver"][1]


@pytest.mark.parametrize(
    ("version", "outcome", "ending"),
    [
        (
            12020,
            "FAILED",
            "12.2, which is too old to trace GPU work; install one for 12.4 or later",
        ),
        (
            12030,
            "warning",
            "12.3, which should work but is not supported; install one for 12.4 or later",
        ),
        (12040, "ok", "is for CUDA 12.4"),
    ],
)
def test_an_old_driver_gets_one_line(version, outcome, ending):
    Path("driver.c").write_text(
        f"int cuDriverGetVersion(int* version) {{ *version = {version}; return 0; }}"
        "int cuInit(unsigned flags) { return 0; }"
        "int cuDeviceGetCount(int* count) { *count = 0; return 0; }"
    )
    succeed(["cc", "-shared", "driver.c", "-o", "libcuda.so.1", "-Wl,-soname,libcuda.so.1"])
    lines = run([TRACECUP, "doctor"], LD_LIBRARY_PATH=Path.cwd()).stdout.splitlines()
    (line,) = [each for each in lines if "CUDA 12" in each and "libcupti" not in each]
    assert line.split()[:2] == [outcome, "driver"] and line.endswith(ending)


def test_code_that_cannot_be_patched():
    result = run([PROGRAMS / "host", "forbid-writable-code", "exec", TRACECUP, "doctor"])
    assert result.returncode == 1
    assert "FAILED   patching  0 of 50 launches were seen" in result.stdout
    assert "code pages cannot be made writable" in result.stdout


def test_which_runtime_a_program_has():
    assert doctor(PROGRAMS / "saxpy_shared")[1]["runtime"][1].startswith("libcudart.so.1")
    outcome, text = doctor(PROGRAMS / "saxpy_static")[1]["runtime"]
    assert outcome == "ok" and "holds a static CUDA" in text
    succeed(["strip", "-o", "stripped", PROGRAMS / "saxpy_static"])
    outcome, text = doctor("./stripped")[1]["runtime"]
    assert outcome == "warning" and "is stripped" in text
    assert doctor("--", "sh", "-c", "touch ran")[1]["runtime"][1].startswith("none is linked")
    assert not Path("ran").exists()


def test_which_libcupti_a_program_would_have_got():
    assert (
        "takes the place of the program's libcupti.so"
        in doctor(PROGRAMS / "api_tests")[1]["libcupti"][1]
    )


def test_programs_that_cannot_be_traced():
    def failure(program):
        status, checks = doctor(program)
        assert (status, checks["program"][0]) == (1, "FAILED")
        return checks["program"][1]

    assert "is not an executable file" in failure("./missing")
    Path("main.c").write_text("int main(void) { return 0; }")
    succeed(["cc", "-static", "main.c", "-o", "static"])
    assert "statically linked" in failure("./static")
    succeed(["cc", "-shared", "main.c", "-o", "libgone.so"])
    succeed(["cc", "main.c", "-L.", "-Wl,--no-as-needed", "-lgone", "-o", "needy"])
    assert "cannot start: libgone.so => not found" in failure("./needy")
