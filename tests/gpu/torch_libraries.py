"""Calls cuDNN in a loop, and with an argument NVIDIA's other libraries too."""

import sys

import torch

images, weights = torch.ones(8, 16, 64, 64).cuda(), torch.ones(32, 16, 3, 3).cuda()
for _ in range(10):
    torch.nn.functional.conv2d(images, weights)
if sys.argv[1:]:
    matrix = torch.eye(256).cuda()
    torch.nn.Linear(256, 256).cuda()(matrix @ matrix)
    torch.linalg.cholesky(matrix)
    matrix.to_sparse_csr() @ matrix
torch.cuda.synchronize()
