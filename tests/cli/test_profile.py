"""tracecup profile, which takes the command lines of nsys profile."""

import os
import re
import shlex
import signal
from pathlib import Path

import pytest

from support.build import TRACECUP, native_only, run, succeed
from support.nsys import find_nsys
from support.tool import ANNOTATED, OUT, annotated, grids, query, record
from support.traces import Trace

PROFILE = [TRACECUP, "profile"]
CAPTURE = "launch 1 profiler-start launch 2 profiler-stop"


def profile(options, script="launch 1 sync", **variables):
    return run([*PROFILE, *shlex.split(options), *annotated(script)], **variables)


def printed_variables(options):
    lines = succeed([*PROFILE, *shlex.split(options), "env"]).stdout.splitlines()
    return dict(line.split("=", 1) for line in lines if "=" in line)


def test_a_command_for_cudnn_runs_and_asks_the_libraries_for_their_ranges():
    options = "-t cuda,nvtx,osrt,cudnn,cublas -x true -o cudnn_test --cuda-event-trace=false"

    result = profile(options)

    assert result.returncode == 0 and grids(Trace("cudnn_test.pftrace")) == [1]
    assert re.findall(r"note: (\S+)", result.stderr) == ["no", "no"]
    assert "no cuDNN call was traced" in result.stderr
    variables = printed_variables(f"{options} -f true")
    assert {variables[f"{each}_NVTX_LEVEL"] for each in ("CUDNN", "CUBLAS", "CUBLASLT")} == {"1"}
    assert "CUSPARSE_NVTX_LEVEL" not in variables


def test_a_library_alone_turns_nvtx_on():
    variables = printed_variables("-t cusparse-verbose")

    assert variables["CUSPARSE_NVTX_LEVEL"] == "2" and "NVTX_INJECTION64_PATH" in variables


@native_only
def test_every_option_in_the_help_of_nsys_is_known():
    text = succeed([find_nsys(), "profile", "--help"], simulated=False).stdout
    options = re.findall(r"^\t(?:\(\w+\) )?(?:-(\w), )?--([a-z-]*[a-z])(?![a-z-])", text, re.M)
    assert len(options) > 70

    for letter, name in options:
        for spelling in [f"--{name}=1", *([f"-{letter}1"] if letter else [])]:
            assert "unexpected" not in run([*PROFILE, spelling, "--", "./missing"]).stderr


@pytest.mark.parametrize(
    "option",
    [
        "--backtrace=fp",
        "--backtrace fp",
        "-b fp",
        "-bfp",
        "-b none --backtrace=fp",
        "--storage-metrics",
        "--gpu-metrics-devices=all",
        "--osrt-backtrace-d 5",
        "-c hotkey",
        "--export hdf",
        "-p step",
    ],
)
@pytest.mark.parametrize("command", ["profile", "run"])
def test_an_option_without_effect_gets_one_note_and_the_program_runs(command, option):
    summary = succeed([TRACECUP, command, *option.split(), *annotated("launch 1 sync")]).stderr

    assert summary.count("has no effect") == 1 and "traced: 1 kernel" in summary


def test_all_unknown_options_are_named_in_one_error():
    result = profile("--bogus 3 -t cuda -Z --cuda=1 --other=x")

    assert result.returncode == 125 and os.listdir() == []
    assert "unexpected --bogus, -Z, --cuda=1, --other=x;" in result.stderr


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ("", ["report1.pftrace", "report2.pftrace"]),
        ("-o ./", ["report1.pftrace", "report2.pftrace"]),
        ("-o a.b -f true", ["a.b.pftrace"]),
        ("--output=a.nsys-rep --force-overwrite true", ["a.pftrace"]),
        ("-o a%%n_%n", ["a%n_1.pftrace", "a%n_2.pftrace"]),
        ("-o a_%q{RANK}_%n", ["a_1_1.pftrace", "a_1_2.pftrace"]),
        ("-o a -ftrue --export=sqlite", ["a.pftrace", "a.sqlite"]),
        ("-o a.b -f true --stats true", ["a.b.pftrace", "a.b.sqlite"]),
    ],
)
def test_files_are_named_as_nsys_names_them(options, names):
    for _ in range(2):
        assert profile(options, RANK=1, WORLD_SIZE=2).returncode == 0

    assert sorted(os.listdir()) == names
    for name in names:
        if name.endswith("sqlite"):
            assert query(name, "SELECT gridX FROM CUPTI_ACTIVITY_KIND_KERNEL") == [(1,)]
        else:
            assert grids(Trace(name)) == [1]


