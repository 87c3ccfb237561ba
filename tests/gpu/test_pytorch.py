"""torch.profiler on tracecup, with only LD_PRELOAD set, against NVIDIA's library."""

from statistics import quantiles

import pytest
from torch_runs import check_profiles_match, profiles, skip_without_torch, torch_client

from support.build import LIBRARY
from support.runs import needs_gpu, run_together, with_variables

pytestmark = needs_gpu

WORKLOADS = ["product", "convolution", "attention", "resnet_step"]


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    skip_without_torch("torchvision")
    client = torch_client(*WORKLOADS)
    # One after the other, since durations are compared.
    first = run_together(tmp_path_factory, "torch", {"nvidia": client})
    preloaded = with_variables(client, LD_PRELOAD=LIBRARY)
    return first | run_together(tmp_path_factory, "torch", {"tracecup": preloaded})


@pytest.mark.parametrize("workload", WORKLOADS)
def test_same_gpu_work_and_results(runs, workload):
    check_profiles_match(runs["tracecup"], runs["nvidia"], workload)
    ours, nvidias = (profiles(runs[name], workload)[0]["events"] for name in ("tracecup", "nvidia"))
    assert all(event["identity"]["operator"] for event in ours)

    pairs = zip(ours, nvidias, strict=True)
    errors = [a["duration"] - b["duration"] for a, b in pairs if a["identity"]["grid"]]
    low, *_, high = cuts = quantiles(errors, n=20, method="inclusive")
    print(
        f"\n{workload}: {len(ours)} operations; kernel durations differ by "
        f"{cuts[9]:+.2f} us (5% to 95%: {low:+.2f} to {high:+.2f})"
    )
