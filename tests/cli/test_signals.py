"""A program under the tool gets the signals that it would get alone."""

import os
import pty
import signal
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from support.build import TRACECUP
from support.tool import OUT, started

pytestmark = pytest.mark.parametrize("command", ["run", "watch"])

# Prints each signal at once, so that two are not taken for one.
LISTENER = """
import signal
signals = {signal.SIGINT, signal.SIGTERM, signal.SIGUSR1}
signal.pthread_sigmask(signal.SIG_BLOCK, signals)
print("ready", flush=True)
while (number := signal.sigwait(signals)) != signal.SIGUSR1:
    print(int(number), flush=True)
"""


@contextmanager
def listening(command, variables=None, **options):
    """The tool, once the listener under it is ready."""
    tool_line = [TRACECUP, command, "-o", OUT, sys.executable, "-c", LISTENER]
    with started(tool_line, variables, **options) as tool:
        assert tool.stdout.readline() == "ready\n"
        yield tool


@pytest.mark.parametrize("variables", [{}, {"PATH": "/missing"}])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_comes_once_whether_it_is_for_the_tool_or_its_group(command, number, variables):
    with listening(command, variables, start_new_session=True) as tool:
        for send in 2 * [os.kill, os.killpg]:
            send(tool.pid, number)
            assert tool.stdout.readline() == f"{number:d}\n"
            # The tool may not have looked at this one yet.
            time.sleep(0.3)
        tool.send_signal(signal.SIGUSR1)
        assert tool.stdout.read() == ""


def test_two_signals_to_the_group_in_quick_succession_come_once_each(command):
    with listening(command, start_new_session=True) as tool:
        for gap in 0.0001, 0.0002, 0.0004, 0.0008:
            time.sleep(0.3)
            os.killpg(tool.pid, signal.SIGINT)
            time.sleep(gap)
            os.killpg(tool.pid, signal.SIGTERM)
        time.sleep(0.3)
        tool.send_signal(signal.SIGUSR1)
        assert tool.stdout.read().split() == 4 * [f"{signal.SIGINT:d}", f"{signal.SIGTERM:d}"]


def test_an_earlier_signal_to_the_tools_children_does_not_hide_one_to_the_tool(command):
    with listening(command) as tool:
        children = Path(f"/proc/{tool.pid}/task/{tool.pid}/children")
        for child in children.read_text().split():
            if "keeper" not in Path(f"/proc/{child}/comm").read_text():
                os.kill(int(child), signal.SIGTERM)
        time.sleep(1)
        tool.send_signal(signal.SIGTERM)
        time.sleep(0.5)
        tool.send_signal(signal.SIGUSR1)
        assert tool.stdout.read() == 2 * f"{signal.SIGTERM:d}\n"


def in_terminal(command):
    """Its pid and the terminal, once it has printed "ready"."""
    pid, terminal = pty.fork()
    if pid == 0:
        os.execvp(command[0], [*map(str, command)])
    assert os.read(terminal, 100).startswith(b"ready")
    return pid, terminal


def test_a_hang_up_reaches_the_program_when_the_tool_leads_the_session(command):
    pid, terminal = in_terminal([TRACECUP, command, "sh", "-c", "echo ready; exec sleep 20"])
    os.close(terminal)

    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 128 + signal.SIGHUP


@pytest.mark.parametrize("wrapper", [[], ["setsid"]])
def test_ctrl_c_ends_the_program_and_the_script_around_the_tool(command, wrapper):
    program = [TRACECUP, command, *wrapper, "sh", "-c", "echo ready; exec sleep 20"]
    pid, terminal = in_terminal(["bash", "-c", '"$@"; echo went on', "bash", *program])
    os.write(terminal, b"\x03")
    output = b""
    with suppress(OSError):
        while more := os.read(terminal, 1000):
            output += more
    os.close(terminal)

    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == -signal.SIGINT
    assert b"ended by signal 2" in output and b"went on" not in output
