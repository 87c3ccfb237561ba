"""Runs two jitted functions under jax.profiler.trace, and writes what it saw to report.json."""

import hashlib
import json
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from subscriber import tracecup_has_subscriber

DETAILS = ("kernel_details", "memcpy_details", "memset_details")
ATTRIBUTION = ("hlo_module", "hlo_op", "tf_op", "name")
NODE_INDEX = 0xFFFFFFFF


def three_kernels(x):
    # The barriers keep XLA from fusing them.
    with jax.named_scope("wave"):
        waves = jax.lax.optimization_barrier(jnp.sin(x))
    with jax.named_scope("total"):
        totals = jax.lax.optimization_barrier(waves.sum(axis=1))
    with jax.named_scope("shift"):
        return waves - totals[:, None]


def run_before_profile(x):
    return three_kernels(x)


def first_run_in_profile(x):
    return three_kernels(x)


def digest(function, start):
    # Every result is kept, so each call has new addresses and XLA updates its graph.
    results = [jax.device_put(start)]
    for _ in range(3):
        results.append(function(results[-1]))
    return hashlib.sha256(np.asarray(results[-1]).tobytes()).hexdigest()


def correlated_events(data, plane_prefix):
    for plane in data.planes:
        if plane.name.startswith(plane_prefix):
            for line in plane.lines:
                events = ((event, dict(event.stats)) for event in line.events)
                yield from ((event, stats) for event, stats in events if "correlation_id" in stats)


def gpu_events(path):
    data = jax.profiler.ProfileData.from_file(str(path))
    calls = {stats["correlation_id"]: call for call, stats in correlated_events(data, "/host:")}
    for event, stats in correlated_events(data, "/device:GPU"):
        if not any(key in stats for key in DETAILS):
            continue
        call = calls.get(stats["correlation_id"])
        from_graph = bool(stats.get("cuda_graph_id"))
        yield {
            "identity": {
                "event": event.name,
                # A graph launch's name ends with the graph's id.
                "call": call and call.name.partition(" (CudaGraph")[0],
                "from_graph": from_graph,
                "node": int(stats.get("cuda_graph_node_id", 0)) & NODE_INDEX,
                **{key: stats[key] for key in (*DETAILS, *ATTRIBUTION) if key in stats},
            },
            "after_call": call and call.start_ns <= event.start_ns,
        }


def main():
    start = np.linspace(0, 1, 128 * 128, dtype=np.float32).reshape(128, 128)
    functions = [
        jax.jit(each).lower(start).compile() for each in (run_before_profile, first_run_in_profile)
    ]
    untraced = digest(functions[0], start)
    options = jax.profiler.ProfileOptions()
    options.python_tracer_level = 0
    with jax.profiler.trace("trace", profiler_options=options):
        traced = [digest(function, start) for function in functions]
        on_tracecup = tracecup_has_subscriber()
    (path,) = Path("trace").rglob("*.xplane.pb")
    events = sorted(gpu_events(path), key=lambda event: json.dumps(event["identity"]))
    report = {"on_tracecup": on_tracecup, "results": [untraced, *traced], "events": events}
    Path("report.json").write_text(json.dumps(report))


if __name__ == "__main__":
    main()
