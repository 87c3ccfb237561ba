"""The benchmarks whose targets tracecup is known to meet. Nothing else may be using the GPU."""

import pytest

from support.build import ROOT, run

pytestmark = pytest.mark.gpu


@pytest.mark.parametrize("measure", ["checkpoint", "weak", "copies", "graph_copies", "graph_start"])
def test_benchmark_meets_its_targets(measure, tmp_path):
    bench = [
        ROOT / "tools/dev",
        "bench",
        "--no-build",
        "--samples",
        tmp_path / "samples.json",
        measure,
    ]
    result = run(bench, simulated=False, timeout=600)
    print(result.stdout, result.stderr)
    assert result.returncode == 0
