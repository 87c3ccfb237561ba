"""Asks for so many fields of each kind, and prints the sizes that the layouts give them."""

import ctypes as c
import json
import sys

Words = c.POINTER(c.c_size_t)
driver = c.CDLL("libcuda.so.1", c.RTLD_GLOBAL)
cupti = c.CDLL(sys.argv[1])
storage = c.create_string_buffer(1 << 16)
sizes = {}


@c.CFUNCTYPE(None, Words, Words, Words, Words)
def request(buffer, size, most_records, _info):
    buffer[0], size[0], most_records[0] = c.addressof(storage), len(storage), 0


@c.CFUNCTYPE(None, Words, c.c_size_t, c.c_size_t, Words)
def complete(_buffer, _size, _valid_size, info):
    for kind, address in enumerate(c.cast(info[2], Words)[: info[3]]):
        if address:
            _, entries, count = c.cast(address, Words)[:3]
            sizes[kind] = c.cast(entries, Words)[3 : 5 * count : 5]


subscriber = c.c_void_p()
assert driver.cuInit(0) == cupti.cuptiSubscribe(c.byref(subscriber), None, None) == 0
one = c.byref(c.c_size_t(1))
assert cupti.cuptiActivitySetAttribute_v2(subscriber, 11, one, one) == 0
assert cupti.cuptiActivityRegisterCallbacks_v2(subscriber, request, complete) == 0
for kind, count in json.loads(sys.argv[2]).items():
    ids = (c.c_int * count)(*range(count))
    config = (c.c_size_t * 4)(32, 24, count, c.addressof(ids))
    assert cupti.cuptiActivityEnable_v2(subscriber, int(kind), config) == 0
    assert driver.cuInit(0) == cupti.cuptiActivityDisable_v2(subscriber, int(kind), None) == 0
assert cupti.cuptiActivityEnableDriverApi(1, 1) == driver.cuInit(0) == 0
assert cupti.cuptiUnsubscribe(subscriber) == 0
print(json.dumps(sizes))
