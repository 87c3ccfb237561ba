"""A live PyTorch process, which times steps when it is asked to."""

import json
import os
import subprocess
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

PYTHON = os.environ.get("TORCH_PYTHON", "python3")
# Cores differ in speed, so all turns are taken on one.
CORE = max(os.sched_getaffinity(0))


class Worker:
    def __init__(
        self, cleanup: ExitStack, environment: dict[str, str], workloads: Iterable[str]
    ) -> None:
        command = [PYTHON, "-B", str(Path(__file__).with_name("torch_steps.py")), *workloads]
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(
            command, env=environment, stdin=pipe, stdout=pipe, text=True
        )
        cleanup.callback(self.process.wait)
        cleanup.callback(self.process.kill)

    def ask(self, *command: object) -> Any:
        print(json.dumps(command), file=self.process.stdin, flush=True)
        if self.process.stdout and (line := self.process.stdout.readline()):
            return json.loads(line)
        raise RuntimeError(
            "a PyTorch process failed; TORCH_PYTHON needs torchvision and transformers"
        )
