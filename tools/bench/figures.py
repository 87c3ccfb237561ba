"""Turns samples into the rows of a table: a figure for each run, and its spread over the runs."""

from collections.abc import Callable
from dataclasses import dataclass, field
from statistics import median

from results import NVIDIAS, OURS, Results


@dataclass(frozen=True)
class Unit:
    name: str
    size: float
    form: str = ".2f"

    def spread(self, values: list[float]) -> str:
        if not values:
            return ""
        low, middle, high = (
            f"{each(values) / self.size:{self.form}}" for each in (min, median, max)
        )
        return f"{middle}{self.name}" + ("" if low == high else f" ({low} to {high})")


NANOSECONDS = Unit(" ns", 1, ".0f")
MICROSECONDS = Unit(" us", 1e3)
MILLISECONDS = Unit(" ms", 1e6, ".1f")
MEBIBYTES = Unit(" MiB", 2**20, ".1f")
MILLIONS = Unit(" M", 1e6, ".1f")
PERCENT = Unit("%", 0.01, ".1f")
FINE_PERCENT = Unit("%", 0.01)
TIMES = Unit("", 1)
COUNT = Unit("", 1, ".0f")


@dataclass
class Row:
    label: str
    unit: Unit
    ours: list[float]
    theirs: list[float] = field(default_factory=list)
    target: str = ""
    met: bool | None = None
    has_ratio: bool = False
    # What helps to explain a miss. It is printed, and not published.
    notes: list[str] = field(default_factory=list)

    def ratios(self) -> list[float]:
        """Each of our runs against NVIDIA's median."""
        if not self.has_ratio or not self.theirs or median(self.theirs) == 0:
            return []
        return [value / abs(median(self.theirs)) for value in self.ours]

    def judged(self, target: str, holds: Callable[[float], bool]) -> "Row":
        self.target, self.met = target, holds(median(self.ours)) if self.ours else None
        return self

    def at_most(self, limit: float) -> "Row":
        return self.judged(f"at most {self.shown(limit)}", lambda value: value <= limit)

    def at_least(self, limit: float) -> "Row":
        return self.judged(f"at least {self.shown(limit)}", lambda value: value >= limit)

    def within(self, limit: float) -> "Row":
        return self.judged(f"within {self.shown(limit)}", lambda value: abs(value) <= limit)

    def at_most_times(self, ratio: float) -> "Row":
        """By size, since making a program faster distorts it too."""
        self.has_ratio = True
        self.target = f"ratio at most {ratio:g}"
        if self.ours and self.theirs:
            self.met = abs(median(self.ours)) <= ratio * abs(median(self.theirs))
        return self

    def near_theirs(self, share: float, nanoseconds: float = 0) -> "Row":
        self.has_ratio = True
        parts = {f"{nanoseconds / 1000:g} us": nanoseconds, f"{share:.0%}": share}
        self.target = "within " + " + ".join(text for text, size in parts.items() if size)
        if self.ours and self.theirs:
            theirs = median(self.theirs)
            self.met = abs(median(self.ours) - theirs) <= nanoseconds + share * theirs
        return self

    def proves(self, least: float) -> "Row":
        """For a figure that shows that a hard case happened, under each library."""
        self.target = f"at least {self.shown(least)} in both"
        if self.ours and self.theirs:
            self.met = min(median(self.ours), median(self.theirs)) >= least
        return self

    def shown(self, value: float) -> str:
        return f"{value / self.unit.size:g}{self.unit.name}"

    def cells(self) -> list[str]:
        verdict = {True: ": met", False: ": **missed**", None: ""}[self.met]
        figures = [self.unit.spread(self.theirs), self.unit.spread(self.ours)]
        return [self.label, *figures, TIMES.spread(self.ratios()), self.target + verdict]


class Figures:
    def __init__(self, results: Results) -> None:
        self.results = results

    def runs(self, library: str, name: str) -> list[list[float]]:
        return self.results[library].get(name, [])

    def medians(self, library: str, name: str) -> list[float]:
        return [median(samples) for samples in self.runs(library, name)]

    def names(self, library: str, prefix: str) -> list[str]:
        return [name for name in self.results[library] if name.startswith(prefix)]

    def row(self, label: str, unit: Unit, name: str) -> Row:
        return Row(label, unit, self.medians(OURS, name), self.medians(NVIDIAS, name))


def markdown(title: str, machine: str, rows: list[Row]) -> str:
    lines = [f"### {title}", "", f"Measured on {machine}.", ""]
    lines += ["| Measure | NVIDIA | tracecup | Ratio | Target |", "|---|---|---|---|---|"]
    return "\n".join([*lines, *(f"| {' | '.join(row.cells())} |" for row in rows), ""])
