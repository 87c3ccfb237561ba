"""The tool loses nothing of what is in a file, or of who may read it."""

import os
import stat
from pathlib import Path

import pytest

from support.build import TRACECUP, run, succeed
from support.tool import OUT, SAMPLES, annotated, await_in_file, grids, record, recording
from support.traces import Trace

EXPORTS = ["out.json", "out.sqlite", "out.pftrace"]


@pytest.mark.parametrize("command", [["./mistyped"], ["./no-program"], ["sh", "mistyped.sh"]])
def test_a_run_that_fails_without_a_record_leaves_the_previous_trace(command):
    record("launch 7 sync")
    Path("no-program").write_bytes(b"\0")
    Path("no-program").chmod(0o755)

    result = run([TRACECUP, "run", "-f", "-o", OUT, *command])

    assert result.returncode != 0 and "kernel" not in result.stderr
    assert grids(Trace(OUT)) == [7]


def test_a_run_that_fails_after_a_record_replaces_it():
    record("launch 7 sync")

    run([TRACECUP, "run", "-f", "-o", OUT, *annotated("launch 8 sync exit 1")])

    assert grids(Trace(OUT)) == [8]


def test_the_file_of_a_run_that_is_still_going_is_not_replaced():
    with recording("launch 1 sync pause launch 2 sync") as first:
        second = run([TRACECUP, "run", "-f", "-o", OUT, *annotated("launch 9 sync")])
        assert second.returncode == 125 and f"another run (process {first.pid})" in second.stderr
        first.communicate("\n")

    assert grids(Trace(OUT)) == [1, 2]


def test_two_runs_that_both_set_out_to_replace_a_file_get_one_each():
    Path(OUT).write_text("old")
    with (
        recording("pause launch 1 sync", "-f") as first,
        recording("pause launch 2 launch 2 sync pause", "-f") as second,
    ):
        print(file=second.stdin, flush=True)
        second.stdout.readline()
        summaries = [first.communicate("\n")[1], second.communicate("\n")[1]]

    assert (grids(Trace("out.1.pftrace")), grids(Trace(OUT))) == ([1], [2, 2])
    assert "traced: 1 kernel" in summaries[0] and "traced: 2 kernels" in summaries[1]


def test_a_run_whose_file_is_taken_away_says_so_and_goes_on_in_another():
    with recording("launch 1 sync pause launch 2 sync sleep 100 launch 3 sync") as first:
        await_in_file("spin")
        os.remove(OUT)
        record("launch 9 sync")
        summary = first.communicate("\n")[1]

    assert grids(Trace(OUT)) == [9] and grids(Trace("out.1.pftrace"))[-1] == 3
    assert "has been replaced during the run" in summary


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o666])
@pytest.mark.parametrize("name", EXPORTS)
def test_a_replaced_export_keeps_its_permissions(name, mode):
    Path(name).write_text("old")
    Path(name).chmod(mode)

    succeed([TRACECUP, "export", "-f", "-o", name, SAMPLES["release"]])

    assert stat.S_IMODE(os.stat(name).st_mode) == mode and os.path.getsize(name) > 3


@pytest.mark.parametrize("name", EXPORTS)
def test_a_name_can_be_as_long_as_the_system_allows(name):
    trace, export = ("t" * 255, name.rjust(255, "x"))

    succeed([TRACECUP, "run", "-o", trace, *annotated("launch 1")])
    succeed([TRACECUP, "export", "-o", export, trace])

    assert sorted(os.listdir()) == [trace, export]


@pytest.mark.parametrize(
    "point", [0x061C, 0x200E, 0x200F, *range(0x2028, 0x202F), *range(0x2066, 0x206A)]
)
def test_characters_that_rearrange_text_do_not_reach_the_terminal(point):
    name = f"a{chr(point)}b"
    results = [
        succeed([TRACECUP, "run", "-o", name, *annotated(["push", name, "pop"])]),
        succeed([TRACECUP, "stats", name]),
        succeed([TRACECUP, "stats", "--format", "csv", name]),
        succeed([TRACECUP, "export", "-t", "chrome", name]),
        run([TRACECUP, "stats", f"missing/{name}"]),
        run([TRACECUP, "run", name]),
    ]

    for result in results:
        text = result.stdout + result.stderr
        assert f"a\\u{point:04x}b" in text and chr(point) not in text
