"""The benchmark itself. Its figures are not judged here."""

import json

import pytest

from support.build import PROGRAMS, ROOT, run

pytestmark = pytest.mark.skipif(
    not (PROGRAMS / "saxpy_static").exists(), reason="built without nvcc"
)


def bench(tmp_path, *arguments):
    samples = ["--samples", tmp_path / "samples.json"]
    return run([ROOT / "tools/dev", "bench", "--no-build", *samples, *arguments])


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
    ("ours", "status", "cells"),
    [
        (20, 0, "| 20 ns (10 to 40) | 0.20 (0.10 to 0.40) | ratio at most 0.3: met |"),
        (35, 1, "| 35 ns (10 to 40) | 0.35 (0.10 to 0.40) | ratio at most 0.3: **missed** |"),
    ],
)
def test_a_target_is_judged_by_the_median_run(tmp_path, ours, status, cells):
    results = {
        "tracecup": {"calls/record": [[10], [ours], [40]]},
        "nvidia": {"calls/record": [[90], [100], [300]]},
    }
    kept = {"machine": "paper", "failures": [], "results": results}
    (tmp_path / "samples.json").write_text(json.dumps(kept))
    result = bench(tmp_path, "--reuse")
    assert result.returncode == status
    assert cells in result.stdout
