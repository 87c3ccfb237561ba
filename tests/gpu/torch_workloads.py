"""What torch_client.py runs. Each takes its input from the seeded generator and returns a tensor.

Those with a graph build it on their first call, which is never profiled.
"""

import functools

import torch
from torch.nn import functional


def product():
    a, b = (torch.randn(1024, 1024).cuda().half() for _ in range(2))
    return (a @ b).float() @ b.float()


def convolution():
    images = torch.randn(16, 64, 56, 56).pin_memory().cuda(non_blocking=True).half()
    return functional.conv2d(images, torch.randn(128, 64, 3, 3).cuda().half(), padding=1)


def attention():
    q, k, v = (torch.randn(4, 8, 512, 64).cuda().bfloat16() for _ in range(3))
    return functional.scaled_dot_product_attention(q, k, v, is_causal=True)


def resnet_step():
    import torchvision  # Takes seconds, and only this needs it.

    model = torchvision.models.resnet50().cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
    with torch.autocast("cuda", torch.bfloat16):
        output = model(torch.randn(16, 3, 224, 224).cuda())
        loss = functional.cross_entropy(output, torch.randint(1000, (16,)).cuda())
    loss.backward()
    optimizer.step()
    return torch.cat([parameter.flatten() for parameter in model.parameters()])


def convolution_loop():
    images = torch.randn(4, 32, 28, 28).cuda().half()
    filters = (torch.randn(32, 32, 3, 3) / 16).cuda().half()
    for layer in range(3):
        with torch.cuda.nvtx.range(f"layer {layer}"):
            images = functional.conv2d(images, filters, padding=1)
    return images


def two_layers(x):
    return torch.tanh(torch.sin(x) @ x) * 2


@functools.cache
def captured_layers():
    source = torch.zeros(128, 128).pin_memory()
    # cuBLAS cannot start up during a capture.
    two_layers(source.cuda())
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        output = two_layers(source.cuda(non_blocking=True))
    return source, graph, output


def graph_replay():
    """Three replays of a copy and a few kernels, with plain launches between them."""
    source, graph, output = captured_layers()
    source.normal_()
    total = torch.zeros_like(output)
    for _ in range(3):
        graph.replay()
        total += output
    return total


@functools.cache
def compiled_layers():
    from torch._inductor import config

    # Tuning picks grids by timing them, so two processes would differ.
    config.triton.autotune_pointwise = False
    config.compile_threads = 1
    return torch.compile(two_layers, mode="reduce-overhead")


@torch.no_grad()
def reduce_overhead():
    """The first time, its three steps are a warm-up, the capture and a replay."""
    x = torch.randn(128, 128).cuda()
    total = torch.zeros_like(x)
    for _ in range(3):
        torch.compiler.cudagraph_mark_step_begin()
        total += compiled_layers()(x)
    return total
