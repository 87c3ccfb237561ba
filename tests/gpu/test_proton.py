"""Triton's Proton on tracecup, against the copy of NVIDIA's library that Triton ships."""

from pathlib import Path

import pytest
from torch_runs import PYTHON, skip_without_torch

from support.build import LIBRARY, TRACECUP
from support.runs import needs_gpu, run_together, with_variables

pytestmark = needs_gpu

ROUTES = ["exec", "lib_path"]
# How many steps each of the client's scopes runs. A step is two kernels, and makes x 2x + 2.
STEPS = {"plain": 3, "nvtx": 1, "graph": 3, "older_graph": 3}
RESULT = 2.0 ** (sum(STEPS.values()) + 2) - 2


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    skip_without_torch("triton")
    client = [PYTHON, "-B", Path(__file__).with_name("proton_client.py")]
    commands = {
        "nvidia": client,
        "exec": [TRACECUP, "exec", "--", *client],
        "lib_path": with_variables(client, TRITON_CUPTI_LIB_PATH=LIBRARY.parent),
    }
    return run_together(tmp_path_factory, "proton", commands)


def kernels_in(run, scope):
    return [kernel for kernel in run.report()["kernels"] if kernel["path"][0] == scope]


@pytest.mark.parametrize("route", ["nvidia", *ROUTES])
def test_the_chosen_library_answers_and_the_result_is_right(runs, route):
    report = runs[route].report()
    answer = [report["on_tracecup"], report["result"]]
    runs[route].check_same("library and result", answer, [route != "nvidia", [RESULT]])


@pytest.mark.parametrize(
    ("route", "scope"),
    [
        (route, scope)
        for route in ROUTES
        for scope in STEPS
        # There the graph is older than the library too, so its kernels cannot be told apart.
        if (route, scope) != ("lib_path", "older_graph")
    ],
)
def test_same_kernels_under_the_same_frames(runs, route, scope):
    ours = runs[route]
    kernels = kernels_in(ours, scope)
    ours.check_same("kernels", kernels, kernels_in(runs["nvidia"], scope))
    frame = {"nvtx": "range", "graph": "<captured_at>"}.get(scope, scope)
    increments = [[frame in k["path"], k["count"]] for k in kernels if k["path"][-1] == "increment"]
    ours.check(increments == [[True, STEPS[scope]]], f"wrong count, or not in {frame}: {kernels}")
