from __future__ import annotations

import json
import os
import tempfile
from typing import TYPE_CHECKING, cast

from tracecup._results import Comparison, Explanation
from tracecup._tool import Paths, arguments, output_of

if TYPE_CHECKING:
    from distributed import Client


def _summarise(path: str) -> bytes:
    return output_of("summarise", path)


def _explain(paths: list[str]) -> Explanation:
    return cast(Explanation, json.loads(output_of("explain", "--format=json", *paths)))


def explain(paths: Paths, *, client: Client | None = None) -> Explanation:
    """What `tracecup explain --format json` prints.

    With a Dask client, its workers read the files, which they must see under the same paths.
    """
    if client is None:
        return _explain(arguments(paths))
    files = output_of("summarise", "--list", *arguments(paths)).split(b"\0")[:-1]
    # Not pure, since a file may have changed since the last call.
    futures = client.map(_summarise, [*map(os.fsdecode, files)], pure=False)
    with tempfile.NamedTemporaryFile() as summaries:
        for future in futures:
            summaries.write(future.result())
            future.release()  # type: ignore[no-untyped-call]
        summaries.flush()
        return _explain([summaries.name])


def diff(before: Paths, after: Paths) -> Comparison:
    """What `tracecup diff --format json` prints."""
    with tempfile.NamedTemporaryFile() as first, tempfile.NamedTemporaryFile() as second:
        for file, paths in (first, before), (second, after):
            output_of("summarise", "-f", "-o", file.name, *arguments(paths))
        output = output_of("diff", "--format=json", first.name, second.name)
    return cast(Comparison, json.loads(output))
