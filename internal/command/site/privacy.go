package site

import (
	"context"

	"jobwire/internal/config"
	"jobwire/internal/slurm"
	"jobwire/internal/store"
)

// privacy sets what the store shows of other users' jobs beside what Slurm shows.
func (r *Report) privacy(ctx context.Context, cfg config.Config) {
	s, err := store.Open(cfg)
	if err != nil {
		return // the check of the store has said so
	}
	site, err := slurm.AskPrivacy(ctx, cfg.SlurmBinDir)
	switch open := s.Public(site.Cluster); {
	case err != nil && cfg.Privacy == "slurm":
		r.add("privacy", Warn, "Jobs stay as open or closed as they are until Slurm tells its PrivateData: %v", err)
	case err != nil:
	case open && site.JobsPrivate && cfg.Privacy == "open":
		r.add("privacy", Warn, `Slurm's PrivateData hides other users' jobs, but privacy = "open" shows them.`)
	case open && (site.JobsPrivate || cfg.Privacy == "owner"):
		r.add("privacy", Fail, "The store shows jobs that PrivateData or the setting privacy hides. "+
			"Run `jobwire annotate --pending` on the controller, and enable its timer.")
	case open && s.HasOpenText(site.Cluster):
		r.add("privacy", Warn, "Everyone can read the text of jobs from before the upgrade. Run `jobwire annotate --all` as root.")
	case open:
		r.add("privacy", OK, "Users see the verdicts of each other's jobs, but not their text.")
	case site.JobsPrivate || cfg.Privacy == "owner":
		r.add("privacy", OK, "Users see only their own jobs.")
	case site.Unsure && cfg.Privacy == "slurm":
		r.add("privacy", Warn, "Users see only their own jobs: this Slurm does not tell slurmdbd's PrivateData. "+
			`If the controller cannot read slurmdbd.conf, and sacct shows everyone's jobs, set privacy = "open".`)
	}
}
