"""What torch_client.py runs. Each takes its input from the seeded generator and returns a tensor.

Those with a graph build it on their first call, which is never profiled.
"""

import ctypes
import functools

import torch
from torch.nn import functional

CU_GRAPH_NODE_TYPE_MEM_ALLOC = 10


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
def captured_model():
    layers = [m for _ in range(4) for m in (torch.nn.Linear(1024, 1024), torch.nn.GELU())]
    model = torch.nn.Sequential(*layers).cuda().half()
    x = torch.randn(16, 1024).cuda().half()
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        model(x)
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph(keep_graph=True)
    with torch.cuda.graph(graph, stream=side):
        output = model(x)
    graph.instantiate()
    return model, x, graph, output


def count_allocation_nodes(graph):
    driver = ctypes.CDLL("libcuda.so.1")
    nodes, count, kind = (ctypes.c_void_p * 256)(), ctypes.c_size_t(256), ctypes.c_int()
    handle = ctypes.c_void_p(graph.raw_cuda_graph())
    assert driver.cuGraphGetNodes(handle, nodes, ctypes.byref(count)) == 0
    kinds = []
    for node in nodes[: count.value]:
        assert driver.cuGraphNodeGetType(ctypes.c_void_p(node), ctypes.byref(kind)) == 0
        kinds.append(kind.value)
    return kinds.count(CU_GRAPH_NODE_TYPE_MEM_ALLOC)


@torch.no_grad()
def eager_and_allocating_replay():
    """A model runs once in each way. It needs PYTORCH_CUDA_ALLOC_CONF=backend:cudaMallocAsync."""
    model, x, graph, output = captured_model()
    assert count_allocation_nodes(graph) > 0
    eager = model(x)
    graph.replay()
    # On the host, so that the model's are the only kernels.
    return torch.cat([eager.cpu(), output.cpu()])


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
