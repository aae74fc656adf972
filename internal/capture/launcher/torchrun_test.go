package launcher

import (
	"os"
	"testing"

	"jobwire/internal/environ"
)

var worker = environ.Env{
	"RANK=5", "LOCAL_RANK=1", "WORLD_SIZE=8", "LOCAL_WORLD_SIZE=4", "MASTER_ADDR=n1", "MASTER_PORT=29500",
	"SLURM_PROCID=1", "SLURM_NTASKS=2", "SLURM_STEP_ID=0", "SLURM_STEP_NUM_NODES=1",
}

func TestIsWorker(t *testing.T) {
	copied := worker.With("SLURM_PROCID=5", "SLURM_NTASKS=8")
	for name, c := range map[string]struct {
		env  environ.Env
		want bool
	}{
		"started by a launcher":           {worker, true},
		"Slurm's numbers, copied":         {copied, false},
		"torchrun with one worker a task": {copied.With("TORCHELASTIC_RUN_ID=none"), true},
		"a program's own RANK":            {environ.Env{"RANK=5"}, false},
	} {
		if got := IsWorker(c.env, os.Getpid()); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestWorkersOfOneLaunch(t *testing.T) {
	first := Locate(Worker, worker, 1)
	if first.Rank != 5 || first.Size != 8 {
		t.Errorf("got %+v", first)
	}
	for change, same := range map[string]bool{"SLURM_STEP_ID=1": true, "RANK=0": true, "MASTER_PORT=1": false, "TORCHELASTIC_RESTART_COUNT=1": false} {
		if other := Locate(Worker, worker.With(change), 2); (other.Launch == first.Launch) != same {
			t.Errorf("with %s the launch is %s, and otherwise %s", change, other.Launch, first.Launch)
		}
	}
}
