package fabric

import (
	"cmp"
	"strings"
)

// verbsProviders are the providers of rdma-core whose names differ from their drivers'.
var verbsProviders = map[string]string{"hfi1": "hfi1verbs", "qib": "ipathverbs"}

// VerbsProvider returns the name under which libibverbs loads the driver's part in user space, or "" if it has none there.
func (d *Driver) VerbsProvider() string {
	if d.Is(NoVerbs) || d.BTL != "" {
		return ""
	}
	return cmp.Or(verbsProviders[d.Name], strings.TrimSuffix(d.Name, "_core"))
}
