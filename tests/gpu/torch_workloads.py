"""Profiles four workloads with torch.profiler, and writes what it saw as JSON.

Usage: torch_workloads.py OUTPUT
"""

import ctypes
import hashlib
import json
import os
import sys
import tempfile

os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"

import torch  # noqa: E402
import torchvision  # noqa: E402
from torch.nn import functional  # noqa: E402

GPU_CATEGORIES = ("kernel", "gpu_memcpy", "gpu_memset")
COMPARED = ("grid", "block", "registers per thread", "shared memory", "bytes")


def product():
    a, b = (torch.randn(1024, 1024).cuda().half() for _ in range(2))
    return (a @ b).float() @ b.float()


def convolution():
    images = torch.randn(16, 64, 56, 56).pin_memory().cuda(non_blocking=True).half()
    return functional.conv2d(images, torch.randn(128, 64, 3, 3).cuda().half(), padding=1)


def attention():
    q, k, v = (torch.randn(4, 8, 512, 64).cuda().bfloat16() for _ in range(3))
    return functional.scaled_dot_product_attention(q, k, v, is_causal=True)


def resnet_step():
    model = torchvision.models.resnet50().cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
    with torch.autocast("cuda", torch.bfloat16):
        output = model(torch.randn(16, 3, 224, 224).cuda())
        loss = functional.cross_entropy(output, torch.randint(1000, (16,)).cuda())
    loss.backward()
    optimizer.step()
    return torch.cat([parameter.flatten() for parameter in model.parameters()])


def digest(workload):
    torch.manual_seed(0)
    return hashlib.sha256(workload().detach().float().cpu().numpy().tobytes()).hexdigest()


def gpu_events(profile):
    with tempfile.NamedTemporaryFile(suffix=".json") as file:
        profile.export_chrome_trace(file.name)
        with open(file.name) as exported:
            events = json.load(exported)["traceEvents"]

    def index(categories, key):
        return {e["args"].get(key): e for e in events if e.get("cat") in categories}

    operators = index(("cpu_op",), "External id")
    calls = index(("cuda_runtime", "cuda_driver"), "correlation")
    found = [event for event in events if event.get("cat") in GPU_CATEGORIES]
    for event in sorted(found, key=lambda e: e["args"]["correlation"]):
        arguments = event["args"]
        call = calls.get(arguments["correlation"])
        yield {
            "identity": {
                "name": event["name"],
                "operator": operators.get(arguments.get("External id"), {}).get("name"),
                **{key: arguments.get(key) for key in COMPARED},
            },
            "duration": event["dur"],
            # PyTorch draws no driver call but a launch, so cuDNN's memsets have none.
            "after_call": call and call["ts"] <= event["ts"],
        }


def main():
    torch.backends.cudnn.deterministic = True
    report = {"tracecup": hasattr(ctypes.CDLL(None), "tracecupGetVersion"), "workloads": {}}
    workloads = (product, convolution, attention, resnet_step)
    untraced = {workload: digest(workload) for workload in workloads}
    for workload in workloads:
        with torch.profiler.profile() as profile:
            traced = digest(workload)
        report["workloads"][workload.__name__] = {
            "untraced": untraced[workload],
            "traced": traced,
            "events": list(gpu_events(profile)),
        }
    with open(sys.argv[1], "w") as file:
        json.dump(report, file)


if __name__ == "__main__":
    main()
