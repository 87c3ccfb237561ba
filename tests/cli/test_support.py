"""tracecup support."""

import re
from pathlib import Path

from generate import read_headers, within_toolkit
from support.build import TOOLKIT, TRACECUP, run, succeed
from table import read_table


def printed(*words):
    lines = succeed([TRACECUP, "support", *words]).stdout.splitlines()
    return [re.split(r" {2,}", line) for line in lines]


def test_it_prints_the_whole_table():
    table = within_toolkit(read_table(), read_headers(Path(TOOLKIT["includes"].split(";")[0])))
    rows = [[row.area, row.name, row.status, row.note] for row in table]
    assert printed() == [[cell for cell in row if cell] for row in rows]


def test_a_whole_name_gives_its_row_alone():
    assert printed("cuptiSubscribe") == [["function", "cuptiSubscribe", "supported"]]


def test_a_part_of_a_name_matches_in_any_case():
    names = [row[1] for row in printed("CHECKPOINT")]
    assert names == [f"cuptiCheckpoint{verb}" for verb in ("Free", "Restore", "Save")]


def test_an_unknown_name_is_an_error():
    result = run([TRACECUP, "support", "cuptiNothing"])
    assert (result.returncode, result.stdout) == (1, "")
    assert "cuptiNothing" in result.stderr
