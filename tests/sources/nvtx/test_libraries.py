"""The ranges of NVIDIA's libraries become calls, with their kernels beneath them."""

import sys

import pytest

from support.build import LIBRARY, PROGRAMS, TRACECUP, native_only, succeed
from support.tool import OUT, counts, diagnostics, query, record, stats
from support.traces import Trace, ranges_around

CONVOLUTION = "domain cuDNN push cudnnBackendExecute {} domain cuDNN pop"
PRODUCT = "domain cuBLAS push cublasLtMatmul launch 2 pop"


def test_a_kernel_belongs_to_the_outermost_call():
    script = f"push step {CONVOLUTION.format(f'launch 1 {PRODUCT}')} {PRODUCT} launch 3 sync"
    summary = record(script, "-t", "cuda,cudnn,cublas,cusparse")

    trace = Trace(OUT)
    assert [each.arguments.get("library_call") for each in trace.of("kernel")] == [
        *["cuDNN:cudnnBackendExecute"] * 2,
        "cuBLAS:cublasLtMatmul",
        None,
    ]
    inner = trace.call_of(trace.of("kernel")[1])
    assert ranges_around(inner) == ["step", "cudnnBackendExecute", "cublasLtMatmul"]
    rows = {row["name"]: (row["count"], counts(row["work"])) for row in stats()["libraries"]}
    assert rows == {
        "cuDNN:cudnnBackendExecute": (1, {"spin": 2}),
        "cuBLAS:cublasLtMatmul": (2, {"spin": 1}),
    }
    assert "2 cuBLAS calls, 1 cuDNN call, 1 NVTX event" in summary
    assert summary.count("cudnnBackendExecute") == 1
    assert summary.count("call was traced") == summary.count("no cuSPARSE call was traced") == 1

    succeed([TRACECUP, "export", "-o", "out.sqlite", OUT])
    sql = """SELECT s.value FROM CUDNN_EVENTS c JOIN StringIds s ON s.id = c.nameId
             JOIN CUPTI_ACTIVITY_KIND_RUNTIME r ON r.start BETWEEN c.start AND c.end
             JOIN CUPTI_ACTIVITY_KIND_KERNEL USING (correlationId)"""
    assert query("out.sqlite", sql) == [("cudnnBackendExecute",)] * 2


def test_a_node_belongs_to_the_call_that_was_captured():
    record(f"init capture {PRODUCT} end-capture replay replay sync")
    (row,) = stats()["libraries"]
    assert (row["count"], counts(row["work"])) == (1, {"spin": 2})


def test_collectives_are_numbered_in_each_communicator_from_the_start():
    succeed([TRACECUP, "run", "-o", OUT, "-c", "nvtx", "-p", "late", PROGRAMS / "payloads", "nccl"])
    calls = [each for each in Trace(OUT).of("nvtx") if each.name != "late"]
    assert [
        (each.name, *map(each.arguments.get, ("communicator", "bytes", "sequence")))
        for each in calls
    ] == [
        ("ncclAllReduce", 7, 4096, 1),
        ("ncclSend", 7, 8, None),
        ("ncclBroadcast", 9, 16, 0),
        ("ncclAllGather", 7, 64, 2),
    ]


JAX = """
import ctypes as c, os, sys
cupti, nvtx = c.CDLL("libcupti.so.13"), c.CDLL(sys.argv[1])
def subscribe():
    assert cupti.cuptiSubscribe(c.byref(c.c_void_p()), None, None) == 0
for step in sys.argv[2:]:
    subscribe() if step == "subscribe" else nvtx.createDomain(step.encode())
os.write(2, b"went on\\n")
"""


@native_only
@pytest.mark.parametrize(
    ("sources", "steps", "is_lost"),
    [
        ("cuda,nvtx", "TSL subscribe", True),
        ("cuda,nvtx", "subscribe TSL", True),
        ("cuda,nvtx", "TSL", False),
        ("cuda,nvtx", "other subscribe", False),
        ("cuda", "TSL subscribe", False),
    ],
)
def test_jax_is_told_at_once_that_it_loses_its_annotations(sources, steps, is_lost):
    program = [sys.executable, "-c", JAX.replace("libcupti.so.13", str(LIBRARY))]
    command = [TRACECUP, "run", "-o", OUT, "-t", sources, *program]
    errors = succeed([*command, PROGRAMS / "libnvtx_from_c.so", *steps.split()]).stderr
    at_once = errors.partition("went on")[0]
    assert ("warning: this process's own JAX profile" in at_once) == is_lost
    assert ("use tracecup run -t cuda" in at_once) == is_lost
    assert ("annotations-diverted" in diagnostics(stats())) == is_lost


@pytest.mark.parametrize("options", [[], ["--python-backtrace=none"]])
def test_only_the_librarys_own_domain_takes_its_kernels(options):
    record(
        f"domain cudnn_benchmark push epoch {CONVOLUTION.format('launch 1')} launch 2 sync",
        *options,
    )
    report = stats()
    rows = {row["name"]: counts(row["work"]) for row in report["libraries"]}
    assert rows == {"cuDNN:cudnnBackendExecute": {"spin": 1}}
    assert bool(report["sites"]) != bool(options)
