"""Writes PyTorch's trace of some work, from Kineto or from its own CUPTI monitor."""

import sys

import torch
from torch.profiler import ProfilerActivity, profile, record_function

from gpu import Gpu, subscribers_share

gpu = Gpu()
torch.cuda.synchronize = gpu.synchronize
cuda = ProfilerActivity.CUDA
if sys.argv[1] == "monitor":
    # The build on PyPI is for an older CUDA than its monitor asks for.
    torch.version.cuda = "13.5"
    torch.cuda.get_device_capability = lambda _: (9, 0)
    options = torch.profiler.CuspyConfig(enable_environment_counters=True)
    cuda = {cuda: torch.profiler.ProfilerActivityConfig(profiler_configs=[options])}
with profile(activities=[ProfilerActivity.CPU, cuda]) as profiler, record_function("step"):
    assert subscribers_share() == (sys.argv[1] == "monitor")
    gpu.work()
profiler.export_chrome_trace("trace.json")
print(gpu.stream_id())
