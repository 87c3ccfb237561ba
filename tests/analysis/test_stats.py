"""tracecup stats, on traces whose times are known."""

import csv
import io
import json
import os
import pty
import subprocess
from pathlib import Path

import pytest

from support.build import TRACECUP, run, succeed
from support.tool import OUT, counts, query, record, stats
from support.traces import chunk_of, framed, write_trace


def kernel(name, start, end, *, device=0, stream=1, grid="2x1x1"):
    arguments = {"device": device, "stream": stream, "grid": grid, "block": "32x1x1"}
    return ("kernel", name, start, end, arguments)


@pytest.fixture
def known_trace():
    write_trace(
        OUT,
        [
            kernel("add", 5000, 5900),
            kernel("add", 1000, 1100),
            kernel("add", 2000, 2200),
            kernel("add", 3000, 3400),
            kernel("add", 9000, None),
            kernel("mul", 1050, 1250, stream=2),
            kernel("mul", 100, 300, device=1, grid="4x1x1"),
            ("copy", "HtoD (pinned to device)", 3100, 3200, {"bytes": 2048, "stream": 3}),
            ("runtime", "cudaLaunchKernel", 10, 40, {}),
        ],
    )


def test_every_number_of_a_row(known_trace):
    add, mul = stats()["kernels"]
    assert add == {
        **{"name": "add", "count": 5, "untimed": 1, "total_ns": 1600, "percent": 80.0},
        **{"mean_ns": 400, "median_ns": 300, "min_ns": 100, "max_ns": 900, "stddev_ns": 356},
        **{"bytes": 0, "shape": "2x1x1 / 32x1x1"},
    }
    assert mul["shape"] == "various"


def test_a_gpu_is_busy_while_any_stream_is(known_trace):
    rows = [(r["name"], r["count"], r["total_ns"], r["max_ns"]) for r in stats()["gpu"]]
    assert rows == [
        ("GPU 0 busy", 4, 250 + 200 + 400 + 900, 900),
        ("GPU 0 idle", 3, 750 + 800 + 1600, 1600),
        ("GPU 1 busy", 1, 200, 200),
        ("GPU 1 idle", 0, 0, 0),
    ]


def test_the_three_formats_agree(known_trace):
    expected = {(report, row["name"]): row for report, rows in stats().items() for row in rows}
    succeed([TRACECUP, "stats", "-o", "stats.csv", OUT])
    rows = list(csv.DictReader(Path("stats.csv").read_text().splitlines()))
    assert {(row["report"], row["name"]) for row in rows} == set(expected)
    for row in rows:
        for key, value in expected[row["report"], row["name"]].items():
            assert type(value)(row[key]) == value
    text = succeed([TRACECUP, "stats", OUT]).stdout
    lines = [" ".join(line.split()) for line in text.splitlines()]
    assert "1.60 us 80.0% 5 400 ns 300 ns 100 ns 900 ns 2x1x1 / 32x1x1 add" in lines
    assert "100 ns 100.0% 1 100 ns 100 ns 100 ns 100 ns 2.00 KiB HtoD (pinned to device)" in lines


def test_reports_can_be_chosen(known_trace):
    assert list(stats("-r", "gpu,api", OUT)) == ["api", "gpu", "diagnostics"]
    assert "kernels" in run([TRACECUP, "stats", "-r", "kernals", OUT]).stderr


# What the program calls a range, and what JSON and CSV hold for it.
NAMES = [
    (b"=HYPERLINK(A1)", "=HYPERLINK(A1)", "'=HYPERLINK(A1)"),
    *[(n.encode(), n, f"'{n}") for n in ["+1", "-1", "@a", "007", "1e5", " =1", "'x", "TRUE"]],
    *[(n.encode(), n, f"'{n}") for n in ["sept2", "May 5", "＝1"]],
    *[(n.encode(), n, n) for n in ['a,"b";=1', "decode 1", "back\\slash", "grüße 🙂"]],
    (b"\t=1", "\t=1", "'\\x09=1"),
    (b"a\n\x1b[2J\xc2\x9b", "a\n\x1b[2J\x9b", "a\\x0a\\x1b[2J\\x9b"),
    (b"b\xff\xc0\xaf\xed\xa0\x80\xe2\x82", "b" + "\ufffd" * 8, "b" + "\ufffd" * 8),
]


def test_names_stay_text_in_every_format():
    summary = record([word for name, _, _ in NAMES for word in ("push", os.fsdecode(name), "pop")])
    as_json = {name for _, name, _ in NAMES}
    assert set(counts(stats()["nvtx"])) == as_json
    table = succeed([TRACECUP, "stats", "--format", "csv", OUT]).stdout
    assert {row["name"] for row in csv.DictReader(io.StringIO(table))} == {n for _, _, n in NAMES}
    for text in (summary, succeed([TRACECUP, "stats", OUT]).stdout):
        assert "a\\x0a\\x1b[2J\\x9b\n" in text and not {"\x1b", "\x9b", "\t"} & set(text)

    succeed([TRACECUP, "export", "-t", "chrome", OUT])
    events = json.loads(Path("out.json").read_text())["traceEvents"]
    assert {event["name"] for event in events if event.get("cat") == "nvtx"} == as_json
    succeed([TRACECUP, "export", "-t", "sqlite", OUT])
    assert {name for (name,) in query("out.sqlite", "SELECT text FROM NVTX_EVENTS")} == as_json


def test_a_summary_cuts_a_long_name_between_characters():
    assert " a" + "é" * 44 + "...\n" in record(["push", "a" + "é" * 60, "pop"])


def test_a_terminal_gets_a_progress_bar_and_a_pipe_does_not():
    write_trace(OUT, [kernel("add", 1, 2)])
    with open(OUT, "ab") as file:
        file.write(framed(chunk_of([kernel("add", 1, 2)])) * 200)
    command = [TRACECUP, "stats", OUT]
    assert succeed(command).stderr == ""
    screen, terminal = pty.openpty()
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=terminal, check=True, timeout=60)
    shown = b""
    while not shown.endswith(b"\r\x1b[K"):
        shown += os.read(screen, 1 << 16)
    assert b"] 100% of " in shown and b"]  50% of " in shown
