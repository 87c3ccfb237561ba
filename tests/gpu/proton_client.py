"""Runs Triton and PyTorch kernels under Proton, and writes what it saw to report.json."""

import json
from pathlib import Path

import torch
import triton
import triton.language as tl
import triton.profiler as proton
from subscriber import tracecup_has_subscriber

SIZE = 256


@triton.jit
def increment(values, size: tl.constexpr):
    addresses = values + tl.arange(0, size)
    tl.store(addresses, tl.load(addresses) + 1)


def step(values):
    with proton.scope("triton"):
        increment[(1,)](values, SIZE)
    with proton.scope("torch"):
        values.mul_(2)


def capture(values):
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step(values)
    return graph


def kernels(frame, path):
    """The path of each leaf that has GPU time, with its count."""
    for child in frame["children"]:
        yield from kernels(child, [*path, child["frame"]["name"]])
    if not frame["children"] and frame["metrics"].get("time (ns)"):
        yield {"path": path, "count": frame["metrics"]["count"]}


def main():
    values = torch.zeros(SIZE, device="cuda")
    step(values)
    older_graph = capture(values)

    proton.start("profile")
    on_tracecup = tracecup_has_subscriber()
    with proton.scope("plain"):
        for _ in range(3):
            step(values)
    with proton.scope("nvtx"), torch.cuda.nvtx.range("range"):
        step(values)
    with proton.scope("capture"):
        graph = capture(values)
    for name, each in (("graph", graph), ("older_graph", older_graph)):
        with proton.scope(name):
            for _ in range(3):
                each.replay()
    torch.cuda.synchronize()
    proton.finalize()

    root = json.loads(Path("profile.hatchet").read_text())[0]
    found = sorted(kernels(root, []), key=lambda kernel: kernel["path"])
    report = {"on_tracecup": on_tracecup, "result": values.unique().tolist(), "kernels": found}
    Path("report.json").write_text(json.dumps(report))


if __name__ == "__main__":
    main()
