"""Records loops with one mistake each, and without it: torch_mistakes.py NAME...

Each goes into NAME.pftrace and NAME-fixed.pftrace, and the line of its mistake ends with its name.
It prints each one's time for a step, by CUDA's events.
"""

import os
import sys
import time

import torch
import torch.distributed as dist
import tracecup
from torch import nn

WARM_UP, STEPS = 10, 60
HALF = {"device": "cuda", "dtype": torch.bfloat16}


def trainer(model, batch):
    optimizer = torch.optim.SGD(model.parameters(), 1e-6)

    def train():
        optimizer.zero_grad()
        loss = model(batch).sum()
        loss.backward()
        optimizer.step()
        return loss.detach()

    return train


def layers(rows=16384, width=4096):
    model = nn.Sequential(*(nn.Linear(width, width, **HALF) for _ in range(3)))
    return trainer(model, torch.randn(rows, width, **HALF))


def graph_of(function):
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        function()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        function()
    return graph.replay


def pageable(fixed):
    train, side = layers(), torch.cuda.Stream()
    host, device = torch.ones(12 << 20, pin_memory=fixed), torch.empty(12 << 20, device="cuda")

    def step():
        if fixed:
            side.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(side):
                device.copy_(host, non_blocking=True)
        else:
            device.copy_(host)  # pageable
        train()

    return step


def item(fixed):
    batch, total = torch.randn(4096, 4096, **HALF), torch.zeros(1, **HALF)

    def step():
        total.zero_()
        for _ in range(40):
            loss = (batch @ batch)[0].sum()
            if fixed:
                total.add_(loss)
            else:
                loss.item()  # item

    return step


def tiny(fixed):
    train, counts = layers(), torch.zeros(8, device="cuda")

    def count():
        for _ in range(1500):
            counts.add_(1)  # tiny

    counting = graph_of(count) if fixed else count
    return lambda: (train(), counting())


def churn(fixed):
    train = layers()

    def step():
        train()
        torch.empty(1 << 30, device="cuda")  # churn
        if not fixed:
            torch.cuda.empty_cache()  # churn

    return step


class Slow(torch.utils.data.Dataset):
    def __len__(self):
        return 1 << 20

    def __getitem__(self, _):
        time.sleep(0.015)
        return 1


def loader(fixed):
    train = layers()
    batches = iter(torch.utils.data.DataLoader(Slow(), num_workers=4 if fixed else 1))

    def step():
        next(batches)  # loader
        train()

    return step


def exposed(fixed):
    """One rank sends to itself, which with one block takes about as long as over a network."""
    if not dist.is_initialized():
        os.environ["NCCL_MAX_CTAS"] = "1"
        dist.init_process_group("nccl", store=dist.HashStore(), rank=0, world_size=1)
    values, sent = torch.ones(64 << 20, device="cuda"), torch.ones(16 << 20, device="cuda")
    both = [dist.P2POp(dist.isend, sent, 0), dist.P2POp(dist.irecv, torch.empty_like(sent), 0)]

    def step():
        (work,) = dist.batch_isend_irecv(both)  # exposed
        if not fixed:
            work.wait()
        for _ in range(40):
            values.sin_()
        work.wait()

    return step


def straggler(fixed):
    """For two ranks. NCCL lets them share a GPU if it takes them to be on different hosts."""
    rank = int(os.environ["RANK"])
    if not dist.is_initialized():
        os.environ |= {"NCCL_HOSTID": str(rank), "NCCL_SOCKET_IFNAME": "lo"}
        dist.init_process_group(
            "nccl", "file://" + os.path.abspath("store"), rank=rank, world_size=2
        )
    train, gradients = layers(rows=4096), torch.ones(1024, device="cuda")

    def step():
        if rank == 1 and not fixed:
            time.sleep(0.04)  # straggler
        train()
        dist.all_reduce(gradients)
        torch.cuda.synchronize()

    return step


def transformer():
    layer = nn.TransformerEncoderLayer(1024, 16, 4096, batch_first=True, **HALF)
    return trainer(nn.TransformerEncoder(layer, 4), torch.randn(32, 1024, 1024, **HALF))


def convolutions():
    blocks = ((nn.Conv2d(128, 128, 3, **HALF), nn.BatchNorm2d(128, **HALF)) for _ in range(4))
    model = nn.Sequential(*(each for block in blocks for each in block))
    return trainer(model, torch.randn(128, 128, 56, 56, **HALF))


def replay():
    model = nn.Sequential(*(nn.Linear(512, 512, **HALF) for _ in range(100))).requires_grad_(False)
    batch = torch.randn(256, 512, **HALF)
    return graph_of(lambda: model(batch))


def steady(size=100):
    train, values = convolutions(), torch.ones(size << 21, device="cuda")
    return lambda: (train(), values.sin_())


def regressed():
    return steady(105)


def record(name, step):
    with tracecup.record(f"{name}.pftrace"):
        for number in range(WARM_UP + STEPS):
            if number == WARM_UP // 2:
                torch.cuda.synchronize()
            if number == WARM_UP:
                began = torch.cuda.Event(enable_timing=True)
                began.record()
            step()
        ended = torch.cuda.Event(enable_timing=True)
        ended.record()
        ended.synchronize()
    print(name, round(began.elapsed_time(ended) * 1e6 / STEPS), flush=True)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        scenario = globals()[name]
        if scenario.__code__.co_varnames[:1] == ("fixed",):
            record(name, scenario(False))
            record(f"{name}-fixed", scenario(True))
        else:
            record(name, scenario())
    if dist.is_initialized():
        dist.destroy_process_group()
