"""Prints the records of some work as cupti-python decodes them."""

import json

from cupti import cupti
from gpu import Gpu

FIELDS = {
    cupti.ActivityKind.CONCURRENT_KERNEL: "name grid_x block_x dynamic_shared_memory stream_id",
    cupti.ActivityKind.MEMCPY: "bytes copy_kind stream_id",
    cupti.ActivityKind.MEMSET: "bytes value stream_id",
}
found = []


def complete(records):
    found.extend([getattr(each, name) for name in FIELDS[each.kind].split()] for each in records)


gpu = Gpu()
cupti.activity_register_callbacks(lambda: (1 << 20, 0), complete)
for kind in FIELDS:
    cupti.activity_enable(kind)
gpu.work()
cupti.activity_flush_all(0)
print(json.dumps({"stream": gpu.stream_id(), "records": found}))
