"""The README's table of figures, which is read off the published tables."""

import re

from results import WORKLOADS

# The README's label, the measure, and how the published row's label starts.
HEADLINES = (
    ("GPU gap added on a backlogged stream", "launches", "GPU gap added"),
    ("Host time added to a launch", "launches", "Host time added"),
    ("Added to 1,000 small adds by `torch.profiler`", "steps", WORKLOADS["adds"]),
    ("Added to ResNet-50 training", "steps", WORKLOADS["resnet_training"]),
    ("Added to GPU-bound GPT-2 training", "steps", WORKLOADS["gpt2_training"]),
    ("Added to a ResNet-50 graph replay, by node", "graph_replay", "Time added: ResNet-50"),
    ("Added to a call after a profile has ended", "calls", "After a profile"),
)
TOTALS = "accuracy"


def medians(section: str, label: str) -> list[list[str]]:
    """NVIDIA's figure, ours and the ratio, for each row whose label starts so."""
    rows = [line.split("|")[2:5] for line in section.splitlines() if line.startswith(f"| {label}")]
    return [[cell.partition("(")[0].strip() for cell in row] for row in rows]


def headlines(sections: dict[str, str]) -> str:
    """Takes the published sections by measure, and leaves out a figure that they lack."""
    rows = [
        f"| {label} | {theirs} | {ours} |"
        for label, measure, start in HEADLINES
        for theirs, ours, _ in medians(sections.get(measure, ""), start)
    ]
    totals = medians(sections.get(TOTALS, ""), "Kernel time in total")
    if ratios := [float(ratio) for _, _, ratio in totals if ratio]:
        label = f"Total kernel time of {len(ratios)} PyTorch workloads, over NVIDIA's"
        rows.append(f"| {label} | 1 | {min(ratios):.2f} to {max(ratios):.2f} |")
    used = {TOTALS, *(measure for _, measure, _ in HEADLINES)}
    text = "".join(sections.get(measure, "") for measure in used)
    gpus = " or ".join(sorted(set(re.findall(r"^Measured on (.+?)(?:, with .*|\.)$", text, re.M))))
    return "\n".join([f"| Median on {gpus} | NVIDIA's CUPTI | tracecup |", "|---|---|---|", *rows])
