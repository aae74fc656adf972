"""train.py STEPS [SECONDS]: trains a small model with Gloo under torchrun, and stays for SECONDS.

Each step averages 4 MiB of gradients. The watcher looks ever more rarely as a process ages, so a rank that was slow to start
stays for as long again.
"""
import sys
import time

started = time.monotonic()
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
if len(sys.argv) > 2:
    time.sleep(max(float(sys.argv[2]), time.monotonic() - started))
dist.barrier()
if dist.get_rank() == 0:
    print(f"{dist.get_world_size()} ranks, loss {loss.item():.3f}")
dist.destroy_process_group()
