"""A training loop with no annotations, and with one mistake on each line that names it."""

import time

import torch
from torch import nn


class Slow(torch.utils.data.Dataset):
    def __len__(self):
        return 1 << 20

    def __getitem__(self, _):
        time.sleep(0.001)
        return torch.ones(3, 64, 64)


def main():
    loader = iter(torch.utils.data.DataLoader(Slow(), batch_size=32, num_workers=1))
    model = nn.Sequential(nn.Conv2d(3, 32, 3), nn.Flatten(), nn.Linear(32 * 62 * 62, 8)).cuda()
    optimizer = torch.optim.SGD(model.parameters(), 1e-6)
    counts = torch.zeros(8, device="cuda")
    counts.sin()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        counts.sin()  # captured
    for step in range(25):
        if step == 5:
            torch.cuda.synchronize()
            torch.cuda.profiler.start()
        batch = next(loader)  # loader
        batch = batch.cuda()  # pageable
        loss = model(batch).sum()  # forward
        loss.backward()  # backward
        optimizer.step()
        for _ in range(100):
            counts.add_(1)  # tiny
        loss.item()  # item
        torch.empty(64 << 20, device="cuda")  # churn
        torch.cuda.empty_cache()
        graph.replay()
    torch.cuda.synchronize()
    torch.cuda.profiler.stop()


if __name__ == "__main__":
    main()
