"""Calls NCCL with no communicator. It annotates each call before it refuses that."""

import ctypes
from importlib.resources import files

nccl = ctypes.CDLL(str(files("nvidia.nccl") / "lib/libnccl.so.2"))
FLOAT = 7
for count in (1024, 16):
    assert nccl.ncclAllReduce(None, None, ctypes.c_size_t(count), FLOAT, 0, None, None) != 0
