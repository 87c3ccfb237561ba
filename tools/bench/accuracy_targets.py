"""The rows of the accuracy measure, and notes that name the kernels which miss."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import median

import figures as units
from figures import Figures, Row
from results import NVIDIAS, OURS, WORKLOADS
from torch_accuracy import CONDITIONS, FREE, STARVED_WORKLOADS

NAME_WIDTH = 64
# What PyTorch's kernel names share.
FILLER = {"void", "at", "native", "anonymous", "namespace", "c10", "std", "const", "operator"}


@dataclass
class Name:
    """The kernels of one name in one workload."""

    figures: Figures
    # The measure and the condition, as they start a figure's name.
    group: str
    workload: str
    name: str

    def rounds(self, library: str, statistic: str) -> list[float]:
        key = f"{self.group}/{statistic}/{self.workload}/{self.name}"
        return self.figures.medians(library, key)

    def of(self, library: str, statistic: str) -> float:
        return median(self.rounds(library, statistic) or [0])

    def error(self, statistic: str) -> float:
        return abs(self.of(OURS, statistic) - self.of(NVIDIAS, statistic))

    def short(self) -> str:
        words = dict.fromkeys(re.findall(r"\b[A-Za-z_]\w+", self.name))
        return " ".join(word for word in words if word not in FILLER)[:NAME_WIDTH]

    def describe(self, statistic: str) -> str:
        theirs, ours = (self.of(library, statistic) for library in (NVIDIAS, OURS))
        scale = 1 if statistic == "count" else 1000
        marks = f"{self.of(OURS, 'marked'):.0f}/{self.of(OURS, 'count'):.0f} marked"
        return (
            f"  {self.workload} {theirs / scale:.2f} -> {ours / scale:.2f}, {marks}: {self.short()}"
        )


def names_in(figures: Figures, condition: str, measure: str = "accuracy") -> list[Name]:
    """Of the workloads that both libraries got through."""
    group = f"{measure}/{condition}"
    prefix = f"{group}/count/"
    keys = dict.fromkeys(figures.names(NVIDIAS, prefix) + figures.names(OURS, prefix))
    names = [Name(figures, group, *key.removeprefix(prefix).split("/", 1)) for key in keys]
    return [n for n in names if figures.runs(OURS, f"{group}/overlap/{n.workload}")]


def worst(title: str, names: list[Name], statistic: str, count: int) -> list[str]:
    ranked = sorted(names, key=lambda name: name.error(statistic), reverse=True)
    lines = [name.describe(statistic) for name in ranked[:count]]
    return [f"{title}, by {statistic}, NVIDIA's -> ours:", *lines] if lines else []


def totals(names: list[Name], workloads: dict[str, str]) -> Iterator[Row]:
    for workload, label in workloads.items():
        own = [name for name in names if name.workload == workload]
        ours, theirs = (
            [sum(each) for each in zip(*filter(None, rounds), strict=False)]
            for rounds in ([n.rounds(library, "total") for n in own] for library in (OURS, NVIDIAS))
        )
        row = Row(f"Kernel time in total: {label}", units.Unit(" ms", 1e6), ours, theirs)
        if row.near_theirs(0.05).met is False:
            row.notes = worst(f"{label}: the largest differences in us", own, "total", 4)
        yield row


def medians(names: list[Name]) -> Row:
    def is_close(value: float, theirs: float) -> bool:
        return abs(value - theirs) <= 500 + 0.03 * theirs

    missed = [n for n in names if not is_close(n.of(OURS, "median"), n.of(NVIDIAS, "median"))]
    label = f"Of {len(names)} kernel names, those with a median within 0.5 us + 3%"
    row = Row(label, units.PERCENT, [1 - len(missed) / len(names)]).at_least(0.95)
    # NVIDIA's last round against its first shows how much the kernels themselves vary.
    repeated = [each for name in names if len(each := name.rounds(NVIDIAS, "median")) > 1]
    if repeated:
        row.theirs = [sum(is_close(each[-1], each[0]) for each in repeated) / len(repeated)]
    for workload in WORKLOADS:
        own = [name for name in missed if name.workload == workload]
        title = f"{len(own)} of {sum(name.workload == workload for name in names)} names miss"
        row.notes += worst(f"{title}, in us", own, "median", 8)
    return row


def miscounted(names: list[Name]) -> Row:
    off = [name for name in names if name.error("count")]
    row = Row("Names with another count of kernels", units.COUNT, [len(off)]).at_most(0)
    row.notes = worst("Names with another count", off, "count", 4)
    return row


def marked_share(label: str, names: list[Name]) -> Row:
    marked, count = (sum(name.of(OURS, each) for name in names) for each in ("marked", "count"))
    return Row(label, units.PERCENT, [marked / count])


def starved(figures: Figures, condition: str, label: str) -> Iterator[Row]:
    def excess(name: Name) -> float:
        return name.error("total") - 0.15 * name.of(NVIDIAS, "total")

    names = names_in(figures, condition)
    if not names:
        return
    off = [name for name in names if excess(name) > 0]
    row = Row(f"{label}: names with a total within 15%", units.PERCENT, [1 - len(off) / len(names)])
    # A mark counts only if the bounds of the marked records are wide enough to explain the error.
    unmarked = [name for name in off if excess(name) > name.of(OURS, "doubt")]
    row.notes = worst(f"{label}, marked, in us", [n for n in off if n not in unmarked], "total", 3)
    yield row
    row = Row(f"{label}: names further off and not marked", units.COUNT, [len(unmarked)]).at_most(0)
    row.notes = worst(f"{label}, not marked, in us", unmarked, "total", 6)
    yield row
    yield marked_share(f"{label}: kernels marked", names)
    if condition == "busy":
        name = f"accuracy/busy/busy share/{STARVED_WORKLOADS[-1]}"
        yield figures.row(f"{label}: a thread's share of a core", units.PERCENT, name).at_most(0.35)
    else:
        name = f"accuracy/{condition}/cores"
        yield figures.row(f"{label}: cores that busy threads get", units.TIMES, name).at_most(2.6)


def accuracy(figures: Figures) -> Iterator[Row]:
    if names := names_in(figures, FREE):
        yield from totals(names, WORKLOADS)
        label = "Kernel time that overlaps, with two models on two streams"
        yield figures.row(label, units.PERCENT, f"accuracy/{FREE}/overlap/two_streams").proves(0.02)
        yield medians(names)
        yield miscounted(names)
        yield marked_share("Kernels marked", names)
    for condition, label in CONDITIONS.items():
        yield from starved(figures, condition, label)
    idle = figures.medians(OURS, "accuracy/idle poller")
    yield Row("The poller's share of a core: idle", units.Unit("%", 0.01, ".3f"), idle).at_most(0)
    for workload, label in WORKLOADS.items():
        shares = figures.medians(OURS, f"accuracy/{FREE}/poller/{workload}")
        yield Row(f"The poller's share of a core: {label}", units.PERCENT, shares)
