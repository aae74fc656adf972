// Command jobwire-prolog is Slurm's Prolog. It always exits 0.
package main

import (
	"jobwire/internal/supervise"
	"jobwire/prolog"
)

func main() { supervise.Main("prolog", prolog.Run) }
