"""Drives the command-line tool."""

import json
import os
import shlex
import sqlite3
import subprocess
import time
from contextlib import closing, contextmanager

from support.build import BUILD, PROGRAMS, ROOT, TRACECUP, inherited_environment, run, succeed

OUT = "out.pftrace"
ANNOTATED = PROGRAMS / "annotated"
# The first is as release 0.1.0 wrote them, and lacks the fields that came later in format 2.
SAMPLES = {
    "release": ROOT / "tests/trace/format_2.trace",
    "current": ROOT / "tests/trace/format_2_current.trace",
    "compressed": ROOT / "tests/trace/format_3.trace",
}
# How the frame before each chunk begins.
FRAME = b"\x0a\x2f\xa2\x02\x10\x82\x47\x7a\x76"
FRAME_SIZE = 49


def annotated(script):
    """The command for a script of the verbs in tests/programs/annotated.cpp."""
    return [ANNOTATED, *(shlex.split(script) if isinstance(script, str) else script)]


def record(script, *options, **variables):
    """Traces the script into OUT, and returns the summary."""
    command = [TRACECUP, "run", "-o", OUT, *options, "--", *annotated(script)]
    return succeed(command, **variables).stderr


@contextmanager
def started(command, variables=None, **options):
    """A command on the simulated driver, with pipes. It is ended if the block raises an error."""
    environment = inherited_environment() | {"LD_LIBRARY_PATH": str(BUILD / "sim")}
    # A tool that is killed leaves its temporary file.
    environment["TMPDIR"] = os.getcwd()
    environment.pop("CUDA_VISIBLE_DEVICES", None)
    environment |= {name: str(value) for name, value in (variables or {}).items()}
    options |= dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([*map(str, command)], env=environment, text=True, **options) as process:
        try:
            yield process
        except BaseException:
            process.terminate()
            raise


@contextmanager
def recording(script, *options, **variables):
    """The tool, once the script has reached its `pause`. A line on its input lets it go on."""
    command = [TRACECUP, "run", "-o", OUT, *options, "--", *annotated(script)]
    with started(command, variables) as tool:
        assert tool.stdout.readline() == "paused\n"
        yield tool


def eventually(condition):
    """Waits until it returns something true, and returns that."""
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


def stats(*traces):
    return json.loads(succeed([TRACECUP, "stats", "--format", "json", *(traces or [OUT])]).stdout)


def counts(rows):
    return {row["name"]: row["count"] for row in rows}


def diagnostics(report):
    """The message for each id in the output of stats."""
    return {each["id"]: each["message"] for each in report["diagnostics"]}


def await_in_file(*texts):
    """Waits until the trace that is being written holds these names."""
    command = [TRACECUP, "export", "-t", "chrome", "-o", "-", OUT]
    eventually(lambda: all(text in run(command).stdout for text in texts))


def grids(trace):
    """The number of blocks of each kernel, by which a script numbers its launches."""
    return [int(kernel.arguments["grid"].split("x")[0]) for kernel in trace.of("kernel")]


def query(database, sql):
    with closing(sqlite3.connect(database)) as connection:
        return connection.execute(sql).fetchall()
