"""A live PyTorch process, which runs steps when it is asked to."""

import json
import os
import select
import subprocess
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

PYTHON = os.environ.get("TORCH_PYTHON", "python3")
# Cores differ in speed, so all turns are taken on one.
CORE = max(os.sched_getaffinity(0))
SECONDS_TO_START, SECONDS_TO_ANSWER = 120, 30
# Three processes cannot all hold its memory on a card of 80 GB.
LARGE = "gpt2_training"


class Worker:
    def __init__(
        self,
        cleanup: ExitStack,
        environment: dict[str, str],
        workloads: Iterable[str],
        confine: Callable[[], object] | None = None,
        launcher: Iterable[str] = (),
    ) -> None:
        """`confine` is called in the new process, before it starts Python."""
        self.workloads = list(workloads)
        script = Path(__file__).with_name("torch_steps.py")
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(
            [*launcher, PYTHON, "-B", str(script), *self.workloads],
            env=environment,
            stdin=pipe,
            stdout=pipe,
            text=True,
            preexec_fn=confine,
        )
        self.patience = SECONDS_TO_START
        cleanup.callback(self.process.wait)
        # A launcher has files to write.
        cleanup.callback(self.end_input if launcher else self.process.terminate)

    def end_input(self) -> None:
        if self.process.stdin:
            self.process.stdin.close()

    def tell(self, *command: object) -> None:
        self.command = json.dumps(command)
        print(self.command, file=self.process.stdin, flush=True)

    def answer(self) -> Any:
        output = self.process.stdout
        if not output or not select.select([output], [], [], self.patience)[0]:
            raise RuntimeError(f"a PyTorch process hung in {self.command}")
        self.patience = SECONDS_TO_ANSWER
        if line := output.readline():
            return json.loads(line)
        raise RuntimeError(
            f"a PyTorch process failed in {self.command}; "
            "TORCH_PYTHON needs torchvision and transformers"
        )

    def ask(self, *command: object) -> Any:
        self.tell(*command)
        return self.answer()


def ask_together(workers: list[Worker], *command: object) -> list[Any]:
    for worker in workers:
        worker.tell(*command)
    return [worker.answer() for worker in workers]


def warm_up_together(workers: list[Worker]) -> None:
    """A workload's first step loads its kernels, which takes the host seconds."""
    for workload in dict.fromkeys(name for worker in workers for name in worker.workloads):
        if workload != LARGE:
            ask_together([w for w in workers if workload in w.workloads], "warm_up", workload)
    ask_together(workers, "release_memory")
