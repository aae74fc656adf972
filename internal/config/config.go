// Package config reads the site's settings file.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/BurntSushi/toml"
)

// Config is the settings file.
type Config struct {
	SpoolDir       string        `toml:"spool_dir"`
	StoreDir       string        `toml:"store_dir"`
	StoreUser      string        `toml:"store_user"`
	Deadline       time.Duration `toml:"deadline"`
	Capture        string        `toml:"capture"`
	Watch          bool          `toml:"watch"`
	MinNodes       int           `toml:"min_nodes"`
	Partitions     []string      `toml:"partitions"`
	ExcludeDevices []string      `toml:"exclude_devices"`
	FabricDevices  []string      `toml:"fabric_devices"`
	JobCounters    bool          `toml:"job_counters"`
	NodeWait       time.Duration `toml:"node_wait"`
	SlurmBinDir    string        `toml:"slurm_bin_dir"`
	SacctField     string        `toml:"sacct_field"`
	ReportCommand  string        `toml:"report_command"`
	Privacy        string        `toml:"privacy"`
	AdminGroup     string        `toml:"admin_group"`
	KeepRecords    Days          `toml:"keep_records"`
	KeepLogs       Days          `toml:"keep_logs"`
	Sysfs          string        `toml:"sysfs"`
}

// Days is a retention period.
type Days int

// Default returns the settings of a site without a settings file.
func Default() Config {
	return Config{
		SpoolDir:    "/var/spool/jobwire",
		StoreDir:    "/var/lib/jobwire",
		StoreUser:   "slurm",
		Deadline:    5 * time.Second,
		Capture:     "request",
		Watch:       true,
		MinNodes:    1,
		NodeWait:    2 * time.Minute,
		SacctField:  "SystemComment",
		Privacy:     "slurm",
		KeepRecords: 180,
		KeepLogs:    14,
		Sysfs:       "/sys",
	}
}

// Path returns where the settings file is looked for.
func Path() string { return cmp.Or(os.Getenv("JOBWIRE_CONFIG"), "/etc/jobwire.toml") }

// Load reads the settings file. It may be absent, unless JOBWIRE_CONFIG names it.
func Load() (Config, error) {
	c := Default()
	meta, err := toml.DecodeFile(Path(), &c)
	if errors.Is(err, fs.ErrNotExist) && os.Getenv("JOBWIRE_CONFIG") == "" {
		return c, nil
	}
	if err == nil {
		err = c.check(meta.Undecoded())
	}
	if err != nil {
		return Config{}, fmt.Errorf("settings file %s: %w", Path(), err)
	}
	return c, nil
}

func (c Config) check(unknown []toml.Key) error {
	var errs []error
	for _, key := range unknown {
		errs = append(errs, fmt.Errorf("unknown key %q", key.String()))
	}
	oneOf := func(value string, allowed ...string) bool { return slices.Contains(allowed, value) }
	for _, rule := range []struct {
		ok        bool
		key, want string
	}{
		{filepath.IsAbs(c.SpoolDir), "spool_dir", "an absolute path"},
		{filepath.IsAbs(c.StoreDir), "store_dir", "an absolute path"},
		{filepath.IsAbs(c.Sysfs), "sysfs", "an absolute path"},
		{c.StoreUser != "", "store_user", "a user name"},
		// TOML reads a bare 5 as five nanoseconds.
		{c.Deadline >= 10*time.Millisecond, "deadline", `a duration with a unit, such as "5s", of at least "10ms"`},
		{c.NodeWait >= 10*time.Millisecond, "node_wait", `a duration with a unit, such as "2m"`},
		{c.SlurmBinDir == "" || filepath.IsAbs(c.SlurmBinDir), "slurm_bin_dir", "an absolute path"},
		{c.ReportCommand == "" || filepath.IsAbs(c.ReportCommand), "report_command", "the absolute path of a program"},
		{oneOf(c.Capture, "request", "all", "off"), "capture", `"request", "all" or "off"`},
		{oneOf(c.SacctField, "SystemComment", "AdminComment", "off"), "sacct_field", `"SystemComment", "AdminComment" or "off"`},
		{oneOf(c.Privacy, "slurm", "open", "owner"), "privacy", `"slurm", "open" or "owner"`},
		{!slices.ContainsFunc(c.ExcludeDevices, badPattern), "exclude_devices", "names or shell patterns"},
		{!slices.ContainsFunc(c.FabricDevices, badPattern), "fabric_devices", "names or shell patterns"},
		{c.MinNodes >= 1, "min_nodes", "1 or more"},
		{c.KeepRecords >= 1, "keep_records", "a number of days, 1 or more"},
		{c.KeepLogs >= 0, "keep_logs", "a number of days"},
	} {
		if !rule.ok {
			errs = append(errs, fmt.Errorf("%s must be %s", rule.key, rule.want))
		}
	}
	return errors.Join(errs...)
}

func badPattern(pattern string) bool {
	_, err := filepath.Match(pattern, "")
	return err != nil
}
