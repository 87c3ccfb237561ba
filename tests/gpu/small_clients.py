"""Runs one small client of CUPTI on PyTorch's work, and writes what it found into report.json."""

import json
import sys
from contextlib import suppress
from pathlib import Path
from statistics import median

import torch

SIZE = 2048
threads = set()


def product():
    matrix = torch.ones(SIZE, SIZE, device="cuda")
    matrix @ matrix

    def work():
        result = matrix @ matrix
        for task in Path("/proc/self/task").iterdir():
            with suppress(OSError):
                threads.add((task / "comm").read_text().strip())
        return result

    return work


def cupti_python():
    from cupti import cupti

    fields = {
        cupti.ActivityKind.CONCURRENT_KERNEL: "name grid_x block_x dynamic_shared_memory",
        cupti.ActivityKind.MEMCPY: "bytes copy_kind src_kind dst_kind",
    }
    found = []

    def complete(records):
        for each in records:
            values = [getattr(each, name) for name in fields[each.kind].split()]
            found.append((each.correlation_id, values, (each.end - each.start) / 1e3))

    work = product()
    cupti.activity_register_callbacks(lambda: (1 << 20, 0), complete)
    for kind in fields:
        cupti.activity_enable(kind)
    for _ in range(5):
        work()
    work()[0].cpu()
    cupti.activity_flush_all(0)
    found.sort()
    return [values for _, values, _ in found], [median(us for _, _, us in found)]


def flashinfer():
    from flashinfer.testing.utils import bench_gpu_time

    work = product()
    runs = [
        bench_gpu_time(work, enable_cupti=True, use_cuda_graph=in_graph, repeat_iters=30)
        for in_graph in (False, True)
    ]
    return [len(each) for each in runs], [median(each) * 1e3 for each in runs]


def nvrx():
    from nvidia_resiliency_ext.attribution.straggler import Detector, Statistic

    work = product()
    Detector.initialize()
    for _ in range(20):
        with Detector.detection_section("product"):
            work()
        work()
    torch.cuda.synchronize()
    report = Detector.generate_report()
    Detector.shutdown()
    kernels = report.local_kernel_summaries
    counts = {name: each[Statistic.NUM] for name, each in kernels.items()}
    return [counts, report.gpu_relative_perf_scores], [k[Statistic.MED] for k in kernels.values()]


facts, microseconds = globals()[sys.argv[1]]()
# tracecup starts its poller only to time work for a client.
report = {"facts": facts, "microseconds": microseconds, "on_tracecup": "tracecup-poll" in threads}
Path("report.json").write_text(json.dumps(report))
