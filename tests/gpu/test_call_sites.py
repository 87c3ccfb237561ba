"""From real kernels back to their lines and their libraries' calls."""

from pathlib import Path

import pytest
from torch_runs import PYTHON, skip_without_torch

from support.build import PROGRAMS, ROOT, TRACECUP
from support.runs import needs_gpu, run_together
from support.tool import OUT, stats
from support.traces import Trace, ranges_around

pytestmark = needs_gpu

PLANTED = Path(__file__).with_name("torch_planted.py")
LIBRARIES = [PYTHON, "-B", Path(__file__).with_name("torch_libraries.py")]
AS_FOR_NSYS = "-t cuda,nvtx,osrt,cudnn,cublas -x true -o cudnn_test --cuda-event-trace=false"
STEPS = 20


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    skip_without_torch()
    run = [TRACECUP, "run", "-o", OUT]
    commands = {
        "planted": [*run, "-c", "cudaProfilerApi", PYTHON, "-B", PLANTED],
        "cudnn": [TRACECUP, "profile", *AS_FOR_NSYS.split(), *LIBRARIES],
        "libraries": [*run, "-t", "cuda,cudnn,cublas,cusparse,cusolver", *LIBRARIES, "all"],
        "pytorch": [*run, "--pytorch=autograd-nvtx,functions-trace", *LIBRARIES, "all"],
        "native": [*run, PROGRAMS / "saxpy_static"],
    }
    return run_together(tmp_path_factory, "sites", commands)


def report_of(run, name=OUT):
    return stats(run.succeeded().folder / name)


@pytest.mark.parametrize(
    ("line", "table", "what", "least"),
    [
        ("pageable", "sites", "HtoD (pageable to device)", STEPS),
        ("item", "api-sites", "cudaStreamSynchronize", STEPS),
        ("tiny", "sites", "kernels", 100 * STEPS),
        ("churn", "api-sites", "cudaMalloc", STEPS),
        ("churn", "memory", "", STEPS),
        ("backward", "sites", "kernels", 4 * STEPS),
        ("captured", "sites", "kernels", STEPS),
    ],
)
def test_each_mistake_leads_to_its_line(runs, line, table, what, least):
    rows = report_of(runs["planted"])[table]
    (row,) = (each for each in rows if each["name"].endswith(line) and each["shape"] == what)
    assert row["count"] >= least


def test_the_gpu_was_idle_for_the_loader_and_all_work_has_a_line(runs):
    report = report_of(runs["planted"])
    assert report["idle"][0]["name"].endswith("in main: batch = next(loader)  # loader")
    assert all(PLANTED.name in row["name"] for row in report["sites"])
    totals = [sum(row["count"] for row in report[each]) for each in ("sites", "kernels", "copies")]
    assert totals[0] == totals[1] + totals[2]
    counters = {each["name"]: each for each in report["counters"]}
    assert counters["memory in use (B)"]["max"] >= 256 << 20
    assert 100 < counters["SM clock (MHz)"]["mean"] < 5000 and counters["power (mW)"]["min"] > 1000


def test_the_command_for_nsys_shows_cudnns_calls_above_their_kernels(runs):
    run = runs["cudnn"]
    calls = {row["name"]: row for row in report_of(run, "cudnn_test.pftrace")["libraries"]}
    call = calls["cuDNN:cudnnBackendExecute"]
    assert call["count"] == 10 and call["work"]
    trace = Trace(run.folder / "cudnn_test.pftrace")
    assert trace.of("osrt")
    for kernel in trace.of("kernel"):
        assert "cudnnBackendExecute" in ranges_around(trace.call_of(kernel))
        assert "conv2d(images, weights)" in kernel.arguments["site"]
    summary = (run.folder / "log").read_text()
    assert "cuDNN calls" in summary and "  error:" not in summary


@pytest.mark.parametrize("library", ["cuDNN", "cuBLAS", "cuSPARSE", "cuSOLVER"])
def test_each_librarys_calls_have_their_kernels(runs, library):
    rows = report_of(runs["libraries"])["libraries"]
    assert any(row["name"].startswith(f"{library}:") and row["work"] for row in rows)


def test_pytorch_annotates_its_operators_and_modules(runs):
    names = {row["name"].partition(",")[0] for row in report_of(runs["pytorch"])["nvtx"]}
    assert {"aten::conv2d", "Linear"} <= names


def test_a_launch_in_cuda_cpp_leads_to_its_line(runs):
    lines = (ROOT / "tests/programs/saxpy.cu").read_text().split("\n")
    launches = {f"saxpy.cu:{number}" for number, line in enumerate(lines, 1) if "<<<" in line}
    rows = [row for row in report_of(runs["native"])["sites"] if row["shape"] == "kernels"]
    assert {row["name"].partition(" in ")[0].rpartition("/")[2] for row in rows} == launches
