"""Each field of a user-defined record, against the type that the header's comments give it."""

import json
import re
import sys
from pathlib import Path

import pytest

from support.build import CUDA_VERSION, LIBRARY, ROOT, TOOLKIT, native_only, succeed
from table import SUPPORTED, read_table

ENUMS = {"CONCURRENT_KERNEL": "KERNEL", "DRIVER": "API", "RUNTIME": "API", "MEMORY2": "MEMORY"}
SIZES = {"CUuuid": 16, "CUpti_ActivityObjectKindId": 12, "CUpti_MetricValue": 8, "union": 20}


def size_of(declaration):
    kind = declaration.split()[0]
    if "*" in declaration or kind == "size_t":
        return 8
    if bits := re.fullmatch(r"u?int(\d+)_t", kind):
        return int(bits[1]) // 8 * int((re.findall(r"\[(\d+)\]", declaration) or [1])[0])
    return SIZES.get(kind, 4)


@native_only
@pytest.mark.skipif(CUDA_VERSION < (13, 5), reason="these headers give no user-defined records")
def test_every_field_has_the_size_that_the_header_says():
    header = Path(TOOLKIT["includes"].split(";")[0], "cupti_activity.h").read_text(errors="replace")
    comment = r"/\*\*\s*\*\s*([^\n]*)(?:(?!\*/).)*\*/\s*"
    fields = re.findall(comment + r"(\w+)_FIELD_(\w+)", header, re.DOTALL)
    numbers = dict(re.findall(r"CUPTI_ACTIVITY_KIND_(\w+)\s*= (\d+)", header))
    expected = {}
    for row in read_table():
        if row.area == "kind" and row.status == SUPPORTED:
            name = row.name.removeprefix("CUPTI_ACTIVITY_KIND_")
            own = [
                text for text, enum, id in fields if enum == ENUMS.get(name, name) and id != "MAX"
            ]
            expected[numbers[name]] = [size_of(text) for text in own]
    expected = {kind: sizes for kind, sizes in expected.items() if sizes}
    assert len(expected) > 20
    counts = json.dumps({kind: len(sizes) for kind, sizes in expected.items()})
    client = ROOT / "tests/cupti/user_records_client.py"
    assert json.loads(succeed([sys.executable, client, LIBRARY, counts]).stdout) == expected
