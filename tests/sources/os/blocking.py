"""Blocks in several ways while it uses CUDA, and fails if any call ends early."""

import ctypes as c
import os
import select
import threading
import time

cuda, libc = c.CDLL("libcuda.so.1"), c.CDLL(None, use_errno=True)
context = c.c_void_p()
assert cuda.cuInit(0) == cuda.cuDevicePrimaryCtxRetain(c.byref(context), 0) == 0
assert cuda.cuCtxSetCurrent(context) == cuda.cuCtxSynchronize() == 0
time.sleep(0.1)

# Python would hide EINTR, so these go straight to the C library.
assert libc.usleep(40_000) == libc.poll(None, 0, 50) == 0
reader, writer = os.pipe()
threading.Timer(0.06, os.write, (writer, b"x")).start()
assert libc.read(reader, c.create_string_buffer(1), 1) == 1
assert (libc.read(-1, None, 0), c.get_errno()) == (-1, 9)

mutex = c.create_string_buffer(64)
assert libc.pthread_mutex_lock(mutex) == 0
waiter = threading.Thread(target=libc.pthread_mutex_lock, args=(mutex,))
waiter.start()
select.select([], [], [], 0.07)
assert libc.pthread_mutex_unlock(mutex) == 0
waiter.join()

if os.fork() == 0:
    os._exit(libc.usleep(1000))
assert os.wait()[1] == 0
