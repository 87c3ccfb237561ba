"""A training script with NVTX ranges, as people annotate one for Nsight Systems."""

import json
import os
from pathlib import Path

import torch
from torch import nn
from torch.cuda import nvtx, profiler

STEPS = 5
PROFILED_STEP = 3


def main():
    torch.manual_seed(0)
    layers = [nn.Conv2d(3, 32, 3), nn.BatchNorm2d(32), nn.ReLU(), nn.Flatten()]
    model = nn.Sequential(*layers, nn.Linear(32 * 30 * 30, 10)).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.001, momentum=0.9)
    images, labels = torch.randn(64, 3, 32, 32).pin_memory(), torch.randint(10, (64,)).pin_memory()
    losses = []
    for step in range(STEPS):
        if step == PROFILED_STEP:
            profiler.start()
        with nvtx.range(f"step {step}"):
            with nvtx.range("load"):
                batch = images.cuda(non_blocking=True), labels.cuda(non_blocking=True)
            with nvtx.range("forward"):
                loss = nn.functional.cross_entropy(model(batch[0]), batch[1])
            with nvtx.range("backward"):
                optimizer.zero_grad()
                loss.backward()
            with nvtx.range("optimizer"):
                optimizer.step()
            losses.append(loss.item())
        if step == PROFILED_STEP:
            profiler.stop()
    Path(f"report{os.environ.get('RANK', '')}.json").write_text(json.dumps(losses))


if __name__ == "__main__":
    main()
