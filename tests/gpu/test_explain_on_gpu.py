"""explain and diff on real loops. Each runs alone, since their times are judged."""

import os
import subprocess
from pathlib import Path

import pytest
from torch_runs import PYTHON, skip_without_torch

from support.build import BUILD
from support.jobs import diff, explain
from support.runs import needs_gpu

pytestmark = needs_gpu

SCRIPT = Path(__file__).with_name("torch_mistakes.py")
FINDINGS = {
    "pageable": "pageable-copy",
    "item": "synchronisation",
    "tiny": "launch-bound",
    "churn": "allocation",
    "loader": "host",
    "exposed": "exposed-communication",
    "straggler": "straggler",
}
HEALTHY = ["transformer", "convolutions", "replay"]


def start(folder, names, **variables):
    folder.mkdir(exist_ok=True)
    environment = os.environ | {"PYTHONPATH": str(BUILD / "python")} | variables
    command = ["timeout", "120", PYTHON, "-B", SCRIPT, *names]
    return subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True)


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """The folder, and each loop's time for a step."""
    skip_without_torch()
    folder = tmp_path_factory.mktemp("explain")
    times = start(folder, ["steady", *HEALTHY, *[*FINDINGS][:-1]]).communicate()[0]
    start(folder / "again", ["steady", "regressed"]).communicate()
    ranks = [start(folder, ["straggler"], RANK=rank, WORLD_SIZE="2") for rank in "01"]
    times += "".join(each.communicate()[0] for each in ranks)
    lines = (line.split() for line in times.splitlines() if not line.startswith("NCCL"))
    return folder, {name: int(ns) for name, ns in lines}


@pytest.mark.parametrize("name", FINDINGS)
def test_the_top_finding_is_at_the_line_and_its_fix_saves_what_it_says(runs, name):
    folder, times = runs
    top = explain(*folder.glob(f"{name}.*pftrace"))["findings"][0]
    saved = 100 * (1 - times[f"{name}-fixed"] / times[name])
    print(f"{name}: predicted {top['saving_percent']:.1f}% of a step, saved {saved:.1f}%")
    assert top["id"] == FINDINGS[name] and top["site"].endswith(f"# {name}")
    assert saved == pytest.approx(top["saving_percent"], rel=0.3)


@pytest.mark.parametrize("name", HEALTHY)
def test_a_healthy_loop_has_its_step_and_no_large_finding(runs, name):
    result = explain(runs[0] / f"{name}.pftrace")
    assert result["step_ns"] == pytest.approx(runs[1][name], rel=0.05)
    assert all(each["saving_percent"] <= 5 for each in result["findings"])


def test_diff_finds_nothing_but_the_kernel_that_has_five_percent_more_to_do(runs):
    same, slower = (
        diff(runs[0] / "steady.pftrace", runs[0] / f"again/{name}.pftrace")
        for name in ("steady", "regressed")
    )
    assert not any(same[key] for key in ("step_changed", "parts", "kernels", "sites"))
    (kernel,), (site,) = slower["kernels"], slower["sites"]
    assert "sin_" in kernel["name"] and site["name"].endswith("values.sin_())")
    assert kernel["after_ns"] / kernel["before_ns"] == pytest.approx(1.05, abs=0.015)
