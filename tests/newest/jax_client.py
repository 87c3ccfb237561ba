"""Prints the GPU's events in two of JAX's profiles of some work."""

import json
from pathlib import Path

import jax

from gpu import Gpu, subscribers_share

gpu = Gpu()
jax.devices()
profiles = []
for folder in ("first", "second"):
    with jax.profiler.trace(folder):
        assert subscribers_share()
        gpu.work()
    (path,) = Path(folder).rglob("*.xplane.pb")
    plane = jax.profiler.ProfileData.from_file(str(path)).find_plane_with_name("/device:GPU:0")
    events = sorted((e for line in plane.lines for e in line.events), key=lambda e: e.start_ns)
    profiles.append([{"name": e.name, "ns": e.duration_ns, **dict(e.stats)} for e in events])
print(json.dumps(profiles))
