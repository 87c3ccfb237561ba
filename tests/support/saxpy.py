"""What a trace of tests/programs/saxpy.cu holds."""

from support.traces import Trace

BYTES = 4 << 20
SAXPY = "saxpy(int, float, float const*, float*)"
SAXPY_CALLS = [
    *["cudaMalloc"] * 2,
    *["cudaMemcpy", "cudaMemset"],
    *["cudaLaunchKernel"] * 3,
    *["cudaMemcpy", "cudaGetLastError", "cudaGetErrorName"],
]
SAXPY_WORK = [
    ("cudaMemcpy", "HtoD (pageable to device)", BYTES),
    ("cudaMemset", "Memset (device)", BYTES),
    *[("cudaLaunchKernel", SAXPY, "4096x1x1")] * 3,
    ("cudaMemcpy", "DtoH (device to pageable)", BYTES),
]


def work_in_trace():
    trace = Trace("out.pftrace")
    work = sorted(trace.of("kernel", "copy", "memset"), key=lambda each: each.start)
    return [
        (trace.call_of(each).name, each.name, each.arguments.get("bytes") or each.arguments["grid"])
        for each in work
    ]
