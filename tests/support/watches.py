"""Drives tracecup watch, and the commands that look into it."""

import os
from contextlib import contextmanager
from pathlib import Path

from support.build import TRACECUP, succeed
from support.tool import annotated, eventually, started

WATCH = [TRACECUP, "watch"]


@contextmanager
def watching(script, *options, **variables):
    """The tool, with the program's `pid`, once the script has reached its `pause`. At the end the
    script goes on, and the tool's `errors` are read."""
    command = [*WATCH, *options, "--", *annotated(f"print-pid {script}")]
    with started(command, variables) as tool:
        tool.program = int(tool.stdout.readline())
        assert tool.stdout.readline() == "paused\n"
        yield tool
        tool.output, tool.errors = tool.communicate(timeout=60)


def files():
    return sorted(path.name for path in Path().glob("*.pftrace"))


def await_file(name):
    """A name is reserved with an empty file."""
    eventually(lambda: os.path.exists(name) and os.path.getsize(name))


def listed(pid):
    """The words of each of its lines in tracecup ps."""
    lines = map(str.split, succeed([TRACECUP, "ps"]).stdout.splitlines())
    return [words for words in lines if words[0] == str(pid)]


def socket_of(pid):
    entries = Path(f"/proc/{pid}/environ").read_text().split("\0")
    return "\0" + dict(entry.split("=", 1) for entry in entries if entry)["TRACECUP_RUN_KEEPER"]


def keeper_of(tool):
    children = Path(f"/proc/{tool.pid}/task/{tool.pid}/children").read_text().split()
    (keeper,) = (each for each in children if "keeper" in Path(f"/proc/{each}/comm").read_text())
    return int(keeper)
