"""torch.profiler on CUDA graphs that were built before the first profile."""

import pytest
from torch_runs import check_profiles_match, profiles, skip_without_torch, torch_client

from support.build import LIBRARY
from support.runs import needs_gpu, run_together, with_variables

pytestmark = needs_gpu

WORKLOADS = ["graph_replay", "reduce_overhead"]
PROFILES = 3
ALLOCATING = "eager_and_allocating_replay"


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    skip_without_torch("triton")
    commands = {}
    for workload in WORKLOADS:
        # After its first profile, CUPTI 13.0 gives graph kernels wrong correlation ids.
        commands[f"{workload}.nvidia"] = torch_client(workload)
        for teardown in (0, 1):
            commands[f"{workload}.teardown_{teardown}"] = with_variables(
                torch_client(workload, f"--profiles={PROFILES}"),
                LD_PRELOAD=LIBRARY,
                TEARDOWN_CUPTI=teardown,
            )
    allocating = with_variables(
        torch_client(ALLOCATING, f"--profiles={PROFILES}"),
        PYTORCH_CUDA_ALLOC_CONF="backend:cudaMallocAsync",
    )
    commands["allocating.nvidia"] = allocating
    commands["allocating.tracecup"] = with_variables(allocating, LD_PRELOAD=LIBRARY)
    return run_together(tmp_path_factory, "torch_graphs", commands)


@pytest.mark.parametrize("teardown", [0, 1])
@pytest.mark.parametrize("workload", WORKLOADS)
def test_every_profile_has_nvidias_events_and_the_untraced_result(runs, workload, teardown):
    ours, nvidias = runs[f"{workload}.teardown_{teardown}"], runs[f"{workload}.nvidia"]
    check_profiles_match(ours, nvidias, workload)

    events = profiles(nvidias, workload)[0]["events"]
    origins = {event["from_graph"] for event in events if event["identity"]["grid"]}
    nvidias.check(origins == {False, True}, f"graph or plain kernels are missing: {events}")
    subscribed = [profile["stays_subscribed"] for profile in profiles(ours, workload)]
    ours.check_same("subscriptions left by profiles", subscribed, [not teardown] * PROFILES)


def kernels(profile, from_graph):
    events = (event for event in profile["events"] if event["from_graph"] == from_graph)
    identities = (event["identity"] for event in events)
    return [[each["name"], each["grid"], each["block"]] for each in identities if each["grid"]]


def test_a_graph_with_memory_nodes_lists_the_kernels_of_eager_mode(runs):
    """The workload asserts that its graph has allocation nodes."""
    ours, nvidias = runs["allocating.tracecup"], runs["allocating.nvidia"]
    expected = profiles(nvidias, ALLOCATING)[0]
    nvidias.check(not expected["on_tracecup"], "tracecup answered")
    for number, profile in enumerate(profiles(ours, ALLOCATING)):
        ours.check(profile["on_tracecup"], f"tracecup did not answer profile {number}")
        eager, replayed = kernels(profile, False), kernels(profile, True)
        ours.check(len(eager) >= 8, f"four layers and their activations are not all here: {eager}")
        ours.check_same(f"the replayed kernels of profile {number}", replayed, eager)
        ours.check_same("kernels, against NVIDIA's", replayed, kernels(expected, True))
        ours.check(profile["result"] == expected["result"], f"profile {number} has another result")
