//go:build lab

package lab

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"jobwire/internal/record"
)

// libraryCell is an MPI over one transport.
type libraryCell struct {
	mpi, below string
	name       string
	settings   string
}

const libraryOFI = "MPIR_CVAR_CH4_NETMOD=ofi FI_PROVIDER="

// libraryCells leaves out libfabric's sockets provider, which now and then hangs in MPI_Init without jobwire.
func libraryCells() []libraryCell {
	cells := []libraryCell{
		{record.MPICH, record.UCX, "ucx", "MPIR_CVAR_CH4_NETMOD=ucx"},
		{record.MPICH, record.Libfabric, "tcp", libraryOFI + "tcp"},
		{record.MPICH, record.Libfabric, "rxm", libraryOFI + "'tcp;ofi_rxm'"},
		{record.MVAPICH, record.UCX, "ucx", "MPIR_CVAR_CH4_NETMOD=ucx"},
		{record.MVAPICH, record.Libfabric, "tcp", libraryOFI + "tcp"},
		{record.IntelMPI, record.Libfabric, "tcp", "FI_PROVIDER=tcp"},
	}
	if !everything {
		return cells[:2]
	}
	return cells
}

// Both put ranks 0 and 2 on n1, and rank 1 on n2.
var libraryLaunchers = []struct{ name, command string }{
	{"mpiexec", "mpiexec -ppn 1 -n 3"}, {"srun", "srun --mpi=pmi2 -m cyclic -n 3"},
}

const (
	libraryNodes   = "-w n1,n2 --ntasks-per-node=2"
	libraryPayload = 16 * mebibyte
	libraryXfer    = " xfer send 16 funneled 1"
)

// libraryClaims is what a library says of itself, in a run with its own debugging on and without jobwire.
type libraryClaims struct {
	Version, BelowVersion string
	Transport             string // between nodes
}

func (cell libraryCell) claims(t *testing.T, c *Cluster) libraryClaims {
	t.Helper()
	script := c.UseLibrary(t, cell.mpi) + "export " + cell.settings + `
		mpichversion 2>&1 || true; mpiname -a 2>&1 || true
		MPIR_CVAR_DEBUG_SUMMARY=1 I_MPI_DEBUG=1 UCX_LOG_LEVEL=info mpiexec -ppn 1 -n 2 xfer send 1 2>&1`
	text := c.Run(t, "alice@n1", "salloc -Q "+libraryNodes+" bash -ec "+Quote(script))
	find := func(pattern string) string {
		match := regexp.MustCompile(pattern).FindStringSubmatch(text)
		if match == nil {
			t.Fatalf("nothing matches %s in:\n%s", pattern, text)
		}
		return match[1]
	}
	claims := libraryClaims{Version: find(`(?:MPICH Version:|MVAPICH Version:|MPI Library, Version)\s+([\d.]+)`)}
	switch {
	case cell.below == record.UCX:
		claims.BelowVersion, claims.Transport = find(`UCX +INFO +Version ([\d.]+)`), find(`inter-node cfg#\d+ tag\((\w+)/`)
	case cell.mpi == record.IntelMPI:
		claims.BelowVersion, claims.Transport = find(`libfabric version: ([\d.]+)`), find(`libfabric provider: (\S+)`)
	default: // FI_VERSION in hexadecimal, without the third number
		claims.BelowVersion = strings.Replace(find(`current version: (\d000\d)`), "000", ".", 1)
		claims.Transport = find(`libfabric provider: (\S+)`)
	}
	return claims
}

func (cell libraryCell) checkDoctor(t *testing.T, c *Cluster, claims libraryClaims) {
	t.Helper()
	got := c.Run(t, "alice@n1", c.UseLibrary(t, cell.mpi)+cell.settings+` jobwire doctor --json | jq -r '[(.libraries[0] | .name, .version, .prefix), .path] | join(" ")'`)
	if want := strings.Join([]string{cell.mpi, claims.Version, LibraryPrefix(t, cell.mpi), "tcp"}, " "); got != want {
		t.Errorf("doctor says %q, want %q", got, want)
	}
}

var libraryRankLine = regexp.MustCompile(`xfer rank=(\d+) pid=(\d+) .*provided=(\d)`)