def test_variables_are_set_for_the_program_and_a_value_may_be_a_list():
    variables = printed_variables("-e A=0,1,B=x=y --env-var C= -e LD_PRELOAD=libm.so.6")

    assert [variables[name] for name in "ABC"] == ["0,1", "x=y", ""]
    assert re.fullmatch(r".*libcupti[^:]*:libm\.so\.6", variables["LD_PRELOAD"])


@pytest.mark.parametrize(
    "text",
    [
        '-o "first name"\r\n-t nvtx\r\n',
        "\ufeff# It's mine\n--output='first name' \\\r\n\t--trace=nvtx",
    ],
)
def test_the_command_line_overrides_a_command_file(text):
    Path("options").write_text(text, newline="")

    profile("-t cuda --command-file options")

    assert grids(Trace("first name.pftrace")) == [1]


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ("-c cudaProfilerApi", 128 + signal.SIGTERM),
        ("-c cudaProfilerApi --kill sigkill", 128 + signal.SIGKILL),
        ("-c cudaProfilerApi --capture-range-end=repeat-shutdown:1", 128 + signal.SIGTERM),
    ],
)
def test_the_program_is_ended_after_its_capture(options, status):
    result = profile(f"-o a {options}", f"{CAPTURE} sleep 50000")

    assert result.returncode == status and grids(Trace("a.pftrace")) == [2]
    assert "was killed" not in result.stderr


@pytest.mark.parametrize("option", ["--kill none", "--capture-range-end stop"])
def test_it_can_run_on_instead(option):
    assert profile(f"-c cudaProfilerApi {option}", f"{CAPTURE} sleep 400").returncode == 0


@pytest.mark.parametrize(
    ("wrapper", "status"), [("{}; true", 143), ("{} &", 0), ("trap : TERM; {}; true", 0)]
)
def test_a_duration_ends_the_programs_descendants_too(wrapper, status):
    script = wrapper.format(f"'{ANNOTATED}' launch 1 sync sleep 100000")

    assert run([*PROFILE, "-d", "0.1", "sh", "-c", script]).returncode == status


def test_a_shutdown_waits_for_the_captures_that_are_open():
    slow = "profiler-start launch 3 sleep 1500 launch 4 profiler-stop"
    ranks = " & ".join(f"'{ANNOTATED}' {each} sleep 100000" for each in (slow, CAPTURE))

    run([*PROFILE, "-c", "cudaProfilerApi", "-o", "a", "sh", "-c", ranks])

    assert sorted(grids(Trace("a.pftrace"))) == [2, 3, 4]


@pytest.mark.parametrize("pattern", ["%q{RANK}", "%r", "%p"])
def test_a_number_is_taken_by_the_file_of_any_process(pattern):
    for _ in range(2):
        succeed(
            [*PROFILE, "-fo", f"[%n]{pattern}", "env", "RANK=1", "WORLD_SIZE=2", *annotated("init")]
        )

    assert sorted(name[:3] for name in os.listdir()) == ["[1]", "[2]"]


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ("-o a".encode("utf-16"), "not text in UTF-8"),
        (b"-o 'a", "not closed"),
        (b"--command-file options", "cannot name another"),
        (None, "Is a directory"),
    ],
)
def test_a_bad_command_file_gets_a_clear_error(contents, message):
    Path("options").write_bytes(contents) if contents else Path("options").mkdir()

    assert message in profile("--command-file options").stderr


@pytest.mark.parametrize(
    ("option", "names"),
    [
        ("--nvtx-domain-include=default,x\\,y", ["a", "c"]),
        ("--nvtx-domain-include=\\default", ["b"]),
        ("--nvtx-domain-exclude=default", ["b", "c"]),
    ],
)
def test_nvtx_domains_can_be_chosen(option, names):
    record("push a pop domain default start b end domain x,y mark c", option)

    assert sorted(Trace(OUT).names("nvtx")) == names
