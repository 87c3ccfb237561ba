"""Runs workloads untraced and then under torch.profiler, and writes what it saw to report.json."""

import argparse
import hashlib
import json
import os
import time
from pathlib import Path

os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"

import torch  # noqa: E402
import torch_workloads  # noqa: E402
from subscriber import tracecup_has_subscriber  # noqa: E402

GPU_CATEGORIES = ("kernel", "gpu_memcpy", "gpu_memset")
COMPARED = ("grid", "block", "registers per thread", "shared memory", "bytes")


def digest(name):
    torch.manual_seed(0)
    result = getattr(torch_workloads, name)()
    return hashlib.sha256(result.detach().float().cpu().numpy().tobytes()).hexdigest()


def gpu_events(path):
    events = json.loads(Path(path).read_text())["traceEvents"]

    def index(categories, key):
        return {e["args"].get(key): e for e in events if e.get("cat") in categories}

    operators = index(("cpu_op",), "External id")
    calls = index(("cuda_runtime", "cuda_driver"), "correlation")
    found = [event for event in events if event.get("cat") in GPU_CATEGORIES]
    for event in sorted(found, key=lambda e: (e["args"]["correlation"], e["ts"])):
        arguments = event["args"]
        call = calls.get(arguments["correlation"])
        yield {
            "identity": {
                "name": event["name"],
                "operator": operators.get(arguments.get("External id"), {}).get("name"),
                **{key: arguments.get(key) for key in COMPARED},
            },
            "from_graph": bool(call) and "GraphLaunch" in call["name"],
            "duration": event["dur"],
            # PyTorch draws no driver call but a launch, so cuDNN's memsets have none.
            "after_call": call and call["ts"] <= event["ts"],
        }


def finish_teardown():
    """A thread of the profiler's arranges it, and a later runtime call carries it out.

    Left pending, it would end the next profile or hang the exit.
    """
    for _ in range(5):
        torch.cuda.synchronize()
        time.sleep(0.1)


def profile(name, path):
    with torch.profiler.profile() as profiler:
        result = digest(name)
        on_tracecup = tracecup_has_subscriber()
    profiler.export_chrome_trace(path)
    if os.environ.get("TEARDOWN_CUPTI") == "1":
        finish_teardown()
    return {
        "result": result,
        "on_tracecup": on_tracecup,
        "stays_subscribed": tracecup_has_subscriber(),
        "events": list(gpu_events(path)),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="+")
    parser.add_argument("--profiles", type=int, default=1)
    parser.add_argument("--no-profiler", action="store_true", help="do the same work without it")
    options = parser.parse_args()

    torch.backends.cudnn.deterministic = True
    report = {name: {"untraced": digest(name), "profiles": []} for name in options.workloads}
    for name, entry in report.items():
        for number in range(options.profiles):
            if options.no_profiler:
                digest(name)
            else:
                entry["profiles"].append(profile(name, f"{name}.{number}.json"))
    Path("report.json").write_text(json.dumps(report))


if __name__ == "__main__":
    main()
