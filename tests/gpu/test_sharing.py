"""torch.profiler in a process that another tool traces. Each must see what it sees alone."""

from collections import Counter

import pytest
from torch_runs import check_profiles_match, profiles, skip_without_torch, torch_client

from support.build import LIBRARY, TRACECUP
from support.nsys import Report, recording_command
from support.runs import needs_gpu, run_together
from support.traces import Trace

pytestmark = needs_gpu

WORKLOAD = "graph_replay"
PROFILED = torch_client(WORKLOAD)
UNPROFILED = torch_client(WORKLOAD, "--no-profiler")


def run_apart_and_together(tmp_path_factory, group, tool_alone, together):
    skip_without_torch()
    commands = {"profiler_alone": PROFILED, "tool_alone": tool_alone, "together": together}
    return run_together(tmp_path_factory, group, commands)


@pytest.fixture(scope="module")
def under_run(tmp_path_factory):
    tool = [TRACECUP, "run", "-o", "out.pftrace", "--"]
    return run_apart_and_together(tmp_path_factory, "under_run", tool + UNPROFILED, tool + PROFILED)


@pytest.fixture(scope="module")
def beside_nsys(tmp_path_factory):
    nodes = "--cuda-graph-trace=node"
    alone = recording_command(UNPROFILED, nodes)
    together = recording_command(PROFILED, nodes, f"--env-var=LD_PRELOAD={LIBRARY}")
    return run_apart_and_together(tmp_path_factory, "beside_nsys", alone, together)


def check_tool_sees_the_same(runs, kernel_names):
    together, alone = (kernel_names(runs[name].succeeded()) for name in ("together", "tool_alone"))
    counts = (sorted(Counter(names).items()) for names in (together, alone))
    runs["together"].check_same("kernel counts", *counts)

    # The tool sees the workload's untraced pass as well, so graph kernels cannot be missing.
    events = profiles(runs["profiler_alone"], WORKLOAD)[0]["events"]
    least = 2 * sum(1 for event in events if event["identity"]["grid"])
    runs["tool_alone"].check(0 < least <= len(alone), f"{len(alone)} kernels, of at least {least}")


@pytest.mark.parametrize("tool", ["under_run", "beside_nsys"])
def test_the_profiler_sees_what_it_sees_alone_on_nvidias_library(request, tool):
    runs = request.getfixturevalue(tool)
    check_profiles_match(runs["together"], runs["profiler_alone"], WORKLOAD)


def test_tracecup_run_sees_what_it_sees_alone(under_run):
    check_tool_sees_the_same(
        under_run, lambda run: Trace(run.folder / "out.pftrace").names("kernel")
    )


def test_nsys_on_nvidias_library_sees_what_it_sees_alone(beside_nsys):
    def kernel_names(run):
        report = Report(run)
        report.check_library(tracecup=False)
        return report.kernel_names()

    check_tool_sees_the_same(beside_nsys, kernel_names)
