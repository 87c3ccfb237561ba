# mypy: disable-error-code="import-not-found, no-any-return, no-untyped-call, misc"
"""Small models with random weights, written so that a step can be captured as a CUDA graph."""

from collections.abc import Callable
from typing import Any

import torch
from torch import nn

WIDTH, HEADS, LAYERS, CONTEXT, VOCABULARY = 768, 12, 12, 1024, 50304
HEAD_WIDTH = WIDTH // HEADS
# Of the token that a decode graph makes.
POSITION = 512


def capture(
    step: Callable[[], object], keep_graph: bool = False, pool: Any = None
) -> torch.cuda.CUDAGraph:
    """The graph does not keep the step's tensors alive."""
    graph = torch.cuda.CUDAGraph(keep_graph=keep_graph)
    with torch.no_grad():
        step()
        with torch.cuda.graph(graph, pool=pool):
            step()
    return graph


class FeedForward(nn.Module):
    """Five kernels."""

    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, hidden), nn.GELU(), nn.Linear(hidden, width)
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x + self.layers(x)


class CachedAttention(nn.Module):
    """For one token. It reads the whole cache through a mask, so that no shape changes."""

    def __init__(self) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(WIDTH)
        self.inward = nn.Linear(WIDTH, 3 * WIDTH)
        self.outward = nn.Linear(WIDTH, WIDTH)
        self.cache = nn.Buffer(torch.randn(2, HEADS, CONTEXT, HEAD_WIDTH))

    def forward(self, x: torch.Tensor, position: int, mask: torch.Tensor) -> torch.Tensor:
        projected = self.inward(self.norm(x)).view(3, HEADS, 1, HEAD_WIDTH)
        self.cache[:, :, position : position + 1] = projected[1:]
        keys, values = self.cache.unbind()
        scores = torch.baddbmm(mask, projected[0], keys.mT, alpha=HEAD_WIDTH**-0.5)
        return x + self.outward(torch.bmm(scores.softmax(-1), values).view(1, WIDTH))


class Decoder(nn.Module):
    """GPT-2 small. A step leaves the next token's scores in `logits`."""

    def __init__(self) -> None:
        super().__init__()
        self.words = nn.Embedding(VOCABULARY, WIDTH)
        self.positions = nn.Buffer(torch.randn(CONTEXT, WIDTH))
        self.masks = nn.Buffer(torch.full((CONTEXT, CONTEXT), -torch.inf).triu(1))
        self.attention = nn.ModuleList(CachedAttention() for _ in range(LAYERS))
        self.feed_forward = nn.ModuleList(FeedForward(WIDTH, 4 * WIDTH) for _ in range(LAYERS))
        self.norm = nn.LayerNorm(WIDTH)
        self.token = nn.Buffer(torch.randint(VOCABULARY, (1,)))
        self.logits = nn.Buffer(torch.zeros(1, VOCABULARY))

    def forward(self, position: int) -> None:
        x = self.words(self.token) + self.positions[position]
        for attention, feed_forward in zip(self.attention, self.feed_forward, strict=True):
            x = feed_forward(attention(x, position, self.masks[position]))
        torch.mm(self.norm(x), self.words.weight.T, out=self.logits)


def decoder() -> Decoder:
    with torch.device("cuda"):
        return Decoder().eval().half()


def small_model() -> tuple[nn.Module, torch.Tensor]:
    """With its input."""
    with torch.device("cuda"):
        model = nn.Sequential(*(FeedForward(512, 512) for _ in range(60)))
        return model.eval().half(), torch.randn(256, 512).half()
