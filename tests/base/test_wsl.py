import sys
import time

from support.build import LIBRARY, PROGRAMS, native_only, succeed
from support.tool import OUT, record
from support.traces import Trace

AS_WSL = PROGRAMS / "libas_wsl.so"


@native_only
def test_the_default_clock_is_the_raw_monotonic_one():
    script = (
        "import ctypes, sys; now = ctypes.c_uint64()\n"
        "ctypes.CDLL(sys.argv[1]).cuptiGetTimestamp(ctypes.byref(now)); print(now.value)"
    )
    before = time.clock_gettime_ns(time.CLOCK_MONOTONIC_RAW)
    told = int(succeed([sys.executable, "-c", script, LIBRARY], LD_PRELOAD=AS_WSL).stdout)
    assert before <= told <= time.clock_gettime_ns(time.CLOCK_MONOTONIC_RAW)


def test_a_trace_stays_on_the_wall_clock():
    before = time.time_ns()
    record("init launch 1 sync", LD_PRELOAD=AS_WSL)
    (kernel,) = Trace(OUT).of("kernel")
    assert before <= kernel.start <= time.time_ns()
