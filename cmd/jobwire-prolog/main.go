// Command jobwire-prolog is Slurm's Prolog. It always exits 0.
package main

import (
	"jobwire/internal/hook/supervise"
	_ "jobwire/internal/hook/supervise/parent" // the process that Slurm starts ends in there
	"jobwire/prolog"
)

func main() {
	supervise.Main("prolog", prolog.Run)
}
