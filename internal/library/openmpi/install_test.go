package openmpi

import (
	"os"
	"testing"

	"jobwire/internal/environ"
)

func TestInstall(t *testing.T) {
	inFiles(t, map[string]string{
		"release/lib/libmpi.so.40.40.8": "v5.0.3 \x00v5.0.11rc1\x00", "release/lib/libopen-pal.so.80": "progress",
		"debug/lib/libmpi.so.40.30.4": "no revision", "debug/bin/ompi_info": "",
		"debug/lib/libopen-pal.so.40": "Set to non-zero to debug progress engine features\x00",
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
		inFiles(t, map[string]string{library: text})
		if got := (Install{library}).Version(); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func TestMapped(t *testing.T) {
	const library = "/usr/lib/x86_64-linux-gnu/libmpi.so.40.30.4"
	others := "7f00-7f01 r--p 00000000 fe:00 12 /usr/lib/libmpi_cxx.so.40\n7f01-7f02 r--p 00000000 fe:00 13 /opt/mpich/libmpi.so.12\n"
	if got := Mapped([]byte(others)); got != (Install{}) {
		t.Errorf("found %+v", got)
	}
	if got := Mapped([]byte(others + "7f02-7f03 r--p 00000000 fe:00 14   " + library + "\n")); got.Library != library || got.Sysconfdir(nil) != "/etc/openmpi" {
		t.Errorf("found %+v", got)
	}
}
