"""A Python program that calls the driver: calls.py SCENARIO.

Each launch has a grid of its own, and prints that with the stack that Python itself reports.
"""

import ctypes as c
import itertools
import json
import os
import sys
import threading
import time

KERNEL = b".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry work() { ret; }"
cuda = c.CDLL("libcuda.so.1")
context, module, kernel, stream = (c.c_void_p() for _ in range(4))
grids = itertools.count(1)


def start():
    assert cuda.cuInit(0) == cuda.cuDevicePrimaryCtxRetain(c.byref(context), 0) == 0
    assert cuda.cuCtxSetCurrent(context) == cuda.cuModuleLoadData(c.byref(module), KERNEL) == 0
    assert cuda.cuModuleGetFunction(c.byref(kernel), module, b"work") == 0
    assert cuda.cuStreamCreate(c.byref(stream), 1) == 0


def told_grid():
    grid, frame, stack = next(grids), sys._getframe(1), []
    while frame:
        name = getattr(frame.f_code, "co_qualname", frame.f_code.co_name)
        stack.append([name, frame.f_code.co_filename, frame.f_lineno])
        frame = frame.f_back
    os.write(1, json.dumps([grid, stack]).encode() + b"\n")
    return grid


def launch():
    cuda.cuLaunchKernel(kernel, told_grid(), 1, 1, 1, 1, 1, 0, stream, None, None)


def launch_quietly():
    cuda.cuLaunchKernel(kernel, 65535, 1, 1, 1, 1, 1, 0, stream, None, None)


class Größe:
    def __init__(self):
        launch()

    @property
    def 幅(self):  # noqa: N802
        return [launch() for _ in range(2)]


def recurse(depth):
    return recurse(depth - 1) if depth else launch()


def plain():
    for depth in (0, 1, 40, 300, 40):
        recurse(depth)
    # Often enough for the interpreter to specialise the calls.
    for _ in range(40):
        Größe().幅  # noqa: B018
        sorted(range(2), key=lambda _: launch() or 0)
    try:
        raise KeyError
    except KeyError:
        launch()
    finally:
        launch()


def generators():
    import asyncio

    def inner():
        yield launch()
        yield launch()

    def outer():
        yield from inner()

    async def task():
        await asyncio.sleep(0)
        launch()

    async def tasks():
        await asyncio.gather(task(), task())

    each = outer()
    next(each)
    (lambda: next(each))()
    list(inner())
    asyncio.run(tasks())


def reused_code():
    """Each piece of code gets the address of the one before."""
    for number in range(200):
        exec(compile("\n" * (number % 7) + "launch()", f"piece{number}.py", "exec"))


def in_thread(work):
    def run():
        cuda.cuCtxSetCurrent(context)
        work()

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    return thread


def threads():
    for depth in range(60):
        for each in [in_thread(lambda d=depth: recurse(d) or time.sleep(0.002)) for _ in range(4)]:
            each.join()


def forks():
    """The children start CUDA, which their parent has not."""
    for number in range(3):
        if os.fork() == 0:
            start()
            for _ in range(10 * number):
                next(grids)
            recurse(number)
            os._exit(cuda.cuCtxSynchronize())
        assert os.wait()[1] == 0
    start()


def busy_forks():
    """While the sampler and other threads are at work."""
    in_thread(lambda: [launch_quietly() or time.sleep(0.0005) for _ in itertools.count()])
    for _ in range(40):
        launch()
        if os.fork() == 0:
            cuda.cuCtxSynchronize()
            os._exit(0)
        assert os.wait()[1] == 0


def subinterpreters():
    import _testcapi

    code = f"""
import ctypes as c
c.CDLL("libcuda.so.1").cuLaunchKernel(
    c.c_void_p({kernel.value}), 65535, 1, 1, 1, 1, 1, 0, None, None, None)
"""
    for _ in range(3):
        launch()
        assert _testcapi.run_in_subinterp(code) == 0
        in_thread(lambda: _testcapi.run_in_subinterp(code) or launch()).join()


class Last:
    def __del__(self, call=cuda.cuCtxSynchronize):
        call()


def shutdown():
    """Daemon threads are inside CUDA as their states are freed."""

    def forever():
        while True:
            cuda.cuStreamSynchronize(stream)

    for _ in range(4):
        in_thread(forever)
    sys.last = Last()
    launch()
    time.sleep(0.02)


def loader():
    def load():
        time.sleep(0.03)

    for _ in range(10):
        load()
        launch_quietly()
        cuda.cuCtxSynchronize()


def captured():
    graph, clone, executable = c.c_void_p(), c.c_void_p(), c.c_void_p()

    def capture(work):
        assert cuda.cuStreamBeginCapture_v2(stream, 0) == 0
        work()
        assert cuda.cuStreamEndCapture(stream, c.byref(graph)) == 0

    capture(lambda: [launch(), recurse(2)])
    assert cuda.cuGraphClone(c.byref(clone), graph) == 0
    assert cuda.cuGraphInstantiateWithFlags(c.byref(executable), clone, c.c_uint64(0)) == 0
    assert cuda.cuGraphDestroy(graph) == cuda.cuGraphDestroy(clone) == 0
    cuda.cuProfilerStart()
    assert cuda.cuGraphLaunch(executable, stream) == 0
    capture(lambda: [recurse(1), launch()])
    assert cuda.cuGraphExecUpdate_v2(executable, graph, (c.c_void_p * 3)()) == 0
    assert cuda.cuGraphLaunch(executable, stream) == 0


def backward():
    torch = c.CDLL(sys.argv[2])
    run = torch._ZN5torch8autograd6Engine7executeEPvS2_j
    run(context, kernel, told_grid())
    (lambda: run(context, kernel, told_grid()))()
    in_thread(lambda: run(context, kernel, told_grid())).join()
    run(context, kernel, told_grid())


def memory():
    first, second, pinned = c.c_uint64(), c.c_uint64(), c.c_void_p()
    cuda.cuMemAlloc_v2(c.byref(first), c.c_size_t(1 << 20))
    cuda.cuMemAllocHost_v2(c.byref(pinned), c.c_size_t(1 << 16))
    for _ in range(3):
        cuda.cuMemAlloc_v2(c.byref(second), c.c_size_t(4096))
        cuda.cuMemcpyHtoD_v2(second, bytes(4096), c.c_size_t(4096))
        cuda.cuMemFree_v2(second)
    time.sleep(0.5)


if sys.argv[1] != "forks":
    start()
globals()[sys.argv[1]]()
cuda.cuCtxSynchronize()
