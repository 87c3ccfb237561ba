# mypy: disable-error-code="import-not-found, no-any-return, no-untyped-call, import-untyped"
"""Makes the PyTorch workloads named as arguments, and runs them as lines of JSON input ask."""

import ctypes
import json
import os
import sys
import time
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import torch
import torchvision
import transformers

Step = Callable[[], object]


def adds() -> Step:
    values = torch.zeros(1024, device="cuda")

    def step() -> None:
        for _ in range(1000):
            values.add_(1)

    return step


def gpt2() -> torch.nn.Module:
    with torch.device("cuda"):
        return transformers.GPT2LMHeadModel(transformers.GPT2Config())


def gpt2_forward() -> Step:
    model, tokens = gpt2().eval(), torch.randint(50000, (1, 16), device="cuda")
    return torch.no_grad()(lambda: model(tokens))


def training(forward: Callable[[], torch.Tensor]) -> Step:
    def step() -> None:
        with torch.autocast("cuda", torch.bfloat16):
            loss = forward()
        loss.backward()

    return step


def resnet_training() -> Step:
    model, images = torchvision.models.resnet50().cuda(), torch.randn(64, 3, 224, 224).cuda()
    return training(lambda: model(images).sum())


def gpt2_training() -> Step:
    model, tokens = gpt2(), torch.randint(50000, (16, 1024), device="cuda")
    return training(lambda: model(tokens, labels=tokens).loss)


@torch.no_grad()  # type: ignore[untyped-decorator, unused-ignore]
def resnet_replay() -> Step:
    model, image = torchvision.models.resnet50().cuda().eval(), torch.randn(1, 3, 224, 224).cuda()
    model, image = model.half(), image.half()
    model(image)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        model(image)
    # The graph does not keep its tensors alive.
    return lambda: (graph.replay(), model, image)


WORKLOADS = (adds, gpt2_forward, resnet_training, resnet_replay, gpt2_training)
TURN_NANOSECONDS = 20_000_000


def step_time(step: Step) -> float:
    """The fastest of a few steps."""
    times: list[int] = []
    while len(times) < 2 or sum(times) < TURN_NANOSECONDS:
        start = time.perf_counter_ns()
        step()
        torch.cuda.synchronize()
        times.append(time.perf_counter_ns() - start)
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


class Commands:
    """Each answers with what JSON can hold."""

    def __init__(self, names: list[str]) -> None:
        self.steps = {make.__name__: make() for make in WORKLOADS if make.__name__ in names}
        self.library = ctypes.CDLL(None)
        # The next step then allocates, so it is not timed.
        self.has_released = False

    def warm_up(self, workload: str) -> None:
        step_time(self.steps[workload])

    def time(self, workload: str, core: int) -> float:
        if self.has_released:
            self.steps[workload]()
            torch.cuda.synchronize()
            self.has_released = False
        with launching_on(core):
            return step_time(self.steps[workload])

    def release_memory(self) -> None:
        torch.cuda.empty_cache()
        self.has_released = True

    def start(self) -> None:
        self.profile = torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA])
        self.profile.start()

    def stop(self) -> dict[str, float]:
        """The median duration for each kernel name."""
        self.profile.stop()
        durations = defaultdict(list)
        for event in self.profile.profiler.kineto_results.events():
            on_gpu = event.device_type() == torch.autograd.DeviceType.CUDA
            if on_gpu and not event.name().startswith(("Memcpy", "Memset")):
                durations[event.name()].append(event.duration_ns())
        return {name: median(samples) for name, samples in durations.items()}

    def load(self, path: str) -> int:
        start = time.perf_counter_ns()
        self.library = ctypes.CDLL(path)
        return time.perf_counter_ns() - start

    def has_tracecup(self) -> bool:
        return hasattr(self.library, "tracecupGetVersion")


def main() -> None:
    warnings.simplefilter("ignore")
    transformers.logging.set_verbosity_error()
    commands = Commands(sys.argv[1:])
    for line in sys.stdin:
        name, *arguments = json.loads(line)
        print(json.dumps(getattr(commands, name)(*arguments)), flush=True)


if __name__ == "__main__":
    main()
