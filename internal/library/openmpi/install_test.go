package openmpi

import (
	"os"
	"slices"
	"strings"
	"testing"

	"jobwire/internal/environ"
)

// header makes a shared object of the text that follows it.
var header = "\x7fELF\x02" + strings.Repeat("\x00", 15) + "\x01" + strings.Repeat("\x00", 42) + " "

func TestInstall(t *testing.T) {
	inFiles(t, map[string]string{
		"release/lib/libmpi.so.40.40.8": header + "v5.0.3 \x00v5.0.11rc1\x00", "release/lib/libopen-pal.so.80": header + "progress",
		"debug/lib/libmpi.so.40.30.4": "no revision", "debug/bin/ompi_info": "",
		"debug/lib/libopen-pal.so.40": header + "Set to non-zero to debug progress engine features\x00",
	})
	for link, target := range map[string]string{"release/lib/libmpi.so.40": "libmpi.so.40.40.8", "debug/lib/libmpi.so.40": "libmpi.so.40.30.4"} {
		if err := os.Symlink(target, link); err != nil {
			t.Fatal(err)
		}
	}
	for _, test := range []struct {
		program             Program
		env                 environ.Env
		version, sysconfdir string
		debug               bool
	}{
		{Program{}, environ.Env{"PATH=debug/bin"}, "4.1", "debug/etc", true},
		{Program{}, environ.Env{"PATH=debug/bin", "LD_LIBRARY_PATH=none:release/lib"}, "5.0.11", "release/etc", false},
		{Program{runpath: []string{"debug/lib"}}, environ.Env{"LD_LIBRARY_PATH=release/lib", "OPAL_PREFIX=/moved"}, "4.1", "/moved/etc", true},
	} {
		i := Find(test.program, test.env)
		if i.Version() != test.version || i.Sysconfdir(test.env) != test.sysconfdir || i.Debug() != test.debug {
			t.Errorf("%q: version %q, sysconfdir %q, debug %v", test.env, i.Version(), i.Sysconfdir(test.env), i.Debug())
		}
	}
}

func TestVersionIsNotTheLastTag(t *testing.T) {
	const revision, library = "\x00v4.1.5-176-g6d9519e4c3\x00", "libmpi.so.40.30.6"
	for text, want := range map[string]string{revision + "4.1.7rc1\x00": "4.1.7", revision: "4.1"} {
		inFiles(t, map[string]string{library: header + text})
		if got := (Install{library}).Version(); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func TestComponents(t *testing.T) {
	inFiles(t, map[string]string{
		"lib/openmpi/mca_btl_self.so": "", "lib/openmpi/mca_pml_ucx.so": "", "lib/openmpi/mca_coll_vendor.so": "",
		"vendor/openmpi/mca_btl_self.so": "", "vendor/openmpi/mca_pml_pami.so": "",
	})
	for dir, want := range map[string]string{"lib": "", "vendor": "pml pami", "moved": "mca_base_component_path"} {
		install := Install{dir + "/libmpi.so.40"}
		if got := install.UncataloguedComponent(); got != want {
			t.Errorf("%s has the unknown component %q, want %q", dir, got, want)
		}
		if lacksUCX := slices.Contains(install.Absent(), "pml ucx"); lacksUCX != (dir == "vendor") {
			t.Errorf("%s lacks %q", dir, install.Absent())
		}
	}
}

func TestVersionOfOpenMPI6(t *testing.T) {
	inFiles(t, map[string]string{"libmpi.so.40.50.0": header + "\x006.0.1\x00", "libopen_mpi.so.40.50.0": header + "\x006.0.1\x00", "libmpi_abi.so.1.0.0": ""})
	for _, library := range []string{"libmpi.so.40.50.0", "libmpi_abi.so.1.0.0"} {
		if got := (Install{library}).Version(); got != "6.0.1" || Catalogued(got) {
			t.Errorf("%s: got %q", library, got)
		}
	}
}
