# mypy: disable-error-code="import-not-found"
"""Writes docs/performance.md's tables, methods and chart, and the README's figures.

Run it by itself after a change to methods.py or headlines.py. That keeps the published figures.
"""

import re
from pathlib import Path

from headlines import headlines
from methods import COMMON, method_of
from targets import CHARTED, SECTIONS

ROOT = Path(__file__).resolve().parents[2]
PAGE, README = ROOT / "docs/performance.md", ROOT / "README.md"
BEGIN, END = "<!-- tools/dev bench: begin -->", "<!-- tools/dev bench: end -->"
# A row's label, and its ratio with the range if it has one.
RATIO = re.compile(r"^\| ([^|]+) \|[^|]*\|[^|]*\| (-?[\d.]+)(?: \((\S+) to (\S+)\))? \|", re.M)
# A section from its heading to the end of its table, so without its method.
SECTION = re.compile(r"^### (.+)\n\nMeasured on .+\n\n(?:\|.*\n)+", re.M)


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
    measures = {title: name for name, (title, _) in SECTIONS.items()}
    return {measures[each[1]]: each[0] for each in SECTION.finditer(text) if each[1] in measures}


def write_between_markers(path: Path, text: str) -> None:
    before, rest = path.read_text().split(BEGIN)
    _, after = rest.split(END)
    path.write_text(f"{before}{BEGIN}\n\n{text.strip()}\n\n{END}{after}")


def publish(page: Path, readme: Path | None, fresh: dict[str, str]) -> None:
    """Takes sections by measure. The figures of the other measures stay as they are."""
    sections = published_sections(page.read_text()) | fresh
    chart = page.with_suffix(".svg")
    if fresh.keys() & CHARTED:
        draw_chart("".join(sections.get(name, "") for name in CHARTED), chart)
    picture = f"![tracecup's cost as a share of NVIDIA's]({chart.name})\n"
    tables = [f"{sections[name]}\n{method_of(name)}\n" for name in SECTIONS if name in sections]
    write_between_markers(page, "\n".join([picture, COMMON, *tables]))
    if readme:
        write_between_markers(readme, headlines(sections))


if __name__ == "__main__":
    publish(PAGE, README, {})
