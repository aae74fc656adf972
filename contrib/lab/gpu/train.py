"""train.py STEPS [SECONDS]: trains a small model with Gloo under torchrun, and stays for SECONDS.

Each step averages 4 MiB of gradients.
"""
import sys
import time

import torch
import torch.distributed as dist

dist.init_process_group("gloo")
torch.manual_seed(0)
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(1024, 1024, bias=False))
optimizer = torch.optim.SGD(model.parameters(), lr=0.5)
torch.manual_seed(dist.get_rank())
samples = torch.randn(8, 1024)
for _ in range(int(sys.argv[1])):
    optimizer.zero_grad()
    loss = model(samples).square().mean()
    loss.backward()
    optimizer.step()
time.sleep(float(sys.argv[2]) if len(sys.argv) > 2 else 0)
dist.barrier()
if dist.get_rank() == 0:
    print(f"{dist.get_world_size()} ranks, loss {loss.item():.3f}")
dist.destroy_process_group()
