"""Does what `tracecup run --pytorch` asks for, once the program has imported torch."""

from __future__ import annotations

import importlib.machinery
import importlib.util
import os
import sys
from collections.abc import Sequence
from types import ModuleType
from typing import Any

WANTED = os.environ.get("TRACECUP_PYTORCH", "").split(",")


def annotate_operators(torch: Any) -> None:
    """As emit_nvtx does, but that would start CUDA, and so break a later fork."""
    profiler = torch._C._profiler
    shapes = "autograd-shapes-nvtx" in WANTED
    options = shapes, False, False, False, False, profiler._ExperimentalConfig()
    config = profiler.ProfilerConfig(profiler.ProfilerState.NVTX, *options)
    torch.autograd._enable_profiler(config, set())


def annotate_modules(torch: Any) -> None:
    def push(module: object, _inputs: object) -> None:
        if not torch.compiler.is_compiling():
            torch.cuda.nvtx.range_push(type(module).__name__)

    def pop(*_arguments: object) -> None:
        if not torch.compiler.is_compiling():
            torch.cuda.nvtx.range_pop()

    torch.nn.modules.module.register_module_forward_pre_hook(push)
    torch.nn.modules.module.register_module_forward_hook(pop, always_call=True)


def annotate(torch: Any) -> None:
    try:
        if not torch.backends.cuda.is_built():
            raise RuntimeError("this PyTorch was built without CUDA")
        if any(each.startswith("autograd") for each in WANTED):
            annotate_operators(torch)
        if "functions-trace" in WANTED:
            annotate_modules(torch)
    except (AttributeError, RuntimeError, TypeError) as error:
        print(f"tracecup: warning: --pytorch has no effect: {error}", file=sys.stderr)


class TorchFinder:
    """Finds torch as the other finders do, and has it annotated once it has run."""

    is_searching = False

    def find_spec(
        self, name: str, _path: Sequence[str] | None, _target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        if name != "torch" or self.is_searching:
            return None
        self.is_searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self.is_searching = False
        if spec and isinstance(spec.loader, importlib.machinery.SourceFileLoader):
            spec.loader = TorchLoader(spec.loader.name, spec.loader.path)
        return spec


class TorchLoader(importlib.machinery.SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        annotate(module)


def run_hidden_sitecustomize() -> None:
    """This file comes first on the path, where the system or the user may have one too."""
    others = [each for each in sys.path if each != os.path.dirname(__file__)]
    spec = importlib.machinery.PathFinder.find_spec(__name__, others)
    if spec and spec.loader:
        sys.modules[__name__] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[__name__])


sys.meta_path.insert(0, TorchFinder())
run_hidden_sitecustomize()
