"""A job of one rank, which reduces 4,096 bytes and then gathers 64."""

import torch
import torch.distributed as dist

dist.init_process_group("nccl", store=dist.HashStore(), rank=0, world_size=1)
small = torch.ones(16, device="cuda")
dist.all_reduce(torch.ones(1024, device="cuda"))
dist.all_gather_into_tensor(torch.empty_like(small), small)
torch.cuda.synchronize()
with torch.cuda.nvtx.range("after"):
    dist.destroy_process_group()
