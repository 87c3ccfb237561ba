# mypy: disable-error-code="import-not-found"
"""Writes the tables and the chart into docs/performance.md."""

import re
from pathlib import Path

from targets import CHARTED, SECTIONS

BEGIN, END = "<!-- tools/dev bench: begin -->", "<!-- tools/dev bench: end -->"
# A row's label, and its ratio with the range if it has one.
RATIO = re.compile(r"^\| ([^|]+) \|[^|]*\|[^|]*\| (-?[\d.]+)(?: \((\S+) to (\S+)\))? \|", re.M)


def draw_chart(tables: str, path: Path) -> None:
    """From the tables' text, since the samples of those published earlier are gone."""
    # Only this needs it, and a GPU machine may have no way to install it.
    from matplotlib import pyplot, rcParams

    rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "tracecup"})
    rows = RATIO.findall(tables)
    middles = [float(row[1]) for row in rows]
    whiskers = [[abs(float(row[end] or row[1]) - float(row[1])) for row in rows] for end in (2, 3)]
    figure, axes = pyplot.subplots(figsize=(8, 1 + 0.35 * len(rows)), layout="constrained")
    axes.barh([row[0] for row in rows], middles, xerr=whiskers, color="#2a7ab0")
    axes.axvline(0, color="black", linewidth=0.8)
    axes.axvline(1, color="#76b900", label="NVIDIA's CUPTI")
    axes.invert_yaxis()
    axes.set_xlabel("tracecup's cost as a share of NVIDIA's (median and range)")
    axes.legend(loc="upper right")
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def published_sections(text: str) -> dict[str, str]:
    """By measure."""
    sections = re.split(r"^(?=### )", text, flags=re.M)[1:]
    by_heading = {section.partition("\n")[0]: section.strip() + "\n" for section in sections}
    measures = {f"### {title}": name for name, (title, _) in SECTIONS.items()}
    return {measures[heading]: each for heading, each in by_heading.items() if heading in measures}


def publish(page: Path, fresh: dict[str, str]) -> None:
    """Takes sections by measure. Those of the other measures stay as they are."""
    before, rest = page.read_text().split(BEGIN)
    old, after = rest.split(END)
    sections = published_sections(old) | fresh
    chart = page.with_suffix(".svg")
    if fresh.keys() & CHARTED:
        draw_chart("".join(sections.get(name, "") for name in CHARTED), chart)
    picture = f"![tracecup's cost as a share of NVIDIA's]({chart.name})"
    text = "\n".join(sections[name] for name in SECTIONS if name in sections)
    page.write_text(f"{before}{BEGIN}\n\n{picture}\n\n{text}\n{END}{after}")
