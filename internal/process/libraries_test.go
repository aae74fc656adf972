package process

import (
	"fmt"
	"strings"
	"testing"

	"jobwire/internal/environ"
	"jobwire/internal/object"
	"jobwire/internal/record"
)

var (
	mpichBuild   = build{constants: "MPICH Version:      %s", variables: map[string]string{"MPII_Version_string": "5.0.2"}}
	openMPIBuild = build{constants: "Open MPI v%d.%d.%d\x00v4.1.4"}
)

func named(l record.Library, top string) string {
	return strings.TrimSpace(fmt.Sprint(l.Name, " ", record.Or(l.Version, "?"), " ", strings.TrimPrefix(record.Or(l.Prefix, ""), top)))
}

func TestIdentify(t *testing.T) {
	for _, tc := range []struct {
		path  string
		build build
		want  string
	}{
		{"/mpich/lib/libmpi.so.12.6.2", mpichBuild, "mpich 5.0.2 /mpich"},
		{"/usr/lib/x86_64-linux-gnu/libmpich.so.12", build{constants: "MPICH Version:\t%s"}, "mpich ? /usr"},
		{"/usr/lib64/openmpi/lib/libmpi.so.40.30.4", openMPIBuild, "openmpi 4.1.4 /usr/lib64/openmpi"},
		{"/old/lib/libmpi.so.12.0.7", openMPIBuild, "openmpi ? /old"},
		{"/intel/lib/release/libmpi.so.12", build{
			constants: "MPICH Version\x00Intel(R) MPI Library %s for Linux* OS\x00HPE CRAY EX235A",
			variables: map[string]string{"MPII_Version_string": "3.4a2", "I_MPI_Library_version": "2021.17"},
		}, "intelmpi 2021.17 /intel"},
		{"/mv/lib64/libmpi.so.0", build{constants: "MVAPICH Version:        %s", variables: map[string]string{"MPII_Version_string": "4.1"}}, "mvapich 4.1 /mv"},
		{"/cray/lib/libmpi_gnu_91.so.12", build{constants: "MPI VERSION    : CRAY MPICH version 8.1.25.17 (ANL base 3.4a2)"}, "cray-mpich 8.1.25.17 /cray"},
		{"/pe/mpich/8.1.28/ofi/lib/libmpi_cray.so.12", build{constants: "CRAY MPICH version %s"}, "cray-mpich 8.1.28 /pe/mpich/8.1.28/ofi"},
		{"/mpich/lib/libmpifort.so.12", build{constants: "mpi_init_"}, ""},
		{"/ucx/lib/libucp.so.0.0.0", build{constants: "%.2f\x00/src/ucx-1.9.9/a.c\x00A1.22.0\x000.5\x00127.0.0.1"}, "ucx 1.22.0 /ucx"},
		{"/ofi/lib/libfabric.so.1", build{constants: "xx\x001.17.0\x003.0.1"}, "libfabric ? /ofi"},
		{"/site-packages/nvidia/nccl/lib/libnccl.so.2", build{constants: "NCCL version 2.21.5+cuda12.4"}, "nccl 2.21.5 /site-packages/nvidia/nccl"},
		{"/nccl/lib/libnccl.so.2.27.3", build{constants: "NCCL version %s"}, "nccl 2.27.3 /nccl"},
		{"/rocm/lib/librccl.so.1.0.60200", build{constants: "RCCL version : 2.20.5-HEAD"}, "nccl 2.20.5 /rocm"},
		{"/aws/lib/libnccl-net.so", build{}, ""},
	} {
		top := t.TempDir()
		path, got := writeObject(t, top+tc.path, tc.build), ""
		object.With(path, func(o object.File) {
			if library := identify(o, "", path, false); library != nil {
				got = named(*library, top)
			}
		})
		if got != tc.want {
			t.Errorf("%s is %q, want %q", tc.path, got, tc.want)
		}
	}
}

func TestPathMPI(t *testing.T) {
	top := t.TempDir()
	writeObject(t, top+"/a/lib/libmpi.so.12", mpichBuild)
	writeObject(t, top+"/b/lib/libmpi.so.12", build{constants: "Intel(R) MPI Library"})
	writeObject(t, top+"/b/bin/mpiexec", build{})
	writeObject(t, top+"/c/lib/libmpi_gnu_123.so.12", build{constants: "CRAY MPICH version 8.1.28.29"})
	for env, want := range map[string]string{
		"PATH=" + top + "/a/bin:" + top + "/b/bin": "intelmpi ? /b",
		"LD_LIBRARY_PATH=" + top + "/a/lib":        "mpich 5.0.2 /a",
		"CRAY_MPICH_DIR=" + top + "/c":             "cray-mpich 8.1.28.29 /c",
		"PATH=" + top + "/a/bin":                   "?",
	} {
		if library, _ := PathMPI(environ.Env{env}); named(library, top) != want {
			t.Errorf("%s gives %q, want %q", env, named(library, top), want)
		}
	}
}

func TestMappings(t *testing.T) {
	m := mappings{program: mapping{fileID: fileID{path: "/usr/bin/python3.11"}}}
	for line := range strings.Lines(`00200000-00300000 rw-s 00000000 00:05 9       /dev/nvidiactl
00400000-0041f000 r--p 00000000 fe:00 11      /usr/bin/python3.11
01d0a000-01e5b000 rw-p 00000000 00:00 0       [heap]
7f0000000000-7f0000021000 rw-s 00000000 00:19 7       /dev/shm/nccl-Ab3xYz (deleted)
7f1000000000-7f1000021000 r--p 00000000 fe:00 12      /my apps/lib/libmpi.so.12.6.2 (deleted)
7f1000021000-7f1000a87000 r-xp 00021000 fe:00 12      /my apps/lib/libmpi.so.12.6.2 (deleted)
7f1800000000-7f1800121000 r--s 00000000 fe:00 14      /only/read/libmpi.so.40.30.4
7f2000000000-7f2000021000 r--p 00000000 fe:00 13      /libmpi/lib/libc.so.6
`) {
		m.add([]byte(strings.TrimSuffix(line, "\n")))
	}
	want := mappings{
		program: mapping{fileID{"/usr/bin/python3.11", "fe:00 11"}, 0x400000}, inUse: []string{record.NCCL},
		files: []mapping{{fileID{"/my apps/lib/libmpi.so.12.6.2", "fe:00 12"}, 0x7f1000000000}},
		code:  code{{0x7f1000021000, 0x7f1000a87000, mpiCode}},
	}
	if fmt.Sprint(m) != fmt.Sprint(want) {
		t.Errorf("got %+v, want %+v", m, want)
	}
}
