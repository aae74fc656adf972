package relayed

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/goccy/go-json"

	"jobwire/internal/evidence"
)

// launchFolder is the folder of one launch, as relays wrote it.
type launchFolder string

func openFolder(t testing.TB, dir, launch string) launchFolder {
	t.Helper()
	path := filepath.Join(dir, "_"+strings.ReplaceAll(launch, "/", "_"))
	must(t, os.MkdirAll(path, 0o700))
	return launchFolder(path)
}

func (f launchFolder) path(name string) string { return filepath.Join(string(f), name) }

func (f launchFolder) save(name string, encoded, log []byte) error {
	if len(log) > 0 {
		if err := os.WriteFile(f.path(name+".log"), log, 0o600); err != nil {
			return err
		}
	}
	return os.WriteFile(f.path(name+".json"), encoded, 0o600)
}

func encode(l evidence.Launch, traits ...string) ([]byte, error) {
	return json.Marshal(rankFile{Version: 1, Launch: l, Traits: traits})
}
