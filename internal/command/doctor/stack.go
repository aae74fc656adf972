package doctor

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"jobwire/internal/advice"
	"jobwire/internal/environ"
	"jobwire/internal/evidence"
	"jobwire/internal/fabric"
	"jobwire/internal/record"
)

// Stack is what a program here lacks to drive the node's adapters. A container shows them in /sys whether or not it has the
// rest. The zero value lacks nothing.
type Stack struct {
	NoDeviceFile []string // the ports whose device file is missing or forbidden
	NoVerbs      bool     // there is no libibverbs
	NoProvider   []string // the ports whose driver libibverbs cannot load
	ShmBytes     uint64   // the size of /dev/shm; 0 if unknown
}

func examineStack(env environ.Env, node *evidence.Snapshot, libraries loader) (stack Stack) {
	var shm unix.Statfs_t
	if unix.Statfs("/dev/shm", &shm) == nil {
		stack.ShmBytes = shm.Blocks * uint64(shm.Bsize)
	}
	verbs := libraries.find("libibverbs.so.1", "libibverbs.so")
	stack.NoVerbs = verbs == ""
	for _, port := range node.Devices {
		if port.Class != record.ClassRDMA {
			continue
		}
		driver := fabric.Named(port.Driver)
		if file := deviceFile(port.Name, driver); file != "" && unix.Access(file, unix.R_OK|unix.W_OK) != nil {
			stack.NoDeviceFile = append(stack.NoDeviceFile, port.Name)
		}
		if name := driver.VerbsProvider(); name != "" && verbs != "" && !hasProvider(env, verbs, name, libraries) {
			stack.NoProvider = append(stack.NoProvider, port.Name)
		}
	}
	return stack
}

// deviceFile returns the file through which a process opens a port's adapter, or "" if sysfs does not tell.
func deviceFile(port string, driver *fabric.Driver) string {
	adapter, _, _ := strings.Cut(port, ":")
	if driver.Is(fabric.NoVerbs) {
		return "/dev/" + adapter
	}
	links, _ := filepath.Glob("/sys/class/infiniband_verbs/uverbs*/ibdev")
	for _, link := range links {
		if name, _ := os.ReadFile(link); strings.TrimSpace(string(name)) == adapter {
			return "/dev/infiniband/" + filepath.Base(filepath.Dir(link))
		}
	}
	return ""
}

// hasProvider follows rdma-core's libibverbs/dynamic_driver.c: a file in libibverbs.d, or a variable, names each provider,
// which is a shared object such as libmlx5-rdmav34.so.
func hasProvider(env environ.Env, verbs, name string, libraries loader) bool {
	matches := func(dirs []string, pattern string) bool {
		return slices.ContainsFunc(dirs, func(dir string) bool {
			found, _ := filepath.Glob(filepath.Join(dir, pattern))
			return slices.ContainsFunc(found, exists)
		})
	}
	if env.Get("RDMAV_DRIVERS") != "" || env.Get("IBV_DRIVERS") != "" {
		return true // it may be anywhere
	}
	dir := filepath.Dir(verbs)
	return matches([]string{"/etc", dir + "/../etc", dir + "/../../etc"}, "libibverbs.d/"+name+".driver") &&
		matches(append([]string{dir, dir + "/libibverbs"}, libraries.dirs...), "lib"+name+"-rdmav*.so")
}

// opens reports whether libibverbs can open a port.
func (s Stack) opens(port evidence.Device) bool {
	return !s.NoVerbs && !slices.Contains(s.NoDeviceFile, port.Name) && !slices.Contains(s.NoProvider, port.Name)
}

var (
	noDeviceFile = advice.Says("fabric-unavailable", "The device file of {subject} is missing here, or forbidden.",
		"A container must be given it, and so must a job where Slurm confines devices.",
		advice.On(^fabric.Slingshot,
			advice.Comment("Docker: --device=/dev/infiniband; Enroot: MELLANOX_VISIBLE_DEVICES=all;\nApptainer: leave out --contain")),
		advice.OnlyOn(fabric.Slingshot, advice.Comment("pass /dev/cxi* into the container")))
	noVerbs = advice.Says("fabric-unavailable", "There is no libibverbs here, so nothing can open {subject}.",
		"A container needs its own copy.", installVerbs)
	noProvider = advice.Says("fabric-unavailable", "libibverbs has no provider for {subject} here.",
		"It needs the provider's shared object, and a file that names it in /etc/libibverbs.d.", installVerbs)
	installVerbs = advice.Comment("install libibverbs1 and ibverbs-providers (Debian, Ubuntu) or libibverbs\n" +
		"(Red Hat), in the image if there is one")
)

// stackObstacles names all that is lacking at once, since each attempt costs the user a build of the image.
func (s *selection) stackObstacles() (all []obstacle) {
	add := func(message advice.Message, lacks func(evidence.Device) bool) {
		if ports := slices.DeleteFunc(slices.Clone(s.fabric), func(d evidence.Device) bool { return !lacks(d) }); len(ports) > 0 {
			all = append(all, obstacle{message: message, subject: names(ports)})
		}
	}
	// Omni-Path and Slingshot have libraries of their own.
	needsVerbs := func(d evidence.Device) bool {
		return fabric.Named(d.Driver).Family()&(fabric.OmniPath|fabric.Slingshot) == 0
	}
	add(noDeviceFile, func(d evidence.Device) bool { return slices.Contains(s.Stack.NoDeviceFile, d.Name) })
	add(noVerbs, func(d evidence.Device) bool { return needsVerbs(d) && s.Stack.NoVerbs })
	add(noProvider, func(d evidence.Device) bool { return needsVerbs(d) && slices.Contains(s.Stack.NoProvider, d.Name) })
	return all
}

// lockedOut reports whether no port of the fabric has its device file, whatever libraries an MPI brings.
func (s *selection) lockedOut() bool {
	hasFile := func(port evidence.Device) bool { return !slices.Contains(s.Stack.NoDeviceFile, port.Name) }
	return s.fabric != nil && !slices.ContainsFunc(s.fabric, hasFile)
}
