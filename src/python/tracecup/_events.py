from __future__ import annotations

import subprocess
import tempfile
from collections.abc import Iterator
from typing import TYPE_CHECKING

from tracecup._tool import Paths, arguments, check, tool

if TYPE_CHECKING:
    import pyarrow

_TEXTS = "host", "category", "name", "domain", "site", "library_call", "grid", "block", "doubt"
_NUMBERS = "rank", "pid", "thread", "device", "stream", "correlation", "bytes", "error_ns"
_BATCH_BYTES = 16 << 20


def load(paths: Paths) -> pyarrow.RecordBatchReader:
    """The events of the traces, in batches. `read_all()` makes one table of them."""
    # Only now, since it starts threads that a recorded program has no use for.
    import pyarrow
    import pyarrow.json

    columns = {name: pyarrow.int64() for name in ("start_ns", "duration_ns", *_NUMBERS)}
    schema = pyarrow.schema({name: pyarrow.string() for name in _TEXTS} | columns)
    options = pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore")
    command = [str(tool()), "export", "-t", "jsonl", "-o", "-", *arguments(paths)]

    def batches() -> Iterator[pyarrow.RecordBatch]:
        with (
            tempfile.TemporaryFile() as errors,
            subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors) as process,
        ):
            assert process.stdout
            while lines := process.stdout.read(_BATCH_BYTES) + process.stdout.readline():
                if lines.endswith(b"\n"):
                    block = pyarrow.json.ReadOptions(block_size=len(lines))
                    table = pyarrow.json.read_json(pyarrow.BufferReader(lines), block, options)
                    yield from table.to_batches()
            status = process.wait()
            errors.seek(0)
            check(status, errors.read())

    return pyarrow.RecordBatchReader.from_batches(schema, batches())
