package fabric

import (
	"maps"
	"slices"
	"strings"
)

// Split returns the items of a setting's list.
func Split(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' })
}

// Admits applies a list of UCX or libfabric, which is "all", names, or "^" and names, to any name of one thing.
func Admits(list string, names ...string) bool {
	list, negated := strings.CutPrefix(list, "^")
	return list == "" || list == "all" || negated != slices.ContainsFunc(Split(list), func(item string) bool {
		return slices.Contains(names, strings.TrimPrefix(item, `\`))
	})
}

// UCXVerbs are the transports that UCX may offer on any verbs adapter.
var UCXVerbs = []string{"rc_verbs", "ud_verbs"}

// ucxAliases are the names in UCX_TLS that stand for several RDMA transports (src/ucp/core/ucp_context.c).
var ucxAliases = map[string][]string{
	"rc_verbs": {"ib", "rc", "rc_v"}, "rc_mlx5": {"ib", "rc", "rc_x"},
	"ud_verbs": {"ib", "ud", "ud_v"}, "ud_mlx5": {"ib", "ud", "ud_x"},
	"dc_mlx5": {"ib", "dc", "dc_x"}, "srd": {"ib"},
	"ugni_rdma": {"ugni"}, "ugni_smsg": {"ugni"}, "ugni_udt": {"ugni"},
}

// UCXAdmits reports whether a value of UCX_TLS allows a transport.
func UCXAdmits(tls, transport string) bool {
	return Admits(tls, append([]string{transport}, ucxAliases[transport]...)...)
}

// UCXAdmitsRDMA reports whether a value of UCX_TLS leaves an RDMA transport on an adapter. An unknown one may have any.
func UCXAdmitsRDMA(tls string, d *Driver) bool {
	transports := d.UCX
	switch {
	case transports == nil && (d.Name == "" || d.MTL != ""):
		transports = slices.Collect(maps.Keys(ucxAliases))
		if strings.HasPrefix(tls, "^") { // nobody thinks of excluding what only Cray's Aries had
			transports = slices.DeleteFunc(transports, func(t string) bool { return ucxAliases[t][0] != "ib" })
		}
	case transports == nil:
		transports = UCXVerbs
	}
	return slices.ContainsFunc(transports, func(transport string) bool { return UCXAdmits(tls, transport) })
}

// MCAAdmits reports whether the value of a framework's own parameter lets Open MPI choose a component.
func MCAAdmits(framework, list, component string) bool {
	names, negated := Split(strings.TrimLeft(list, "^")), strings.HasPrefix(list, "^")
	if framework == "pml" && !negated && len(names) > 1 {
		names = names[:1] // pml_base_select.c compares each name with the start of the whole list
	}
	listed := slices.Contains(names, component) ||
		component == SharedMemoryBTL(5) && framework == "btl" && slices.Contains(names, Vader)
	return len(names) == 0 || listed != negated
}
