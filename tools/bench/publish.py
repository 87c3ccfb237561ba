# mypy: disable-error-code="import-not-found"
"""Writes the tables and the chart into docs/performance.md."""

from pathlib import Path
from statistics import median

from figures import Row

BEGIN, END = "<!-- tools/dev bench: begin -->", "<!-- tools/dev bench: end -->"


def draw_chart(rows: list[Row], path: Path) -> None:
    # Only this needs it, and a GPU machine may have no way to install it.
    from matplotlib import pyplot, rcParams

    rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "tracecup"})
    ratios = [row.ratios() for row in rows]
    middles = [median(each) for each in ratios]
    whiskers = [[abs(end(each) - median(each)) for each in ratios] for end in (min, max)]
    figure, axes = pyplot.subplots(figsize=(8, 1 + 0.35 * len(rows)), layout="constrained")
    axes.barh([row.label for row in rows], middles, xerr=whiskers, color="#2a7ab0")
    axes.axvline(0, color="black", linewidth=0.8)
    axes.axvline(1, color="#76b900", label="NVIDIA's CUPTI")
    axes.invert_yaxis()
    axes.set_xlabel("tracecup's cost as a share of NVIDIA's (median and range)")
    axes.legend(loc="upper right")
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def publish(page: Path, text: str, charted: list[Row]) -> None:
    before, rest = page.read_text().split(BEGIN)
    chart = page.with_suffix(".svg")
    draw_chart(charted, chart)
    picture = f"![tracecup's cost as a share of NVIDIA's]({chart.name})"
    page.write_text(f"{before}{BEGIN}\n\n{picture}\n\n{text}\n{END}{rest.split(END)[1]}")
