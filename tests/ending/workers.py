"""Three workers of multiprocessing launch 200 kernels each: workers.py METHOD process|pool."""

import ctypes
import multiprocessing
import signal
import sys

KERNEL = b".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry work() { ret; }"


def work(_=None):
    cuda = ctypes.CDLL("libcuda.so.1")
    context, module, kernel = (ctypes.c_void_p() for _ in range(3))
    assert cuda.cuInit(0) == cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
    assert cuda.cuCtxSetCurrent(context) == cuda.cuModuleLoadData(ctypes.byref(module), KERNEL) == 0
    assert cuda.cuModuleGetFunction(ctypes.byref(kernel), module, b"work") == 0
    for _ in range(200):
        assert cuda.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, None, None, None) == 0
    assert cuda.cuCtxSynchronize() == 0


def main(method, how):
    if how == "interrupt":
        work()
        signal.raise_signal(signal.SIGINT)
    context = multiprocessing.get_context(method)
    if how == "pool":
        # To leave the block ends the workers with SIGTERM.
        with context.Pool(3) as pool:
            pool.map(work, range(3))
        return
    workers = [context.Process(target=work) for _ in range(3)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()


if __name__ == "__main__":
    main(*sys.argv[1:])
