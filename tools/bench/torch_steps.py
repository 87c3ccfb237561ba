# mypy: disable-error-code="import-not-found, no-untyped-call"
"""Makes the PyTorch workloads named as arguments, and runs them as lines of JSON input ask."""

import ctypes
import json
import os
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import Any

import torch
import torch_workloads
from client_binding import Client, poller_time
from torch_token_loop import TokenLoop
from torch_workloads import Step

TURN_NANOSECONDS = 20_000_000
LATER_STEPS = 3


def one_step(step: Step) -> int:
    start = time.perf_counter_ns()
    step()
    torch.cuda.synchronize()
    return time.perf_counter_ns() - start


def step_time(step: Step) -> float:
    """The fastest of a few steps."""
    times: list[int] = []
    while len(times) < 2 or sum(times) < TURN_NANOSECONDS:
        times.append(one_step(step))
    return min(times)


@contextmanager
def launching_on(core: int) -> Iterator[None]:
    """Pins this thread and autograd's, which take turns. The libraries' threads stay free."""
    tasks = Path("/proc/self/task").iterdir()
    threads = [0, *(int(t.name) for t in tasks if "autograd" in (t / "comm").read_text())]
    cores = os.sched_getaffinity(0)
    for thread in threads:
        os.sched_setaffinity(thread, {core})
    yield
    for thread in threads:
        os.sched_setaffinity(thread, cores)


class Server:
    """Answers one request over and over, on a thread of its own."""

    def __init__(self, step: Callable[[], Any]) -> None:
        self.answer = lambda: step().logits.sum().item()
        self.outputs = {self.answer()}
        self.longest = 0.0
        self.stopping = threading.Event()
        self.thread = threading.Thread(target=self.serve)
        self.thread.start()

    def serve(self) -> None:
        while not self.stopping.is_set():
            start = time.perf_counter()
            self.outputs.add(self.answer())
            self.longest = max(self.longest, time.perf_counter() - start)

    def stop(self) -> tuple[float, int]:
        """Returns the longest request's seconds, and how many different outputs there were."""
        self.stopping.set()
        self.thread.join()
        return self.longest, len(self.outputs)


class Commands:
    """Each answers with what JSON can hold."""

    def __init__(self, names: list[str]) -> None:
        self.steps = torch_workloads.make(names)
        self.library = ctypes.CDLL(None)
        # The next step then allocates, so it is not timed.
        self.has_released = False

    def warm_up(self, workload: str) -> None:
        step_time(self.steps[workload])

    def time(self, workload: str, core: int) -> float:
        if self.has_released:
            one_step(self.steps[workload])
            self.has_released = False
        with launching_on(core):
            return step_time(self.steps[workload])

    def release_memory(self) -> None:
        torch.cuda.empty_cache()
        self.has_released = True

    def start(self) -> None:
        self.profile = torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA])
        self.profile.start()

    def start_with_steps(self, workload: str) -> float:
        """Returns the first traced step's time, over that of a later one."""
        step = self.steps[workload]
        one_step(step)
        self.start()
        first, *later = (one_step(step) for _ in range(1 + LATER_STEPS))
        return first / median(later)

    def stop(self) -> bool:
        """Returns whether the profile has anything on the GPU."""
        self.profile.stop()
        events = self.profile.profiler.kineto_results.events()
        return any(event.device_type() == torch.autograd.DeviceType.CUDA for event in events)

    def open_client(self, path: str) -> bool:
        """Returns whether its library is tracecup."""
        self.client = Client(path)
        return self.client.is_tracecup

    def start_client(self, workload: str) -> None:
        """Takes the first traced step too, which is not like the others."""
        self.client.start()
        one_step(self.steps[workload])

    def stop_client(self) -> dict[str, int]:
        """Returns how many kernels had each name."""
        return {name: each["count"] for name, each in self.client.stop()["kernels"].items()}

    def record(self, workload: str, steps: int, busy_threads: int, by_grid: bool) -> dict[str, Any]:
        step = self.steps[workload]
        one_step(step)
        self.client.start()
        self.client.start_busy_threads(busy_threads)
        before = poller_time()
        elapsed = sum(one_step(step) for _ in range(steps))
        figures = {"poller": (poller_time() - before) / elapsed}
        figures["busy share"] = self.client.stop_busy_threads()
        return figures | self.client.stop(by_grid)

    def idle_poller(self, workload: str) -> float | None:
        """Its share of a core once a traced step has finished, or None if it has never run."""
        self.client.start()
        one_step(self.steps[workload])
        time.sleep(0.1)
        before = poller_time()
        time.sleep(0.4)
        share = (poller_time() - before) / 0.4e9
        self.client.stop()
        return share if before else None

    def usable_cores(self, threads: int) -> float:
        self.client.start_busy_threads(threads)
        time.sleep(0.4)
        return threads * self.client.stop_busy_threads()

    def open_token_loop(self, path: str) -> None:
        self.token_loop = TokenLoop(path)

    def time_tokens(
        self, edits_in_place: bool, takes_snapshots: bool, core: int
    ) -> dict[str, float]:
        with launching_on(core):
            return self.token_loop.time(edits_in_place, takes_snapshots)

    def start_serving(self) -> None:
        self.server = Server(self.steps["gpt2_forward"])

    def stop_serving(self) -> tuple[float, int]:
        return self.server.stop()

    def load(self, path: str) -> int:
        start = time.perf_counter_ns()
        self.library = ctypes.CDLL(path)
        return time.perf_counter_ns() - start

    def has_tracecup(self) -> bool:
        return hasattr(self.library, "tracecupGetVersion")


def main() -> None:
    warnings.simplefilter("ignore")
    commands = Commands(sys.argv[1:])
    for line in sys.stdin:
        name, *arguments = json.loads(line)
        print(json.dumps(getattr(commands, name)(*arguments)), flush=True)


if __name__ == "__main__":
    main()
