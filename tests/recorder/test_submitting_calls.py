"""Which calls get an arrow to GPU work."""

import re
from pathlib import Path

from effects import read_effects
from support.build import DEMO, TOOLKIT, TRACECUP, succeed
from support.tool import OUT
from support.traces import Trace


def test_the_calls_with_an_arrow_are_those_that_have_work():
    succeed([TRACECUP, "run", "-o", OUT, "--", DEMO])
    trace = Trace(OUT)
    submitting = {trace.call_of(work).name for work in trace.of("kernel", "copy", "memset")}
    assert {call.name for call in trace.of("driver") if call.flows} == submitting
    assert set(trace.names("driver")) > submitting


def test_the_table_has_every_launch_copy_and_memset_of_the_headers():
    """So that a newer toolkit's functions are not forgotten."""
    folders = [Path(each) for each in TOOLKIT["includes"].split(";")]
    headers = "".join(path.read_text() for each in folders for path in each.glob("cupti_*_cbid.h"))
    names = set(re.findall(r"TRACE_CBID_(_*[^_\W]*(?:Launch|Memcpy|Memset)[^_\W]*)", headers))
    # These edit graphs, run on the host, or exist only in 32-bit programs.
    expected = {name for name in names if not re.search("Node|HostFunc|^cu64", name)}
    listed = {name for name, effects in read_effects().items() if "submits" in effects}
    assert "cudaLaunchKernel" in expected
    assert {name.lstrip("_") for name in expected} - listed == set()
