"""What the measures and the targets share: names, and the form of samples."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

OURS, NVIDIAS = "tracecup", "nvidia"

# The PyTorch workloads, with their labels.
HOST_BOUND = {
    "adds": "1,000 small adds",
    "gpt2_forward": "GPT-2 forward, 16 tokens",
    "resnet_training": "ResNet-50 training",
}
TIMED_WORKLOADS = HOST_BOUND | {
    "resnet_replay": "ResNet-50 graph replay",
    "gpt2_training": "GPT-2 training",
}
WORKLOADS = TIMED_WORKLOADS | {
    "two_streams": "Two models on two streams",
    "generation": "Token-by-token generation",
}
GRAPH_WORKLOADS = {
    "resnet_replay": WORKLOADS["resnet_replay"],
    "small_replay": "Small model's graph replay",
    "decode_replay": "GPT-2 decode graph replay",
}

# By library and by "measure/name": each run's samples.
Results = dict[str, dict[str, list[list[float]]]]
# The library, the figure's name and one sample.
Sample = tuple[str, str, float]


@dataclass
class Setup:
    """What a measure in PyTorch is given."""

    build: Path
    library: Path
    environment: dict[str, str]
    rounds: int
    only: list[str]

    @property
    def binding(self) -> Path:
        return self.build / "bench/libtracecup_bench_binding.so"

    def chosen(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if name in self.only or not self.only]

    def environment_of(self, library: str) -> dict[str, str]:
        """Without a preload, PyTorch uses the copy of NVIDIA's library that it came with."""
        return self.environment | ({"LD_PRELOAD": str(self.library)} if library == OURS else {})
