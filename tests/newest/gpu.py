"""Work on the simulated driver, for clients whose own CUDA runtime cannot start on it."""

import ctypes as c

driver = c.CDLL("libcuda.so.1", c.RTLD_GLOBAL)
PTX = b".version 7.0 .entry spin(.param .u64 span, .param .u64 nanoseconds) {}"
SPAN_NS = 50_000_000


def call(name, *arguments):
    assert getattr(driver, name)(*arguments) == 0, name


def made(name, *arguments):
    handle = c.c_void_p()
    call(name, c.byref(handle), *arguments)
    return handle


def subscribers_share():
    """Whether a subscriber is there that allows others, and so has only the calls that name it."""
    state, size = c.c_uint8(), c.c_size_t(1)
    cupti = c.CDLL("libcupti.so.13")
    assert (
        cupti.tracecupGetVersion
        and cupti.cuptiActivityGetAttribute_v2(None, 12, c.byref(size), c.byref(state)) == 0
    )
    return state.value == 1


class Gpu:
    def __init__(self):
        call("cuInit", 0)
        self.context = made("cuDevicePrimaryCtxRetain", 0)
        call("cuCtxSetCurrent", self.context)
        self.kernel = made("cuModuleGetFunction", made("cuModuleLoadData", PTX), b"spin")
        self.stream = made("cuStreamCreateWithPriority", 1, -2)
        self.memory = made("cuMemAlloc_v2", c.c_size_t(4096))
        self.pinned = made("cuMemAllocHost_v2", c.c_size_t(4096))
        call("cuStreamBeginCapture_v2", self.stream, 0)
        self.launch(5)
        graph = c.c_void_p()
        call("cuStreamEndCapture", self.stream, c.byref(graph))
        self.executable = made("cuGraphInstantiateWithFlags", graph, c.c_ulonglong(0))

    def launch(self, width):
        values = [c.c_uint64(0), c.c_uint64(SPAN_NS)]
        arguments = (c.c_void_p * 2)(*map(c.addressof, values))
        call(
            "cuLaunchKernel", self.kernel, width, 2, 1, 64, 1, 1, 128, self.stream, arguments, None
        )

    def work(self):
        """A kernel 3 blocks wide, an upload, a memset, and a graph with a kernel 5 wide."""
        self.launch(3)
        call("cuMemcpyHtoDAsync_v2", self.memory, self.pinned, c.c_size_t(2048), self.stream)
        call("cuMemsetD8Async", self.memory, 7, c.c_size_t(512), self.stream)
        self.synchronize()
        call("cuGraphLaunch", self.executable, self.stream)
        self.synchronize()

    def synchronize(self, *_):
        call("cuCtxSynchronize")

    def stream_id(self):
        number = c.c_ulonglong()
        call("cuStreamGetId", self.stream, c.byref(number))
        return number.value
