"""The benchmark itself. Its figures are not judged here."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from support.build import PROGRAMS, ROOT, run

pytestmark = pytest.mark.skipif(
    not (PROGRAMS / "saxpy_static").exists(), reason="built without nvcc"
)


def bench(tmp_path, *arguments):
    samples = ["--samples", tmp_path / "samples.json"]
    return run([ROOT / "tools/dev", "bench", "--no-build", *samples, *arguments])


def keep(path, measure, ours, theirs=None, **fields):
    """Writes a file of samples. Each figure is given as a list of one value for each run."""
    results = {
        library: {f"{measure}/{name}": [[value] for value in runs] for name, runs in each.items()}
        for library, each in (("tracecup", ours), ("nvidia", theirs or {}))
    }
    whole = {"machine": "paper", "failure": "", "is_whole": True, "results": results}
    path.write_text(json.dumps({measure: whole | fields}))


def judge(tmp_path, measure, ours, theirs):
    keep(tmp_path / "samples.json", measure, ours, theirs)
    result = bench(tmp_path, "--reuse")
    assert result.returncode == ("**missed**" in result.stdout), result.stderr
    return result.stdout


def verdict(output, label):
    (row,) = (line for line in output.splitlines() if line.startswith("|") and label in line)
    return row.rpartition(": ")[2].strip("* |")


def test_the_parts_that_need_no_gpu_run_on_the_simulated_driver(tmp_path):
    result = bench(tmp_path, "--simulated", "--rounds", "1")
    assert result.returncode in (0, 1), result.stderr
    assert "simulated driver" in result.stdout
    assert "| Added by an API record |" in result.stdout
    assert "| Records a second from one thread |" in result.stdout


def test_the_others_say_that_they_need_one(tmp_path):
    result = bench(tmp_path, "--simulated", "launches")
    assert result.returncode == 2
    assert "launches needs a GPU" in result.stderr


@pytest.mark.parametrize(
    ("ours", "cells"),
    [
        (20, "| 20 ns (10 to 40) | 0.20 (0.10 to 0.40) | ratio at most 0.3: met |"),
        (35, "| 35 ns (10 to 40) | 0.35 (0.10 to 0.40) | ratio at most 0.3: **missed** |"),
    ],
)
def test_a_target_is_judged_by_the_median_run(tmp_path, ours, cells):
    assert cells in judge(tmp_path, "calls", {"record": [10, ours, 40]}, {"record": [90, 100, 300]})


@pytest.mark.parametrize(
    ("measure", "figure", "label", "theirs", "met", "missed"),
    [
        ("steps", "traced adds", "small adds", 0.4, -0.19, -0.21),
        ("steps", "traced gpt2_training", "GPT-2 training", 0.01, 0.0039, 0.0041),
        ("steps", "first adds", "First traced step", 1, 1.19, 1.21),
        ("launches", "gap", "GPU gap", 160, 150, 170),
        ("weak", "competing", "waits for another", 10_000, 12_900, 6_900),
        ("weak", "competing wait", "really starts", 200_000, 200_000, 5_000),
        ("copies", "1048576 to pageable", "1 MiB to pageable", 40_000, 52_900, 53_100),
        ("graph_copies", "duration upload", "from pinned", 1_000, 2_900, 3_100),
        ("graph_copies", "recorded upload", "Nodes with a record", 1, 1, 0.999),
        ("graph_dormant", "added while", "A WHILE node", 0, 0.019, 0.021),
        ("graph_replay", "whole", "timed as a whole", 0, 0, 1),
        ("graph_updates", "changed", "each token changes", 24, 24, 0),
    ],
)
def test_targets_at_their_edges(tmp_path, measure, figure, label, theirs, met, missed):
    bare = {"bare adds": [1], "bare gpt2_training": [1]} if measure == "steps" else {}
    for ours, expected in ((met, "met"), (missed, "missed")):
        output = judge(tmp_path, measure, {figure: [ours]} | bare, {figure: [theirs]})
        assert verdict(output, label) == expected


@pytest.mark.parametrize("measure", ["steps", "graph_replay"])
@pytest.mark.parametrize(("added", "expected"), [(0.079, "met"), (0.081, "missed")])
def test_a_replay_may_add_a_fifth_of_what_nvidias_does(tmp_path, measure, added, expected):
    ours = {"traced resnet_replay": [added], "bare resnet_replay": [1]}
    output = judge(tmp_path, measure, ours, {"traced resnet_replay": [0.4]})
    assert verdict(output, "ResNet-50 graph replay") == expected


@pytest.mark.parametrize(
    ("own", "traced", "after", "expected"),
    [(100, 316, 116, "met"), (100, 317, 117, "missed"), (200, 400, 200, "missed")],
)
def test_graphs_memory_is_held_against_the_lesser_own(tmp_path, own, traced, after, expected):
    ours = {"own": [own << 20], "traced": [traced << 20], "after": [after << 20]}
    output = judge(tmp_path, "graph_memory", ours, {"own": [100 << 20]})
    assert verdict(output, "while they are traced") == verdict(output, "Held after") == expected


@pytest.mark.parametrize(("longest", "expected"), [(14_000, "met"), (30_000, "missed")])
def test_a_first_launch_must_be_linear_as_well_as_fast(tmp_path, longest, expected):
    ours = {"first 2500": [25_000], "first 10000": [10_000], "first 40000": [longest]}
    output = judge(tmp_path, "graph_start", ours, {})
    assert verdict(output, "each of 40,000") == "met"
    assert verdict(output, "longest chain") == expected


def kernels(condition, durations, doubt=0, workload="gpt2_forward"):
    """Ten kernels of each name."""
    figures = {f"{condition}/overlap/{workload}": [0]}
    for name, duration in durations.items():
        statistics = {"count": 10, "median": duration, "total": 10 * duration}
        statistics |= {"marked": 10 if doubt else 0, "doubt": 10 * doubt}
        figures |= {f"{condition}/{k}/{workload}/{name}": [v] for k, v in statistics.items()}
    return figures


def test_a_kernel_name_that_misses_is_shown_with_both_medians(tmp_path):
    ours = kernels("free", {"large": 102_000, "small": 3_000})
    output = judge(tmp_path, "accuracy", ours, kernels("free", {"large": 100_000, "small": 2_000}))
    assert verdict(output, "Kernel time in total") == "met"
    assert verdict(output, "Of 2 kernel names") == "missed"
    assert "gpt2_forward 2.00 -> 3.00, 0/10 marked: small" in output
    assert "marked: large" not in output


@pytest.mark.parametrize(
    ("duration", "doubt", "expected"),
    [(11_400, 0, "met"), (20_000, 0, "missed"), (20_000, 1_000, "missed"), (20_000, 9_000, "met")],
)
def test_a_starved_total_is_close_or_marked_by_enough(tmp_path, duration, doubt, expected):
    ours, theirs = kernels("busy", {"k": duration}, doubt), kernels("busy", {"k": 10_000})
    assert verdict(judge(tmp_path, "accuracy", ours, theirs), "not marked") == expected


def test_a_graphs_kernels_are_judged_and_listed_by_grid(tmp_path):
    name = "void add(float*) <<<12x1x1,256>>>"
    ours, theirs = (kernels("free", {name: ns}, workload="decode_replay") for ns in (2_120, 2_000))
    output = judge(tmp_path, "graph_replay", ours, theirs)
    assert verdict(output, "Kernel time in total: GPT-2 decode") == "missed"
    assert verdict(output, "another count") == "met"
    script = ROOT / "tools/bench/list_kernels.py"
    listing = run([sys.executable, "-B", script, tmp_path / "samples.json"]).stdout
    assert "2.00 2.12 0.08 <<<12x1x1,256>>> add float" in " ".join(listing.split())


def publish(tmp_path, *files, more=()):
    """Without tools/dev, which would install what draws the chart."""
    samples = [word for file in files for word in ("--samples", tmp_path / file)]
    options = ["--reuse", "--publish", "--page", tmp_path / "performance.md", *samples, *more]
    return run([sys.executable, "-B", ROOT / "tools/bench/compare.py", *options])


def test_separate_runs_replace_only_their_own_sections(tmp_path):
    page = Path(shutil.copy(ROOT / "docs/performance.md", tmp_path / "performance.md"))
    before = page.read_text().split("\n#")
    keep(tmp_path / "a", "graphs", {"set": [9]}, machine="an old GPU")
    keep(tmp_path / "b", "graphs", {"set": [1]}, machine="one GPU")
    keep(tmp_path / "c", "footprint", {"load": [1]}, machine="another GPU")
    assert publish(tmp_path, "a", "b", "c").returncode == 0
    after = page.read_text().split("\n#")
    changed = [new for old, new in zip(before, after, strict=True) if new != old]
    assert [section.split("\n\n")[:2] for section in changed] == [
        ["## Editing graphs with nothing enabled", "Measured on one GPU."],
        ["## Load and memory", "Measured on another GPU."],
    ]


def test_a_section_that_the_page_lacks_is_added(tmp_path):
    page = tmp_path / "performance.md"
    page.write_text("<!-- tools/dev bench: begin --><!-- tools/dev bench: end -->")
    keep(tmp_path / "a", "graph_dormant", {"added memory": [0.01]})
    assert publish(tmp_path, "a").returncode == 0
    assert verdict(page.read_text(), "memory nodes") == "met"


def test_a_partial_run_is_not_published(tmp_path):
    page = Path(shutil.copy(ROOT / "docs/performance.md", tmp_path / "performance.md"))
    keep(tmp_path / "a", "graphs", {"set": [1]}, is_whole=False)
    assert "graphs is not published" in publish(tmp_path, "a").stderr
    assert page.read_text() == (ROOT / "docs/performance.md").read_text()


def test_the_methods_and_the_readmes_figures_are_not_stale(tmp_path: Path) -> None:
    pages = ["README.md", "docs/performance.md"]
    (tmp_path / "docs").mkdir()
    for page in pages:
        shutil.copy(ROOT / page, tmp_path / page)
    bench = shutil.copytree(ROOT / "tools/bench", tmp_path / "tools/bench")
    result = run([sys.executable, "-B", bench / "publish.py"])
    assert result.returncode == 0, result.stderr
    for page in pages:
        fresh = (tmp_path / page).read_text()
        assert fresh == (ROOT / page).read_text(), "run python3 tools/bench/publish.py"


def test_the_readme_follows_the_published_figures(tmp_path: Path) -> None:
    page = Path(shutil.copy(ROOT / "docs/performance.md", tmp_path))
    readme = Path(shutil.copy(ROOT / "README.md", tmp_path))
    before = readme.read_text().splitlines()
    ours = {"traced resnet_replay": [-0.14, -0.13, -0.12], "bare resnet_replay": [1], "whole": [0]}
    keep(tmp_path / "a", "graph_replay", ours, {"traced resnet_replay": [0.9]})
    assert publish(tmp_path, "a", more=["--readme", readme]).returncode == 0
    header, row = (line for line in readme.read_text().splitlines() if line not in before)
    assert "paper" in header
    assert row.endswith("graph replay, by node | 90.00% | -13.00% |")
    assert page.read_text().count("`tools/dev bench graph_replay` takes") == 1


def test_publishing_to_another_page_leaves_the_readme_alone(tmp_path: Path) -> None:
    before = (ROOT / "README.md").read_text()
    shutil.copy(ROOT / "docs/performance.md", tmp_path)
    keep(tmp_path / "a", "graph_replay", {"whole": [0]})
    assert publish(tmp_path, "a").returncode == 0
    assert (ROOT / "README.md").read_text() == before
