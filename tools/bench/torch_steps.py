# mypy: disable-error-code="import-not-found, no-any-return, no-untyped-call, import-untyped"
"""Times five PyTorch workloads before, during and after a profile, and prints lines of JSON.

It prepares them, prints an empty line and waits for one, so that several can start together and
then be measured in turn. With a library's path as its argument, it loads that in place of a profile.
"""

import ctypes
import json
import sys
import time
from collections import defaultdict
from collections.abc import Callable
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


# With the number of steps that are timed.
LAUNCH_BOUND = {adds: 30, gpt2_forward: 30, resnet_training: 15}
WORKLOADS = LAUNCH_BOUND | {resnet_replay: 100, gpt2_training: 7}


def report(name: str, samples: list[float]) -> None:
    print(json.dumps({name: samples}))


def step_time(step: Step, count: int) -> float:
    """The median, after two steps of warming up."""
    times = []
    for _ in range(2 + count):
        start = time.perf_counter_ns()
        step()
        torch.cuda.synchronize()
        times.append(time.perf_counter_ns() - start)
    return median(times[2:])


def profiled_step_time(name: str, step: Step, count: int) -> float:
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        result = step_time(step, count)
    durations = defaultdict(list)
    for event in profile.profiler.kineto_results.events():
        if event.device_type() == torch.autograd.DeviceType.CUDA:
            durations[event.name()].append(event.duration_ns())
    report(f"operations {name}", [sum(map(len, durations.values())) / (2 + count)])
    for kernel, samples in durations.items():
        if not kernel.startswith(("Memcpy", "Memset")):
            report(f"kernel {name} {kernel}", [median(samples)])
    return result


def main() -> None:
    late_library = sys.argv[1] if len(sys.argv) > 1 else None
    counts = LAUNCH_BOUND if late_library else WORKLOADS
    steps = {make.__name__: (make(), count) for make, count in counts.items()}
    for name, (step, _) in steps.items():
        # That one needs too much memory to be run by all at once.
        if name != "gpt2_training":
            step_time(step, 1)
    torch.cuda.empty_cache()
    print(flush=True)
    input()

    bare = {name: step_time(*each) for name, each in steps.items()}
    if late_library:
        start = time.perf_counter_ns()
        library = ctypes.CDLL(late_library)
        report("load", [time.perf_counter_ns() - start])
    else:
        library = ctypes.CDLL(None)
        for name, each in steps.items():
            report(f"bare {name}", [bare[name]])
            report(f"traced {name}", [profiled_step_time(name, *each) / bare[name] - 1])
    for name, each in steps.items():
        report(
            f"{'loaded' if late_library else 'after'} {name}", [step_time(*each) / bare[name] - 1]
        )
    report("is tracecup", [hasattr(library, "tracecupGetVersion")])


if __name__ == "__main__":
    main()
