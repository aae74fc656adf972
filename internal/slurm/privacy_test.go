package slurm

import (
	"os"
	"path/filepath"
	"testing"
)

// Slurm 26.05 prints "none" for slurmdbd whatever its PrivateData is.
func TestPrivacyOfANewerDatabase(t *testing.T) {
	for conf, want := range map[string]Privacy{
		"DbdHost=db\nPrivateData=usage,jobs": {Cluster: "lab", JobsPrivate: true},
		"DbdHost=db\n#PrivateData=jobs":      {Cluster: "lab"},
		"DbdHost=localhost":                  {Cluster: "lab", Unsure: true}, // a package's example
		"":                                   {Cluster: "lab", Unsure: true},
	} {
		dir := t.TempDir()
		script := "#!/bin/sh\nprintf '%s\\n' ClusterName=lab AccountingStorageType=accounting_storage/slurmdbd DbdHost=db " +
			"PrivateData=none SLURM_VERSION=26.05.5 SLURMDBD_CONF=" + dir + "/slurmdbd.conf"
		for name, text := range map[string]string{"scontrol": script, "sacctmgr": script, "slurmdbd.conf": conf} {
			if text == "" {
				continue
			}
			if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o755); err != nil {
				t.Fatal(err)
			}
		}
		if got, err := AskPrivacy(t.Context(), dir); got != want || err != nil {
			t.Errorf("%q: got %+v, %v", conf, got, err)
		}
	}
}
