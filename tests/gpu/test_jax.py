"""jax.profiler.trace on tracecup, against NVIDIA's library.

JAX_PYTHON names an interpreter that has jax and its CUDA plugin. The default is python3.
"""

import os
import re
from pathlib import Path

import pytest

from support.build import LIBRARY, TOOLKIT, TRACECUP
from support.runs import needs_gpu, run_together, skip_without_modules, with_variables

pytestmark = needs_gpu

PYTHON = os.environ.get("JAX_PYTHON", "python3")
FLAGS = {
    "plain": "--xla_gpu_enable_command_buffer=",
    # Otherwise XLA makes no graph of so few kernels, and may set graphs aside while profiling.
    "graphs": "--xla_gpu_graph_min_graph_size=1 --xla_enable_command_buffers_during_profiling=true",
}
# Two functions of three kernels, called three times each.
KERNELS = 18
LOOP_FLAGS = (
    "--xla_gpu_enable_command_buffer=FUSION,CUBLAS,CUBLASLT,CUSTOM_CALL,CONDITIONAL,WHILE "
    # So the matmul is cuBLAS's, which XLA captures as a child graph of the loop's body.
    f"--xla_gpu_enable_triton_gemm=false {FLAGS['graphs']}"
)
LOOP_TURNS = [3, 7, 12]


def jax_client(script, flags):
    return with_variables(
        [PYTHON, "-B", Path(__file__).with_name(script)],
        JAX_PLATFORMS="cuda",
        XLA_PYTHON_CLIENT_PREALLOCATE="false",
        # Tuning picks kernels by timing them, so two processes would differ.
        XLA_FLAGS=f"--xla_gpu_autotune_level=0 {flags}",
    )


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    skip_without_modules(PYTHON, "JAX_PYTHON", "jax", f"jax_cuda{TOOLKIT['major']}_plugin")
    clients = {mode: jax_client("jax_client.py", flags) for mode, flags in FLAGS.items()}
    clients["loop"] = jax_client("jax_loop_client.py", LOOP_FLAGS)
    commands = {}
    for mode, client in clients.items():
        commands[f"{mode}.nvidia"] = client
        commands[f"{mode}.tracecup"] = with_variables(client, LD_PRELOAD=LIBRARY)
    commands["plain.exec"] = [TRACECUP, "exec", "--", *commands["plain.nvidia"]]
    return run_together(tmp_path_factory, "jax", commands)


def identities(run):
    return [event["identity"] for event in run.report()["events"]]


@pytest.mark.parametrize("mode", FLAGS)
def test_same_gpu_work_attribution_and_results(runs, mode):
    ours, nvidias = runs[f"{mode}.tracecup"], runs[f"{mode}.nvidia"]
    nvidias.check(not nvidias.report()["on_tracecup"], "tracecup answered")
    ours.check(ours.report()["on_tracecup"], "tracecup did not answer")
    ours.check_same("GPU events", identities(ours), identities(nvidias))
    early = [event for event in ours.report()["events"] if event["after_call"] is False]
    ours.check(not early, f"before their calls: {early[:3]}")
    results = ours.report()["results"] + nvidias.report()["results"]
    ours.check(len(set(results)) == 1, f"results differ: {results}")


@pytest.mark.parametrize("mode", FLAGS)
def test_kernels_are_attributed_and_come_from_graphs_only_when_asked(runs, mode):
    ours = runs[f"{mode}.tracecup"]
    kernels = [each for each in identities(ours) if "kernel_details" in each]
    ours.check(len(kernels) >= KERNELS, f"only {len(kernels)} kernels: {kernels[:3]}")
    strays = [each for each in kernels if not (each["call"] and each.get("hlo_module"))]
    ours.check(not strays, f"without a call or a module: {strays[:3]}")

    launched = [each for each in kernels if each["from_graph"] and "GraphLaunch" in each["call"]]
    functions = ["jit_first_run_in_profile", "jit_run_before_profile"] if mode == "graphs" else []
    ours.check_same("modules with graphs", sorted({k["hlo_module"] for k in launched}), functions)


def test_exec_keeps_the_attribution_though_it_attaches_nvtx(runs):
    ours = runs["plain.exec"]
    ours.check(ours.report()["on_tracecup"], "tracecup did not answer")
    ours.check_same("GPU events", identities(ours), identities(runs["plain.nvidia"]))


@pytest.mark.parametrize("library", ["nvidia", "tracecup"])
def test_a_while_loop_is_one_graph_launch_with_the_right_result(runs, library):
    """Had XLA kept the loop on the host, each turn would be a launch."""
    run = runs[f"loop.{library}"]
    report = run.report()
    run.check(report["on_tracecup"] == (library == "tracecup"), "the other library answered")
    run.check_same("results", report["results"], [[[2.0**turns] for turns in LOOP_TURNS]] * 2)
    run.check(len(report["launches"]) == len(LOOP_TURNS), f"launches: {report['launches']}")


def test_a_while_loop_shows_every_turn(runs):
    ours = runs["loop.tracecup"]
    launches = ours.report()["launches"]
    ours.check(len(launches) == len(LOOP_TURNS), f"launches: {launches}")
    # XLA has the condition both before the loop and at the end of its body.
    for nodes, turns in zip(launches, LOOP_TURNS, strict=True):
        ours.check(set(nodes.values()) == {1, turns}, f"not once or {turns} times: {nodes}")
        matmuls = [n for node, n in nodes.items() if re.search("gemm|cutlass|nvjet|dot", node)]
        ours.check(set(matmuls) == {turns}, f"the matmul has not {turns} turns: {nodes}")

    nvidias, shown = (
        {node.rpartition(" #")[0] for nodes in run.report()["launches"] for node in nodes}
        for run in (runs["loop.nvidia"], ours)
    )
    # In a loop's body the driver copies with a kernel of its own. We record the copy.
    nvidias = {name for name in nvidias if not name.startswith("memcpy")}
    ours.check(nvidias <= shown, f"only NVIDIA's library shows {nvidias - shown}")
