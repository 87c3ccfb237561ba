"""Annotates through Python's nvtx package, and prints the markers that the library records."""

import ctypes
import os
import struct

MARKER = 12
cupti = ctypes.CDLL(os.environ["NVTX_INJECTION64_PATH"])
storage = ctypes.create_string_buffer(1 << 16)
Size = ctypes.POINTER(ctypes.c_size_t)


@ctypes.CFUNCTYPE(None, ctypes.POINTER(ctypes.c_void_p), Size, Size)
def request(buffer, size, _most_records):
    buffer[0], size[0] = ctypes.addressof(storage), len(storage)


@ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 3, ctypes.c_size_t, ctypes.c_size_t)
def complete(_context, _stream, _buffer, _size, valid_size):
    for _kind, flags, *names in struct.iter_unpack("II32xPP", storage.raw[:valid_size]):
        print(flags, *(ctypes.string_at(name).decode() if name else "-" for name in names))


def annotate():
    import nvtx

    nvtx.mark("mark", color="red")
    with nvtx.annotate("block", domain="engine", category="io", payload=3):
        nvtx.push_range("étape")
        nvtx.pop_range()
    nvtx.end_range(nvtx.start_range("apart", domain="engine"))


cupti.cuptiActivityRegisterCallbacks(request, complete)
cupti.cuptiActivityEnable(MARKER)
annotate()
cupti.cuptiActivityFlushAll(0)
