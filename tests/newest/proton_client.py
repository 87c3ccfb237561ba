"""Writes Proton's profile of some work."""

from types import SimpleNamespace

import triton
from triton import profiler

from gpu import Gpu

# Triton asks PyTorch for the GPU, whose runtime cannot start.
target = SimpleNamespace(backend="cuda", arch=90)
triton.runtime.driver.set_active(SimpleNamespace(get_current_target=lambda: target))
gpu = Gpu()
profiler.start("profile")
with profiler.scope("step"):
    gpu.launch(3)
    gpu.launch(3)
with profiler.scope("last"):
    gpu.launch(4)
gpu.synchronize()
profiler.finalize()
