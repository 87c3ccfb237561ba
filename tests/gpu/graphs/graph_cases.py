"""Runs the situations of tests/programs/graphs, and holds records against the kernels' own log.

A kernel has a tag, which its records show too. Times are in microseconds.
"""

import json
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from statistics import median
from typing import NamedTuple

import pytest

from support.build import LIBRARY, PROGRAMS, run

# "late" is traced too, but its graphs are instantiated before the profile starts.
PROFILED = ["traced", "late"]
TAGS = 64
# What a record may add to a kernel's own span, and how far a measured one may be off besides.
DISPATCH = 0.9
TOLERANCE = 2
# After a failure the rest run in a new process, until a mode has taken this long.
SECONDS_FOR_A_MODE = 20


class Span(NamedTuple):
    start: float
    end: float


class Record(NamedTuple):
    kind: str
    size: int
    blocks: int
    node: int
    launch: int
    start: float
    end: float
    bound: float
    doubt: int


def length(span):
    return span.end - span.start


class Observation:
    """`own` and `shown` have a kernel's turns by its tag, as its log and its records have them."""

    def __init__(self, line):
        self.timed_out, self.sms = line["timed_out"], line["sms"]
        self.diagnostics = line["diagnostics"]
        kernels = line["kernels"]
        self.blocks = {tag: blocks for tag, blocks, _, _ in kernels}
        self.totals = {tag: total for tag, _, total, _ in kernels}
        # Nanoseconds since 1970 do not fit a float.
        zero = min((spans[0][0] for *_, spans in kernels), default=0)
        self.own = {
            tag: [Span((start - zero) / 1000, (end - zero) / 1000) for start, end in spans]
            for tag, _, _, spans in kernels
        }
        self.turns = {tag: len(spans) for tag, spans in self.own.items()}
        rows = sorted(line["records"], key=lambda row: row[5])
        zero = rows[-1][5] if rows else 0
        self.records = [
            Record(*head, (start - zero) / 1000, (end - zero) / 1000, bound / 1000, doubt)
            for *head, start, end, bound, doubt in rows
        ]
        self.shown = defaultdict(list)
        for record in self.of("kernel"):
            self.shown[record.size % TAGS].append(record)

    def of(self, kind):
        return [record for record in self.records if record.kind == kind]

    def results(self):
        return {"turns": self.turns, "blocks": self.blocks, "totals": self.totals}

    def check_records(self, ignored=()):
        """Each turn has one record, with its grid, and no other kernel has any."""
        assert not self.of("whole"), self.diagnostics
        shown = {
            tag: (len(records), sum(record.blocks for record in records))
            for tag, records in self.shown.items()
            if tag not in ignored
        }
        own = {tag: (n, self.blocks[tag]) for tag, n in self.turns.items() if tag not in ignored}
        assert shown == own, f"turns and blocks by tag; {self.diagnostics}"

    def errors(self, tag):
        pairs = zip(self.shown[tag], self.own[tag], strict=True)
        return [length(record) - length(own) - DISPATCH for record, own in pairs]

    def check_durations(self):
        """Every kernel's usual turn is right, and nearly every turn is within its bound."""
        usual = {tag: round(median(self.errors(tag)), 1) for tag in self.own}
        doubts = Counter((r.size % TAGS, r.doubt) for r in self.of("kernel") if r.doubt)
        wrong = {tag: error for tag, error in usual.items() if abs(error) > TOLERANCE}
        assert not wrong, f"median errors by tag: {usual}; marks by tag and doubt: {dict(doubts)}"
        outside = [
            f"tag {tag} turn {turn}: off by {error:.1f}, bound {record.bound:.1f}"
            for tag in self.own
            for turn, (record, error) in enumerate(
                zip(self.shown[tag], self.errors(tag), strict=True)
            )
            if abs(error) > record.bound + TOLERANCE
        ]
        assert len(outside) <= 1 + sum(self.turns.values()) / 100, outside[:8]


@dataclass
class Outcome:
    notes: dict = field(default_factory=dict)
    observations: dict = field(default_factory=dict)
    failure: str = ""

    def __getitem__(self, label):
        return self.observations[label]

    def needs_hopper(self):
        if self.notes["is hopper"] != "yes":
            pytest.skip("it needs compute capability 9.0")


def run_until_failure(mode, names):
    """The outcomes of the situations that began. The process ends with the first that fails."""
    result = run([PROGRAMS / "graph_cases", LIBRARY, mode, *names], simulated=False, timeout=120)
    # A process that was killed may leave half a line.
    lines = [json.loads(line) for line in result.stdout.split("\n")[:-1]]
    ending = f"status {result.returncode} (-14 if it hung)\n{result.stderr[-1500:]}"
    libraries = [line for line in lines if "label" not in line]
    if libraries != ([] if mode == "bare" else [{"is tracecup": [1]}]) or lines == libraries:
        return dict.fromkeys(names, Outcome(failure=f"at the start, with {libraries}, {ending}"))
    outcomes = {}
    for line in lines[len(libraries) :]:
        if line["label"] == "begin":
            outcome = outcomes[line["note"]] = Outcome()
        elif "note" in line:
            outcome.notes[line["label"]] = line["note"]
        else:
            outcome.observations[line["label"]] = Observation(line)
    if result.returncode != 0:
        outcome.failure = f"after {[*outcome.notes.items()][-3:]}, {ending}"
    return outcomes


class Cases:
    """Runs a mode's situations when it is first asked for one, in as few processes as it can."""

    def __init__(self, names):
        self.names = list(names)
        self.outcomes = defaultdict(dict)
        self.seconds = Counter()

    def __call__(self, mode, name):
        known = self.outcomes[mode]
        while name not in known:
            rest = [each for each in self.names if each not in known]
            if self.seconds[mode] > SECONDS_FOR_A_MODE:
                pytest.fail(f"{name} did not run when {mode}: others failed first", pytrace=False)
            start = time.monotonic()
            known |= run_until_failure(mode, rest)
            self.seconds[mode] += time.monotonic() - start
        if known[name].failure:
            pytest.fail(f"{name} failed when {mode}, {known[name].failure}", pytrace=False)
        stuck = [label for label, seen in known[name].observations.items() if seen.timed_out]
        assert not stuck, f"{name} deadlocked when {mode}"
        return known[name]
