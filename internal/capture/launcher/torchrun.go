package launcher

import (
	"cmp"
	"fmt"
	"hash/crc32"

	"jobwire/internal/environ"
	"jobwire/internal/evidence"
)

// IsWorker reports whether a process is a rank that its parent has started as torchrun does, and so do accelerate and deepspeed.
// A script that only copies Slurm's numbers into these variables starts none.
func IsWorker(env environ.Env, parent int) bool {
	if env.Get("RANK") == "" || env.Get("LOCAL_RANK") == "" || env.Get("WORLD_SIZE") == "" {
		return false
	}
	copied := env.Get("RANK") == env.Get("SLURM_PROCID") && env.Get("WORLD_SIZE") == env.Get("SLURM_NTASKS") ||
		env.Get("RANK") == env.Get("OMPI_COMM_WORLD_RANK") || env.Get("RANK") == env.Get("PMI_RANK")
	if copied && env.Get("TORCHELASTIC_RUN_ID") == "" {
		return false
	}
	above := environ.Of(parent)
	return above != nil && (above.Get("LOCAL_RANK") == "" || above.Get("TORCHELASTIC_RUN_ID") != env.Get("TORCHELASTIC_RUN_ID"))
}

// locateWorker names a launch after its store, which is all that its nodes have in common where each was started by a step of
// its own. A restart is another launch.
func locateWorker(env environ.Env, number func(string) int) Place {
	p := Place{
		Step: Step(env), Launcher: evidence.Torchrun,
		Rank: number("RANK"), Size: number("WORLD_SIZE"), LocalSize: number("LOCAL_WORLD_SIZE"),
	}
	key := env.Get("MASTER_ADDR") + ":" + env.Get("MASTER_PORT") + "/" + cmp.Or(env.Get("TORCHELASTIC_RESTART_COUNT"), "0")
	switch {
	case p.Size == p.LocalSize:
		key += Node(env) + p.Step
	case number("SLURM_STEP_NUM_NODES") > 1:
		key += p.Step
	}
	p.Launch = fmt.Sprintf("torchrun-%08x", crc32.ChecksumIEEE([]byte(key)))
	return p
}
