#!/usr/bin/python3
"""xfer.py MIB: sends MIB MiB from rank 0 to rank 1. It loads the MPICH or descendant in $MPI_HOME late, as mpi4py does."""
import ctypes
import glob
import os
import sys
import time

WORLD, BYTE, MULTIPLE, NO_STATUS = 0x44000000, 0x4C00010D, 3, ctypes.c_void_p(1)  # MPICH's ABI

mpi = ctypes.CDLL(min(glob.glob(os.environ["MPI_HOME"] + "/lib/libmpi.so.*")), ctypes.RTLD_GLOBAL)
provided, rank, chunk = ctypes.c_int(), ctypes.c_int(), ctypes.create_string_buffer(1 << 20)
mpi.MPI_Init_thread(None, None, MULTIPLE, ctypes.byref(provided))
mpi.MPI_Comm_rank(WORLD, ctypes.byref(rank))
time.sleep(0.2)  # an idle rank would end too soon after MPI_Init for a sample to be sure
for _ in range(int(sys.argv[1])):
    if rank.value == 0:
        mpi.MPI_Send(chunk, len(chunk), BYTE, 1, 0, WORLD)
    elif rank.value == 1:
        mpi.MPI_Recv(chunk, len(chunk), BYTE, 0, 0, WORLD, NO_STATUS)
os.write(1, f"xfer rank={rank.value} pid={os.getpid()} provided={provided.value}\n".encode())
time.sleep(4)
mpi.MPI_Finalize()
