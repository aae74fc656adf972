package lab

import (
	"fmt"
	"path/filepath"
	"testing"
)

// The libraries for GPUs that run in the lab, each on a stand-in for the GPU's runtime. Only RCCL moves payload.
const (
	RCCL = "rccl"
	NCCL = "nccl"
)

// UseGPULibrary returns the lines that put gpu/ring.c on a script's PATH, built for RCCL or NCCL, as ring and mpi-ring.
func (c *Cluster) UseGPULibrary(t testing.TB, name string) string {
	t.Helper()
	dir, prefix := filepath.Join(c.Dir, name), installed(t, map[string]string{RCCL: "rccl", NCCL: "nccl-*"}[name])
	build(t, fmt.Sprintf("contrib/lab/gpu/build.sh %s %s %s && chmod -R a+rX %[3]s", name, Quote(prefix), dir))
	return fmt.Sprintf("export PATH=%s:$PATH\n", dir)
}

// UsePyTorch returns the lines that put PyTorch's python and torchrun on a script's PATH, and gpu/train.py in $TRAIN.
func (c *Cluster) UsePyTorch(t testing.TB) string {
	t.Helper()
	train := filepath.Join(c.Dir, "train.py")
	build(t, "install -m 644 contrib/lab/gpu/train.py "+train)
	return fmt.Sprintf("export PATH=%s/bin:$PATH TRAIN=%s OMP_NUM_THREADS=1\n", installed(t, "pytorch-*"), train)
}
