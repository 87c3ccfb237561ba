"""torch.profiler on CUDA graphs that were built before the first profile."""

import pytest
from torch_runs import check_profiles_match, profiles, skip_without_torch, torch_client

from support.build import LIBRARY
from support.runs import needs_gpu, run_together, with_variables

pytestmark = needs_gpu

WORKLOADS = ["graph_replay", "reduce_overhead"]
PROFILES = 3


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