// check compares a record with the library's claims, and with what xfer printed.
func (cell libraryCell) check(t *testing.T, r record.Record, claims libraryClaims, output string) {
	t.Helper()
	if len(r.Launches) != 1 || len(r.Launches[0].Ranks) != 3 || r.Verdict.Path != record.PathTCP {
		t.Fatalf("want one launch of three ranks over TCP; the verdict is %+v and the launches are %+v", r.Verdict, r.Launches)
	}
	for _, id := range []string{"capture-incomplete", "node-missing", "pmi-missing", "unrecognised-error"} {
		if slices.Contains(Findings(r), id) {
			t.Errorf("the findings are %+v", r.Findings)
		}
	}
	launch, prefix := r.Launches[0], LibraryPrefix(t, cell.mpi)
	for i, library := range launch.Libraries { // as far as the library gives it
		if library.Name == cell.below && strings.HasPrefix(record.Or(library.Version, ""), claims.BelowVersion) {
			launch.Libraries[i].Version = &claims.BelowVersion
		}
	}
	want := []record.Library{
		{Name: cell.mpi, Version: &claims.Version, Prefix: &prefix}, {Name: cell.below, Version: &claims.BelowVersion, Prefix: &prefix},
	}
	if diff := cmp.Diff(want, launch.Libraries) + cmp.Diff(&record.MPI{Name: cell.mpi, Version: &claims.Version}, launch.MPI); diff != "" {
		t.Errorf("libraries (-their own word +record):\n%s", diff)
	}
	lines := libraryRankLine.FindAllStringSubmatch(output, -1)
	if len(lines) != 3 {
		t.Fatalf("three ranks should have printed:\n%s", output)
	}
	for _, line := range lines {
		number, pid, level := libraryNumber(t, line[1]), libraryNumber(t, line[2]), libraryNumber(t, line[3])
		rank := launch.Ranks[number]
		got := fmt.Sprint(record.Or(rank.Rank, -1), record.Or(rank.PID, 0), record.Or(rank.Host, ""), record.Or(rank.ThreadLevel, ""))
		if want := fmt.Sprint(number, pid, []string{"n1", "n2", "n1"}[number], record.ThreadLevels[level]); got != want {
			t.Errorf("rank, pid, host and thread level are %s, want %s", got, want)
		}
		if rank.PML != nil || rank.BTL != nil || rank.OSC != nil {
			t.Errorf("rank %d has components of Open MPI: %+v", number, rank)
		}
		if number < 2 {
			cell.checkLanes(t, rank, claims.Transport)
		}
		if local := slices.ContainsFunc(rank.Lanes, func(l record.Lane) bool { return l.Transport == "shm" }); local != (number != 1) {
			t.Errorf("rank %d has the lanes %+v, but only ranks 0 and 2 share a node", number, rank.Lanes)
		}
	}
	for what, own := range map[string]record.Flow{"the job's": r.OwnTraffic.TCP, "the launch's": launch.OwnTraffic.TCP} {
		checkBytes(t, what+" own bytes sent", own.TxBytes, libraryPayload, 0.01)
		checkBytes(t, what+" own bytes received", own.RxBytes, libraryPayload, 0.01)
	}
}

func (cell libraryCell) checkLanes(t *testing.T, rank record.Rank, transport string) {
	t.Helper()
	var remote []string
	for _, l := range rank.Lanes {
		if l.Path != record.PathLocal && l.Use == "tag" {
			remote = append(remote, l.Library+" "+l.Transport+" "+record.Or(l.Device, ""))
		}
	}
	if want := []string{cell.below + " " + transport + " eth0"}; !slices.Equal(remote, want) || rank.Path != record.PathTCP {
		t.Errorf("rank %d has path %s and the lanes %q, want %q", *rank.Rank, rank.Path, remote, want)
	}
	if cell.below == record.Libfabric && !slices.Contains(rank.Inferred, "lanes") {
		t.Errorf("rank %d has lanes that no log stated, but only %v is inferred", *rank.Rank, rank.Inferred)
	}
}

func libraryNumber(t *testing.T, text string) int {
	t.Helper()
	n, err := strconv.Atoi(text)
	must(t, err)
	return n
}

