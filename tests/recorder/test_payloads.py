"""NVTX's structured payloads, from the program's call to each export."""

import json
from pathlib import Path

from support.build import PROGRAMS, TRACECUP, succeed
from support.tool import OUT, query
from support.traces import Trace

COLLECTIVE = {"Communicator": 2**64 - 1, "Bytes": 4096, "Operation": "Product"}
EXPECTED = {
    "all": {
        "small": -3,
        "ratio": 0.5,
        "infinite": "inf",
        "half": -2.5,
        "shape": [1, -2, 3],
        "inlined": 'é"\ufffd',
        "pointed": "far",
        "registered": "known",
        "flags": "read | sync",
    },
    "dynamic": {
        "count": 2,
        "pairs": [{"a": 1, "b": 2}, {"a": 3, "b": 256}],
        "text": "ok",
        "which": 1,
        "either": {"unsigned": 255},
    },
    "early": {"placed": 2, "late": "three"},
    "wild": {"text": "0x10", "deep": "0x20", "text (2)": ""},
    "negative": {"count": -1, "items": []},
    "several": {"value": [2, 3], "cells": [1, 2, 3, 4, 5, 6], "value (2)": 6},
    "plain": {"value": [7, 8]},
    "long": {"value": [0] * 4000},
    "allReduce": COLLECTIVE,
    "named by its payload": {"message": "named by its payload", **COLLECTIVE},
}


def test_payloads_are_decoded_by_their_schemas():
    summary = succeed([TRACECUP, "run", "-o", OUT, "--", PROGRAMS / "payloads"]).stderr
    assert "payload is left out, because it does not match its schema" in summary
    assert "payload is left out, because it takes over 8 KiB" in summary

    succeed([TRACECUP, "export", "-o", "out.sqlite", OUT])
    rows = query("out.sqlite", "SELECT text, jsonText FROM NVTX_EVENTS")
    assert {name: json.loads(text) for name, text in rows if text} == EXPECTED
    assert dict(rows)["named by its payload"].count("Bytes") == 1
    assert {"cut short", "too long"} < {name for name, _ in rows}

    succeed([TRACECUP, "export", "-o", "out.json", OUT])
    events = json.loads(Path("out.json").read_text())["traceEvents"]
    found = {
        each["name"]: each["args"]["data"] for each in events if "data" in each.get("args", ())
    }
    assert {name: json.loads(text) for name, text in found.items()} == EXPECTED


def test_a_range_that_its_payload_names_can_start_a_capture():
    options = ["-c", "nvtx", "-p", "named by its payload@lib"]
    succeed([TRACECUP, "run", "-o", OUT, *options, "--", PROGRAMS / "payloads"])
    assert [each.name for each in Trace(OUT).of("nvtx")] == ["named by its payload"]
