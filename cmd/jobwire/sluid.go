package main

import (
	"github.com/urfave/cli/v2"

	"jobwire/internal/config"
	"jobwire/internal/slurm"
	"jobwire/internal/store"
)

// jobQuery returns what a name and the flags ask for. Records are kept by number, so Slurm translates a SLUID.
func jobQuery(c *cli.Context, name string) (store.Query, error) {
	query := store.Query{Cluster: c.String("cluster"), ID: name}
	if c.IsSet("attempt") {
		query.Attempt = new(int(c.Uint("attempt")))
	}
	if !slurm.IsSLUID(name) || exists(name) {
		return query, nil
	}
	cfg, err := config.Load()
	if err != nil {
		return query, err
	}
	attempt, err := slurm.Accounting{Commands: slurm.Commands(cfg.SlurmBinDir), Cluster: query.Cluster}.Attempt(c.Context, name)
	if query.Attempt == nil {
		query.Attempt = &attempt.Restarts
	}
	query.Cluster, query.ID = attempt.Cluster, attempt.ID
	return query, err
}