// libraryCount makes nftables count what matches, as it leaves n1 or n2. The function returns the bytes since its last call.
func libraryCount(t *testing.T, c *Cluster, match string) func(*testing.T) uint64 {
	t.Helper()
	for _, host := range []string{"n1", "n2"} {
		c.Run(t, host, `nft 'add table inet libraries; flush table inet libraries; add counter inet libraries sent
			add chain inet libraries out { type filter hook output priority 0; }
			add rule inet libraries out oifname != lo `+match+` counter name sent'`)
	}
	return func(t *testing.T) (sum uint64) {
		t.Helper()
		for _, host := range []string{"n1", "n2"} {
			_, count, _ := strings.Cut(c.Run(t, host, "nft reset counter inet libraries sent"), " bytes ")
			sum += uint64(libraryNumber(t, strings.Fields(count)[0]))
		}
		return sum
	}
}

// libraryJob runs a batch script that must succeed, and returns the job and what its launch wrote.
func libraryJob(t *testing.T, c *Cluster, setup, launch string) (id, dir string, seen Result) {
	t.Helper()
	dir = c.TempDir(t)
	id = c.Batch(t, libraryNodes, setup+"\ncd "+dir+"\ntimeout -k 5 100 "+launch+" >out 2>err || { cat out err; false; }")
	return id, dir, c.Try(t, "head", "cd "+dir+"; cat out; cat err >&2")
}

// TestLibraries runs MPICH and its descendants under each launcher, under `jobwire run` and under the hooks.
func TestLibraries(t *testing.T) {
	plain, hooked := Start(t, Options{Nodes: 2}), Start(t, Options{Nodes: 2, Hooks: true, Settings: `capture = "all"`, Setup: spankSetup()})
	wire := map[*Cluster]func(*testing.T) uint64{}
	for _, c := range []*Cluster{plain, hooked} {
		wire[c] = libraryCount(t, c, "meta l4proto tcp")
	}
	// compare runs a launch bare and under both ways of capture, or in CI under one.
	compare := func(t *testing.T, cell libraryCell, claims libraryClaims, launch string, index int) {
		setup := func(c *Cluster) string { return c.UseLibrary(t, cell.mpi) + "export " + cell.settings }
		_, dir, bare := libraryJob(t, plain, setup(plain), launch)
		for i, c := range []*Cluster{plain, hooked} {
			if !sampled(i, index) {
				continue
			}
			way := []string{"run", "hooks"}[i]
			t.Run(way, func(t *testing.T) {
				wire[c](t)
				id, capturedDir, captured := libraryJob(t, c, setup(c), map[string]string{"run": captureRun}[way]+launch)
				sent := wire[c](t)
				if diff := cmp.Diff(captureSeen(t, bare, dir), captureSeen(t, captured, capturedDir)); diff != "" {
					t.Errorf("output (-bare +captured):\n%s", diff)
				}
				r := c.Record(t, map[string]string{"run": capturedDir + "/r.json", "hooks": id}[way])
				cell.check(t, r, claims, captured.Stdout)
				// nftables also counts headers, acknowledgements, retransmissions and the launcher.
				checkBytes(t, "own bytes against nftables", r.OwnTraffic.TCP.TxBytes, sent, 0.05)
			})
		}
	}
	for i, cell := range libraryCells() {
		t.Run(cell.mpi+"/"+cell.name, func(t *testing.T) {
			claims := cell.claims(t, plain)
			t.Run("doctor", func(t *testing.T) { cell.checkDoctor(t, plain, claims) })
			for j, l := range libraryLaunchers {
				t.Run(l.name, func(t *testing.T) { compare(t, cell, claims, l.command+libraryXfer, i+j) })
				if cell.name == "tcp" && j == 0 || everything && (cell.name == "tcp" || cell.name == "ucx") {
					// The shell stays, as a wrapper script's does.
					t.Run(l.name+"-python", func(t *testing.T) { compare(t, cell, claims, l.command+` sh -c 'xfer.py 16; exit $?'`, 0) })
				}
			}
		})
	}
	t.Run("openmpi", func(t *testing.T) { checkOpenMPIProcess(t, plain) })
	hooked.CheckHealthy(t)
}
