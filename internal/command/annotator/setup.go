package annotator

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"

	"jobwire/internal/config"
	"jobwire/internal/slurm"
	"jobwire/internal/store"
	"jobwire/internal/store/queue"
)

// Init creates the store and the controller's local folder, and tries that users can read their own jobs and no others.
// It can be repeated.
func Init(cfg config.Config) error {
	// Under root_squash this fails, and the folder must be made on the file server. What counts is the next step.
	rootErr := makeOwned(cfg, cfg.StoreDir, 0o755)
	if err := store.Create(cfg); err != nil {
		return fmt.Errorf("%w\nCreate %s on the file server, owned by %s and with mode 755, and try again",
			errors.Join(rootErr, err), cfg.StoreDir, cfg.StoreUser)
	}
	privacyErr := store.CheckPrivacy(cfg)
	if privacyErr == nil {
		privacyErr = store.AdmitAll(cfg, AllDays)
	}
	return cmp.Or(becomeOwner(cfg), privacyErr)
}

// becomeOwner makes the controller's local folder and, for root, changes to store_user.
func becomeOwner(cfg config.Config) error {
	if err := makeOwned(cfg, queue.Dir(cfg), 0o700); err != nil {
		return fmt.Errorf("this needs root or %s, on the controller: %w", cfg.StoreUser, err)
	}
	if os.Geteuid() != 0 {
		if err := unix.Access(queue.Dir(cfg), unix.W_OK); err != nil {
			return fmt.Errorf("this needs root or %s: %s: %w", cfg.StoreUser, queue.Dir(cfg), err)
		}
		return nil
	}
	owner, err := store.User(cfg)
	if err != nil || owner.Uid == 0 {
		return err
	}
	// store_user may be unable to stay in root's working directory, and sacct would then not start.
	return cmp.Or(os.Chdir("/"), syscall.Setgroups(nil), syscall.Setgid(int(owner.Gid)), syscall.Setuid(int(owner.Uid)))
}

// makeOwned creates a folder. Root gives it to store_user if it is new or empty: one with files in it may be another's.
func makeOwned(cfg config.Config, dir string, mode fs.FileMode) error {
	defer syscall.Umask(syscall.Umask(0o022))
	err := cmp.Or(os.MkdirAll(filepath.Dir(dir), 0o755), os.MkdirAll(dir, mode))
	if err != nil || os.Geteuid() != 0 {
		return err
	}
	entries, err := os.ReadDir(dir)
	if err != nil || len(entries) > 1 || len(entries) == 1 && entries[0].Name() != "lost+found" {
		return err
	}
	owner, err := store.User(cfg)
	if err != nil {
		return err
	}
	return os.Lchown(dir, int(owner.Uid), int(owner.Gid))
}

// findSlurm gives sacct what it needs. Slurm's hooks get neither PATH nor SLURM_CONF, and systemd's units a PATH of its own.
func findSlurm(cfg config.Config) error {
	path := cmp.Or(os.Getenv("PATH"), "/usr/local/bin:/usr/bin:/bin")
	controller, _ := slurm.FindController("/proc", os.Geteuid())
	if controller.BinDir != "" && cfg.SlurmBinDir == "" {
		path += ":" + controller.BinDir
	}
	err := os.Setenv("PATH", path)
	if controller.Conf != "" && os.Getenv("SLURM_CONF") == "" {
		err = errors.Join(err, os.Setenv("SLURM_CONF", controller.Conf))
	}
	return err
}
