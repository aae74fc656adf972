package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"jobwire/internal/environ"
)

// moduleCommand returns the program behind the shell function `module`, of Lmod or of Environment Modules.
func moduleCommand(env environ.Env) (string, error) {
	if program := cmp.Or(env.Get("LMOD_CMD"), env.Get("MODULES_CMD"), environ.Which("modulecmd", env.Dirs("PATH"))); program != "" {
		return program, nil
	}
	return "", errors.New("this shell has neither Lmod nor Environment Modules: LMOD_CMD and MODULES_CMD are not set")
}

// load returns the environment after `module load`. Several names, such as a compiler and its MPI, are parted by spaces.
func load(ctx context.Context, env environ.Env, program, names string) (environ.Env, error) {
	const script = `code=$("$1" bash load "${@:2}") && eval "$code"`
	loaded, err := after(ctx, env, script, append([]string{program}, strings.Fields(names)...)...)
	if err != nil {
		return nil, because(err, "the module does not load")
	}
	// A module whose installation is gone loads without a word, and leaves the system's MPI to pass in its place.
	launcher, dirs := findLauncher(loaded), loaded.Dirs("PATH")
	changedPath, sameMPI := loaded.Get("PATH") != env.Get("PATH"), launcher != "" && launcher == findLauncher(env)
	if changedPath && sameMPI && filepath.Dir(launcher) != filepath.Clean(dirs[0]) {
		return nil, fmt.Errorf("the module puts %s on PATH, but no mpirun, so %s would run", dirs[0], launcher)
	}
	return loaded, nil
}
