// Command jobwire-epilog is Slurm's Epilog and EpilogSlurmctld. It always exits 0.
package main

import (
	"jobwire/epilog"
	"jobwire/internal/hook/supervise"
	_ "jobwire/internal/hook/supervise/parent" // the process that Slurm starts ends in there
)

func main() { supervise.Main("epilog", epilog.Run) }
