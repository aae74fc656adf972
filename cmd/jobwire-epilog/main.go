// Command jobwire-epilog is Slurm's Epilog and EpilogSlurmctld. It always exits 0.
package main

import (
	"jobwire/epilog"
	"jobwire/internal/supervise"
)

func main() { supervise.Main("epilog", epilog.Run) }
