"""Compares PyTorch's steps under several tools, in live processes that take turns."""

import os
import random
from contextlib import ExitStack
from statistics import median

from compare import BUILD
from torch_worker import CORE, Worker, ask_together

TOOL = BUILD / "bin/tracecup"
TURNS = 16


def under_nsys(*options: str) -> list[str]:
    """nsys does not pass its input on, so the program opens that of a shell around it."""
    inner = 'sh -c "exec \\"\\$@\\" </proc/$$/fd/0 >/proc/$$/fd/1" sh "$@"'
    nsys = " ".join([os.environ.get("NSYS", "nsys"), "profile", "-t", "cuda,nvtx", *options])
    return ["bash", "-c", f"{nsys} {inner} </dev/null >&2; exit", "bash"]


class Contest:
    """Processes differ by about 1%, so each tool has several."""

    def __init__(
        self, cleanup: ExitStack, launchers: dict[str, list[str]], workloads: list[str], copies: int
    ) -> None:
        self.workers = {
            name: [
                Worker(cleanup, dict(os.environ), workloads, launcher=launcher)
                for _ in range(copies)
            ]
            for name, launcher in launchers.items()
        }
        self.everyone = [each for some in self.workers.values() for each in some]
        # All end together, since nsys takes long to.
        for each in self.everyone:
            cleanup.callback(each.end_input)

    def ratios(self, workload: str, baseline: str) -> tuple[float, dict[str, list[float]]]:
        """The baseline's step in nanoseconds, and each process's step as a multiple of that."""
        ask_together(self.everyone, "warm_up", workload)
        orders = [random.sample(self.everyone, len(self.everyone)) for _ in range(TURNS)]
        turns = [{each: each.ask("time", workload, CORE) for each in order} for order in orders]
        bases = [median(turn[each] for each in self.workers[baseline]) for turn in turns]
        return median(bases), {
            name: [
                median(t[each] / base for t, base in zip(turns, bases, strict=True))
                for each in some
            ]
            for name, some in self.workers.items()
        }
