"""The command-line tool on a PyTorch training script, with the real runtime."""

import socket
from collections import Counter
from pathlib import Path

import pytest
from torch_runs import PYTHON, skip_without_torch

from support.build import TRACECUP, succeed
from support.nsys import nsys_report
from support.runs import needs_gpu, run_together
from support.tool import OUT, counts, stats
from support.traces import Trace, ranges_around

pytestmark = needs_gpu

SCRIPT = Path(__file__).with_name("torch_training.py")
STEPS = [f"step {step}" for step in range(5)]
PHASES = ["load", "forward", "backward", "optimizer"]


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    skip_without_torch()
    train = [PYTHON, "-B", SCRIPT]
    tool = [TRACECUP, "run", "-o", OUT]
    torchrun = [PYTHON, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    commands = {
        "untraced": train,
        "whole": [*tool, "-t", "cuda,nvtx,osrt,cudnn,cublas", *train],
        "profiler_api": [*tool, "-c", "cudaProfilerApi", *train],
        "nvtx": [*tool, "-c", "nvtx", "-p", STEPS[3], *train],
        "torchrun": [*tool, *torchrun, "--master-addr=127.0.0.1", f"--master-port={port}", SCRIPT],
    }
    return run_together(tmp_path_factory, "tool", commands)


def trace_of(run, name=OUT):
    return Trace(run.succeeded().folder / name)


def kernels_of_step(trace, step):
    """By time, since autograd launches from a thread of its own."""
    (span,) = (each for each in trace.of("nvtx") if each.name == step)
    return Counter(
        kernel.name
        for kernel in trace.of("kernel")
        if span.start <= trace.call_of(kernel).start <= span.end
    )


def test_ranges_kernels_and_their_launches_are_shown_together(runs):
    assert runs["whole"].report() == pytest.approx(runs["untraced"].report(), rel=1e-2)
    trace = trace_of(runs["whole"])
    ranges = Counter(trace.names("nvtx"))
    assert [ranges[name] for name in STEPS + PHASES] == [1] * 5 + [5] * 4
    around = {
        (work.category, *ranges_around(trace.call_of(work))) for work in trace.of("kernel", "copy")
    }
    for step in STEPS:
        expected = [("copy", step, "load"), *(("kernel", step, each) for each in PHASES[1:])]
        assert set(expected) <= around
    assert len({trace.call_of(kernel).track for kernel in trace.of("kernel")}) >= 2
    assert any(call.arguments.get("wait") == "stream" for call in trace.of("runtime"))
    assert trace.of("device")[0].name.startswith("NVIDIA")

    summary = (runs["whole"].folder / "log").read_text()
    print(summary)
    assert (
        "elementwise_kernel<" in summary and "NVTX ranges" in summary and "  error:" not in summary
    )


@pytest.mark.parametrize("trigger", ["profiler_api", "nvtx"])
def test_a_capture_range_has_exactly_one_step(runs, trigger):
    trace = trace_of(runs[trigger])
    assert {STEPS[3], *PHASES} <= set(trace.names("nvtx"))
    assert set(STEPS) & set(trace.names("nvtx")) == {STEPS[3]}
    expected = kernels_of_step(trace_of(runs["whole"]), STEPS[3])
    assert (
        expected and Counter(trace.names("kernel")) == kernels_of_step(trace, STEPS[3]) == expected
    )


def test_each_rank_of_torchrun_has_a_file_and_the_named_one_has_both(runs):
    ranks = [trace_of(runs["torchrun"], f"out.rank{rank}.pftrace") for rank in range(2)]
    assert [trace.names("nvtx").count("forward") for trace in ranks] == [5, 5]
    merged = trace_of(runs["torchrun"])
    assert len(merged.of("kernel")) == sum(len(trace.of("kernel")) for trace in ranks) > 0
    assert sum("(rank" in name for name in merged.process_names()) == 2


def test_nsys_finds_the_kernels_of_each_range_in_the_export(runs):
    path = runs["whole"].succeeded().folder / OUT
    succeed([TRACECUP, "export", "-o", "out.sqlite", path])
    kernels = {row["Name"]: int(row["Instances"]) for row in nsys_report("cuda_gpu_kern_sum")}
    assert kernels == counts(stats(path)["kernels"])
    assert {":forward", ":optimizer"} <= {row["NVTX Range"] for row in nsys_report("nvtx_kern_sum")}
