# mypy: disable-error-code="import-not-found, no-any-return, no-untyped-call, import-untyped"
"""Each PyTorch workload sets itself up, and returns a function that takes one step."""

from collections.abc import Callable

import torch
import torchvision
import transformers
from torch_graph_models import POSITION, capture, decoder, small_model

Step = Callable[[], object]


def adds() -> Step:
    values = torch.zeros(1024, device="cuda")

    def step() -> None:
        for _ in range(1000):
            values.add_(1)

    return step


def deep_adds() -> Step:
    step = adds()

    def descend(frames: int) -> object:
        return descend(frames - 1) if frames else step()

    # With the frames that lead here, and the step's own, they are 40.
    return lambda: descend(32)


def gpt2() -> torch.nn.Module:
    with torch.device("cuda"):
        return transformers.GPT2LMHeadModel(transformers.GPT2Config())


def resnet() -> torch.nn.Module:
    with torch.device("cuda"):
        return torchvision.models.resnet50()


def images(count: int) -> torch.Tensor:
    return torch.randn(count, 3, 224, 224, device="cuda")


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
    model, batch = resnet(), images(64)
    return training(lambda: model(batch).sum())


def gpt2_training() -> Step:
    model, tokens = gpt2(), torch.randint(50000, (16, 1024), device="cuda")
    return training(lambda: model(tokens, labels=tokens).loss)


def replay(step: Step) -> Step:
    graph = capture(step)
    # The step keeps the graph's tensors alive.
    return lambda: (graph.replay(), step)


def resnet_replay() -> Step:
    model, image = resnet().eval().half(), images(1).half()
    return replay(lambda: model(image))


def small_replay() -> Step:
    model, batch = small_model()
    return replay(lambda: model(batch))


def decode_replay() -> Step:
    model = decoder()
    return replay(lambda: model(POSITION))


def two_streams() -> Step:
    """Each model takes the GPU longer than the host, so the second starts during the first."""
    work = [
        (resnet().eval().half(), images(128).half(), torch.cuda.Stream()),
        (gpt2().eval().half(), torch.randint(50000, (8, 1024), device="cuda"), torch.cuda.Stream()),
    ]
    torch.cuda.synchronize()

    def step() -> None:
        for model, batch, stream in 2 * work:
            with torch.no_grad(), torch.cuda.stream(stream):
                model(batch)

    return step


def generation() -> Step:
    model, prompt = gpt2().eval().half(), torch.randint(50000, (1, 16), device="cuda")

    def step() -> None:
        tokens, cache = prompt, None
        for _ in range(16):
            with torch.no_grad():
                output = model(tokens, past_key_values=cache, use_cache=True)
            tokens, cache = output.logits[:, -1:].argmax(-1), output.past_key_values
            # The host reads each token, so the GPU runs dry.
            tokens.item()

    return step


def make(names: list[str]) -> dict[str, Step]:
    transformers.logging.set_verbosity_error()
    torch.manual_seed(0)
    every = (
        adds,
        deep_adds,
        gpt2_forward,
        resnet_training,
        resnet_replay,
        small_replay,
        decode_replay,
        gpt2_training,
        two_streams,
        generation,
    )
    return {workload.__name__: workload() for workload in every if workload.__name__ in names}
