"""Runs a while loop under jax.profiler.trace, and writes what it saw to report.json."""

import json
from collections import Counter
from pathlib import Path

import jax
import numpy as np
from jax_client import correlated_events
from subscriber import tracecup_has_subscriber

SIZE = 128
TURNS = (3, 7, 12)


@jax.jit
def double_until(x, doubling, limit):
    """Only the values say when it ends, so XLA cannot unroll it."""
    return jax.lax.while_loop(lambda x: x[0, 0] < limit, lambda x: x @ doubling, x)


def launches(path):
    """For each graph launch, in order: how many records each of its kernel nodes has."""
    data = jax.profiler.ProfileData.from_file(str(path))
    calls = {stats["correlation_id"]: call for call, stats in correlated_events(data, "/host:")}
    nodes = {}
    for event, stats in correlated_events(data, "/device:GPU"):
        call = calls.get(stats["correlation_id"])
        if "kernel_details" in stats and call and "GraphLaunch" in call.name:
            node = f"{event.name[:60]} #{int(stats.get('cuda_graph_node_id', 0))}"
            nodes.setdefault(int(stats["correlation_id"]), Counter())[node] += 1
    return [nodes[launch] for launch in sorted(nodes)]


def main():
    ones = jax.device_put(np.ones((SIZE, SIZE), np.float32))
    doubling = jax.device_put(2 * np.eye(SIZE, dtype=np.float32))
    limits = [jax.device_put(np.float32(2**turns)) for turns in TURNS]

    def results():
        return [np.unique(np.asarray(double_until(ones, doubling, x))).tolist() for x in limits]

    # XLA runs the first call without a graph, and makes the graph in a later one.
    untraced = results()
    options = jax.profiler.ProfileOptions()
    options.python_tracer_level = 0
    with jax.profiler.trace("trace", profiler_options=options):
        traced = results()
        on_tracecup = tracecup_has_subscriber()
    (path,) = Path("trace").rglob("*.xplane.pb")
    report = {"on_tracecup": on_tracecup, "results": [untraced, traced], "launches": launches(path)}
    Path("report.json").write_text(json.dumps(report))


if __name__ == "__main__":
    main()
