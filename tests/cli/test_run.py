"""tracecup run: the program, its children, the file and the summary."""

import fcntl
import os
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from support.build import DEMO, PROGRAMS, TRACECUP, run, succeed
from support.tool import ANNOTATED, OUT, grids, record, recording
from support.traces import Trace

TRACE = [TRACECUP, "run", "-o", "out.pftrace", "--"]


def test_trace_has_correlated_calls_copies_and_kernels():
    result = succeed([*TRACE, DEMO])
    assert result.stdout == succeed([DEMO]).stdout

    trace = Trace("out.pftrace")
    kernels = sorted(trace.of("kernel"), key=lambda kernel: kernel.arguments["correlation"])
    assert [kernel.name for kernel in kernels] == ["increment", "spin"] * 20
    first = kernels[0]
    assert (first.arguments["grid"], first.arguments["block"]) == ("64x1x1", "256x1x1")
    assert {trace.call_of(kernel).name for kernel in trace.of("kernel")} == {"cuLaunchKernel"}
    transfers = trace.of("memset", "copy")
    assert [(trace.call_of(each).name, each.arguments["bytes"]) for each in transfers] == [
        ("cuMemsetD8_v2", 65536),
        ("cuMemcpyHtoD_v2", 65536),
        *[("cuMemcpyDtoH_v2", 65536)] * 20,
    ]
    assert len({kernel.track for kernel in trace.of("kernel")}) == 2


def test_summary_lists_kernels_copies_and_calls_and_then_diagnostics():
    summary = succeed([*TRACE, DEMO]).stderr
    parts = ["Kernels", "spin", "Copies", "64.00 KiB", "API calls", "Diagnostics", "out.pftrace"]
    positions = [summary.index(part) for part in parts]
    assert positions == sorted(positions)
    (row,) = (line.split() for line in summary.splitlines() if line.endswith(" increment"))
    assert row[3] == "20"
    assert "64x1x1 / 256x1x1" in " ".join(row)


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


def test_a_lock_that_a_stopped_process_holds_stalls_nobody_and_loses_nothing():
    with recording("launch 1 pause launch 2 sync") as tool, open(OUT, "rb") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        tool.communicate("\n", timeout=30)
    assert tool.returncode == 0 and grids(Trace(OUT)) == [1, 2]


def test_a_damaged_trace_keeps_what_is_good():
    result = succeed([*TRACE, "sh", "-c", f"'{DEMO}'; printf '\\n\\177cut' >> out.pftrace"])
    assert "increment" in result.stderr
    assert "it ends in the middle of a packet" in result.stderr


def test_the_summary_says_what_was_traced_and_what_was_not():
    summary = record("push step launch 1 sync pop", "-t", "cuda,nvtx,mpi,openacc", "--sample=cpu")
    calls = len(Trace(OUT).of("driver"))
    assert f"traced: 1 kernel, {calls} API calls, 1 NVTX event, in 1 process" in summary
    assert "note: mpi is not traced" in summary
    assert "openacc is not traced, because tracecup has no such source; -t cuda has" in summary
    assert "note: --sample=cpu samples only the Python stacks" in summary


@pytest.mark.parametrize(("sources", "kernels", "ranges"), [("cuda", [1], []), ("nvtx", [], ["a"])])
def test_only_the_chosen_sources_are_traced(sources, kernels, ranges):
    record("push a launch 1 sync pop", "-t", sources)
    trace = Trace(OUT)
    assert (grids(trace), trace.names("nvtx")) == (kernels, ranges)
    assert bool(trace.of("driver")) == bool(kernels)


def test_nvtx_stays_with_a_tool_that_has_it():
    summary = record("push a launch 1 pop", NVTX_INJECTION64_PATH=PROGRAMS / "libinjection.so")
    assert "NVTX_INJECTION64_PATH names another tool" in summary


def test_a_command_line_written_for_nsys():
    Path(OUT).write_text("old")
    options = f"-w true -t cuda -s none --stats=false -f true -o {OUT}".split()
    result = succeed(
        [TRACECUP, "run", *options, "env", "sh", "-c", 'echo "$@"', "-f", "true", "--"]
    )
    assert result.stdout == "true --\n"
    assert "note" not in result.stderr and Trace(OUT).names("tracecup") == ["trace began"]
    assert "add --force" in run([TRACECUP, "run", "-f", "false", "-o", OUT, "true"]).stderr


