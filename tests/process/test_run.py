"""The command-line tool."""

import signal
import subprocess
from pathlib import Path

import pytest

from support.build import DEMO, PROGRAMS, ROOT, TRACECUP, run, succeed
from support.traces import Trace

TRACE = [TRACECUP, "run", "-o", "out.pftrace", "--"]


def test_trace_has_correlated_calls_copies_and_kernels():
    result = succeed([*TRACE, DEMO])
    assert result.stdout == succeed([DEMO]).stdout

    trace = Trace("out.pftrace")
    assert trace.names("kernel") == ["increment", "spin"] * 20
    first = trace.of("kernel")[0]
    assert (first.arguments["grid"], first.arguments["block"]) == ("64x1x1", "256x1x1")
    assert {trace.call_of(kernel).name for kernel in trace.of("kernel")} == {"cuLaunchKernel"}
    transfers = trace.of("memset", "copy")
    assert [(trace.call_of(each).name, each.arguments["bytes"]) for each in transfers] == [
        ("cuMemsetD8_v2", 65536),
        ("cuMemcpyHtoD_v2", 65536),
        ("cuMemcpyDtoH_v2", 65536),
    ]
    assert len({kernel.track for kernel in trace.of("kernel")}) == 2


def test_summary_lists_kernels_copies_and_calls_and_then_diagnostics():
    summary = succeed([*TRACE, DEMO]).stderr
    parts = ["Kernels", "spin", "Copies", "64.00 KiB", "API calls", "Diagnostics", "out.pftrace"]
    positions = [summary.index(part) for part in parts]
    assert positions == sorted(positions)
    (row,) = (line.split() for line in summary.splitlines() if line.endswith(" increment"))
    assert row[3] == "20"
    assert row[6:9] == ["64x1x1", "/", "256x1x1"]


def test_child_processes_share_the_trace():
    succeed([*TRACE, "sh", "-c", f"cd /; '{DEMO}' & '{DEMO}'; wait"])
    assert len(Trace("out.pftrace").of("kernel")) == 80


def test_arguments_and_status_pass_through():
    result = run([*TRACE, "sh", "-c", 'echo "$@"; exit 7', "sh", "-o", "--", "a b"])
    assert (result.returncode, result.stdout) == (7, "-o -- a b\n")
    assert "no CUDA call was seen" in result.stderr


def test_a_signal_reaches_the_program():
    script = "trap 'exit 3' TERM; echo ready; while :; do sleep 0.05; done"
    with subprocess.Popen([*TRACE, "sh", "-c", script], stdout=subprocess.PIPE) as tool:
        tool.stdout.readline()
        tool.send_signal(signal.SIGTERM)
        assert tool.wait(timeout=30) == 3


def test_a_killed_program_is_reported():
    runtime = PROGRAMS / "libcudart_fake.so"
    result = run([*TRACE, PROGRAMS / "host", "runtime", runtime, "launch", "kill"])
    assert result.returncode == 128 + signal.SIGKILL
    assert "a process was killed" in result.stderr


def test_a_damaged_trace_keeps_what_is_good():
    result = succeed([*TRACE, "sh", "-c", f"'{DEMO}'; printf '\\n\\177cut' >> out.pftrace"])
    assert "increment" in result.stderr
    assert "it ends in the middle of a packet" in result.stderr


def test_a_trace_of_format_1_is_still_read():
    sample = ROOT / "tests/process/format_1.trace"
    summary = succeed([*TRACE, "cp", sample, "out.pftrace"]).stderr
    assert "64x1x1 / 256x1x1  increment" in summary
    assert "error" not in summary


def test_files_are_replaced_only_on_request():
    Path("out.pftrace").write_text("precious")
    assert "add --force" in run([*TRACE, "true"]).stderr
    assert Path("out.pftrace").read_text() == "precious"
    succeed([TRACECUP, "run", "--force", "-o", "out.pftrace", "--", DEMO])
    assert Trace("out.pftrace").of("kernel")

    for _ in range(2):
        succeed([TRACECUP, "run", "--", "true"])
    assert sorted(path.name for path in Path().glob("true*")) == [
        "true.1.pftrace",
        "true.2.pftrace",
    ]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--"], 125, "no program was given"),
        (["--bogus", "--", "true"], 125, "unexpected --bogus"),
        (["-o", "missing/out", "--", "true"], 125, "No such file or directory"),
        (["-o", ".", "--", "true"], 125, "not a regular file"),
        (["--", "./missing"], 127, "cannot run ./missing"),
    ],
)
def test_bad_input_gets_a_clear_error(arguments, status, message):
    result = run([TRACECUP, "run", *arguments])
    assert result.returncode == status
    assert message in result.stderr
    assert not list(Path().iterdir())
