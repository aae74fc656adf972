package doctor

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"slices"
	"strings"

	"jobwire/internal/environ"
	"jobwire/internal/evidence"
	"jobwire/internal/record"
)

// Interface is a network interface that has an IP address.
type Interface struct {
	Name      string
	Running   bool
	Addresses []netip.Addr
}

// examineInterfaces returns them in the order of getifaddrs(3), which has those with an IPv4 address first.
func examineInterfaces() []Interface {
	var v4, v6 []Interface
	links, _ := net.Interfaces() // without them, no interface is claimed
	for _, link := range links {
		i := Interface{Name: link.Name, Running: link.Flags&net.FlagRunning != 0}
		networks, _ := link.Addrs()
		for _, network := range networks {
			if prefix, err := netip.ParsePrefix(network.String()); err == nil {
				i.Addresses = append(i.Addresses, prefix.Addr())
			}
		}
		if slices.ContainsFunc(i.Addresses, netip.Addr.Is4) {
			v4 = append(v4, i)
		} else if i.Addresses != nil {
			v6 = append(v6, i)
		}
	}
	return append(v4, v6...)
}

// examineHostName returns its addresses, or nil if they are unknown. Only the C library knows every source of them.
func examineHostName(ctx context.Context, env environ.Env) (addresses []netip.Addr) {
	host, _ := os.Hostname() // getent then finds nothing, as a library would
	text, err := output(ctx, env, "getent", "ahosts", host)
	if _, unknownName := errors.AsType[*exec.ExitError](err); err == nil || unknownName {
		addresses = []netip.Addr{}
	}
	for word := range strings.FieldsSeq(text) {
		if address, err := netip.ParseAddr(word); err == nil {
			addresses = append(addresses, address)
		}
	}
	return addresses
}

// hostInterface returns that of the first address of the host's name that is this node's, or nil.
func (f *Facts) hostInterface() *Interface {
	for _, address := range f.HostAddresses {
		for _, i := range f.Interfaces {
			if slices.Contains(i.Addresses, address) || address.IsLoopback() && i.isLoopback() {
				return &i
			}
		}
	}
	return nil
}

func (i Interface) isLoopback() bool { return i.Addresses[0].IsLoopback() }

// onFabric reports whether an interface shares the link of a port of the fabric, also as its bond, VLAN or partition.
func (s *selection) onFabric(name string) bool {
	name, _, _ = strings.Cut(name, ".")
	isIPoIB := func(d evidence.Device) bool { return d.Name == name && d.Class == record.ClassIPoIB }
	return slices.ContainsFunc(s.Node.Devices, isIPoIB) || slices.ContainsFunc(s.fabric, func(port evidence.Device) bool {
		return port.Bond == name || slices.Contains(port.Netdevs, name)
	})
}

// fabricInterface returns the first interface by which TCP would travel on the fabric, or "".
func (s *selection) fabricInterface() string {
	for _, i := range s.Interfaces {
		if i.Running && s.onFabric(i.Name) && slices.ContainsFunc(i.Addresses, netip.Addr.IsGlobalUnicast) {
			return i.Name
		}
	}
	return ""
}

// wayOut returns the interface to suggest for TCP between nodes, or "" where it would be a guess.
func (s *selection) wayOut() string {
	if name := s.fabricInterface(); name != "" {
		return name
	}
	if own := s.hostInterface(); own != nil && !own.isLoopback() {
		return own.Name
	}
	var found []string
	for _, i := range s.Interfaces {
		isDevice := func(d evidence.Device) bool { return d.Name == i.Name || d.Bond == i.Name }
		if i.Running && slices.ContainsFunc(i.Addresses, netip.Addr.IsGlobalUnicast) && slices.ContainsFunc(s.Node.Devices, isDevice) {
			found = append(found, i.Name)
		}
	}
	if len(found) != 1 {
		return ""
	}
	return found[0]
}