def test_patterns_in_the_name():
    script = f"echo $$; exec '{ANNOTATED}' launch 1"
    pattern = "%q{WHERE}/%h-%p-%q{TAG}-%q{MISSING}-100%%-5%.pftrace"
    Path("there").mkdir()
    where = Path("there").absolute()
    result = succeed([TRACECUP, "run", "-o", pattern, "sh", "-c", script], WHERE=where, TAG="a%pb")
    name = f"{socket.gethostname()}-{result.stdout.strip()}-a%pb-unset-100%-5%.pftrace"
    assert os.listdir(where) == [name]
    assert grids(Trace(where / name)) == [1]
    assert f"Trace: {where / name}" in result.stderr and "MISSING is not set" in result.stderr


def test_with_its_pid_in_the_name_each_process_has_a_file():
    script = f"'{ANNOTATED}' launch 1; '{ANNOTATED}' launch 2; '{ANNOTATED}' fork launch 3"
    summary = succeed([TRACECUP, "run", "-o", "%p.pftrace", "sh", "-c", script]).stderr
    assert sorted(grids(Trace(path)) for path in Path().iterdir()) == [[1], [2], [3]]
    assert "traced: 3 kernels" in summary


def test_a_percent_sign_in_the_current_folder_is_no_pattern(monkeypatch):
    Path("%p").mkdir()
    monkeypatch.chdir("%p")
    record("launch 1")
    assert grids(Trace(OUT)) == [1]


def test_it_can_wait_for_processes_that_are_left_behind():
    late = f"while kill -0 $$; do sleep 0.01; done; sleep 0.2; '{ANNOTATED}' launch 1"
    result = run([*TRACE[:-1], "--wait=all", "sh", "-c", f"({late}) >&- 2>&- & exit 4"])
    assert result.returncode == 4 and "traced: 1 kernel" in result.stderr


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
        (["-o", "missing/%p", "true"], 125, "cannot write in"),
        (["-o", "%q{NOT_SET}/out", "true"], 125, "NOT_SET is not set"),
        (["-o", "%qRANK", "true"], 125, "as in %q{RANK}"),
        (["-t", "cuda,nvxt", "true"], 125, 'unknown source "nvxt"'),
        (["--delay=-1", "true"], 125, "--delay takes a number of seconds"),
        (["--duration=nan", "true"], 125, "--duration takes a number of seconds"),
        (["--duration=soon", "true"], 125, "--duration"),
        (["-d", "1", "--kill=999", "true"], 125, "--kill takes"),
        (["-c", "hot", "true"], 125, "cudaProfilerApi"),
        (["-c", "nvtx", "true"], 125, "--nvtx-capture NAME"),
        (["-e", "NAME", "true"], 125, "-e takes NAME=VALUE"),
        (["--command-file=missing", "true"], 125, "cannot read missing"),
        (["-o"], 125, "-o needs a value"),
        (["-c", "cudaProfilerApi", "--capture-range-end=repeat:0", "true"], 125, "repeat:N"),
        (["--", "./missing"], 127, "cannot run ./missing"),
    ],
)
def test_bad_input_gets_a_clear_error(arguments, status, message):
    result = run([TRACECUP, "run", *arguments])
    assert result.returncode == status
    assert message in result.stderr
    assert not list(Path().iterdir())


@pytest.mark.parametrize("command", ["run", "watch"])
@pytest.mark.parametrize(
    ("contents", "status", "output"),
    [(b'echo "$1"; exit 3', 3, "a b\n"), (b"\x7fELF\0\necho ran", 126, "")],
    ids=["script", "binary"],
)
def test_a_file_without_an_interpreter_runs_as_in_a_shell(command, contents, status, output):
    Path("job").write_bytes(contents)
    Path("job").chmod(0o755)

    result = run([TRACECUP, command, "./job", "a b"])

    assert (result.returncode, result.stdout) == (status, output)
