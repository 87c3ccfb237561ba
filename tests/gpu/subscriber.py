"""Tells, from inside a client's process, whether tracecup is the library that answers it."""

import ctypes
import os

MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED = 39


def loaded_tracecup():
    with open("/proc/self/maps") as maps:
        paths = {line[line.index("/") : -1] for line in maps if "/libcupti" in line}
    libraries = (ctypes.CDLL(path, os.RTLD_NOLOAD) for path in paths)
    return next((each for each in libraries if hasattr(each, "tracecupGetVersion")), None)


def tracecup_has_subscriber():
    """Being loaded proves nothing, since NVIDIA's library is usually there as well."""
    library = loaded_tracecup()
    if library is None:
        return False
    handle = ctypes.c_void_p()
    result = library.cuptiSubscribe(ctypes.byref(handle), None, None)
    if result == 0:
        library.cuptiUnsubscribe(handle)
    return result == MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED
