"""torch.profiler on tracecup, with only LD_PRELOAD set, against NVIDIA's library.

TORCH_PYTHON names an interpreter that has torch and torchvision. The default is python3.
"""

import json
import os
from pathlib import Path
from statistics import quantiles

import pytest

from support.build import LIBRARY, run, succeed

pytestmark = pytest.mark.gpu

PYTHON = os.environ.get("TORCH_PYTHON", "python3")


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    if run([PYTHON, "-c", "import torch, torchvision"], simulated=False, timeout=300).returncode:
        pytest.skip(f"{PYTHON} lacks torch or torchvision; set TORCH_PYTHON")

    def profile(**variables):
        output = tmp_path_factory.mktemp("torch") / "report.json"
        script = Path(__file__).with_name("torch_workloads.py")
        succeed([PYTHON, script, output], simulated=False, timeout=300, **variables)
        report = json.loads(output.read_text())
        assert report["tracecup"] == bool(variables)
        return report["workloads"]

    return profile(), profile(LD_PRELOAD=LIBRARY)


@pytest.mark.parametrize("workload", ["product", "convolution", "attention", "resnet_step"])
def test_same_gpu_work_and_results(reports, workload):
    nvidias, ours = (report[workload] for report in reports)
    assert ours["traced"] == ours["untraced"] == nvidias["untraced"]
    identities = [event["identity"] for event in ours["events"]]
    assert identities == [event["identity"] for event in nvidias["events"]]
    assert identities and all(identity["operator"] for identity in identities)

    kernels = [i for i, identity in enumerate(identities) if identity["grid"]]
    assert all(ours["events"][i]["after_call"] for i in kernels)
    assert not any(event["after_call"] is False for event in ours["events"])

    errors = [ours["events"][i]["duration"] - nvidias["events"][i]["duration"] for i in kernels]
    low, *_, high = cuts = quantiles(errors, n=20, method="inclusive")
    print(
        f"\n{workload}: {len(identities)} operations; kernel durations differ by "
        f"{cuts[9]:+.2f} us (5% to 95%: {low:+.2f} to {high:+.2f})"
    )
