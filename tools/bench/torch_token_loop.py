# mypy: disable-error-code="import-not-found, no-untyped-call, misc"
"""Runs binding/token_loop.cpp on the decoder's graph, and checks that its updates take effect."""

import ctypes
from ctypes import c_bool, c_double, c_size_t, c_void_p
from functools import partial
from statistics import median

import torch
from torch_graph_models import POSITION, capture, decoder

# The first few are left out, as they upload the graph and take the first snapshot.
WARM_UP, TOKENS = 4, 20


class TokenLoop:
    def __init__(self, path: str) -> None:
        self.binding = ctypes.CDLL(path)
        for name, result, arguments in (
            ("benchNewTokenLoop", c_void_p, [c_void_p, c_void_p, c_bool, c_bool]),
            ("benchDeleteTokenLoop", None, [c_void_p]),
            ("benchChangedNodes", c_size_t, [c_void_p]),
            ("benchTimeToken", c_double, [c_void_p, c_size_t]),
        ):
            function = getattr(self.binding, name)
            function.restype, function.argtypes = result, arguments
        self.model = decoder()
        # With one pool, the captures differ only where the position matters. But the first also
        # allocates cuBLAS's workspaces there, so it is only kept.
        pool = torch.cuda.graph_pool_handle()
        self.first = capture(partial(self.model, POSITION), pool=pool)
        self.graphs, self.expected = [], []
        for position in (POSITION, POSITION + 1):
            self.graphs.append(capture(partial(self.model, position), keep_graph=True, pool=pool))
            # From the step that is run before the capture.
            self.expected.append(self.model.logits.float())
        torch.cuda.synchronize()

    def check_output(self, capture_index: int) -> None:
        errors = [float((self.model.logits - each).norm()) for each in self.expected]
        if not errors[capture_index] < 0.1 * errors[1 - capture_index]:
            raise RuntimeError(f"an updated graph gave other scores than its step: {errors}")

    def time(self, edits_in_place: bool, takes_snapshots: bool) -> dict[str, float]:
        handles = (graph.raw_cuda_graph() for graph in self.graphs)
        loop = self.binding.benchNewTokenLoop(*handles, edits_in_place, takes_snapshots)
        for token in range(WARM_UP):
            self.binding.benchTimeToken(loop, token % 2)
            self.check_output(token % 2)
        times = [self.binding.benchTimeToken(loop, token % 2) for token in range(TOKENS)]
        changed = self.binding.benchChangedNodes(loop)
        self.binding.benchDeleteTokenLoop(loop)
        return {"token": median(times), "changed": changed}
