package index

import (
	"cmp"
	"slices"
	"strings"

	"jobwire/internal/record"
	"jobwire/internal/slurm/hostlist"
)

// Port is a device whose error counters rose during the job.
type Port struct {
	Node       string `json:"node"`
	Name       string `json:"name"`
	Link       uint64 `json:"link"`
	Loss       uint64 `json:"loss"`
	Congestion uint64 `json:"congestion"`
	Downed     uint64 `json:"downed,omitempty"` // the part of Link that is the link going down
	Remote     uint64 `json:"remote,omitempty"` // and the part that is packets which another link had damaged

	LostShare *float64 `json:"lost_share,omitempty"`
}

// ports lists the devices with link errors or losses, the worst first. Congestion alone is no fault, and is everywhere.
func ports(nodes []record.Node) []Port {
	all := []Port{}
	for _, node := range nodes {
		for _, device := range node.Devices {
			kinds, names := map[record.ErrorKind]uint64{}, map[string]uint64{}
			for _, counter := range device.Errors {
				kinds[counter.Kind] += counter.Count
				names[counter.Name] = counter.Count
			}
			if link, loss := kinds[record.LinkError], kinds[record.Loss]; link > 0 || loss > 0 {
				all = append(all, Port{
					record.Or(node.Name, ""), device.Name, link, loss, kinds[record.Congestion],
					names["link_downed"], names["port_rcv_remote_physical_errors"], device.LostShare,
				})
			}
		}
	}
	slices.SortStableFunc(all, func(a, b Port) int { return cmp.Or(cmp.Compare(b.Link, a.Link), cmp.Compare(b.Loss, a.Loss)) })
	return all[:min(len(all), maxPorts)]
}

// Link is the nodes of a job whose RDMA ports were alike when it ended. Most jobs have one, for all their nodes.
// A node that gave no complete reading is in none.
type Link struct {
	Nodes *string `json:"nodes,omitempty"` // absent for all of the job's
	Ports []Rail  `json:"ports"`
}

// Rail is the ports of a node that were in one condition. What is unknown is left out.
type Rail struct {
	Names    string      `json:"names"` // with spaces between them
	State    string      `json:"state,omitempty"`
	Role     record.Role `json:"role,omitempty"`
	RateBits uint64      `json:"rate_bits,omitempty"`
}

func links(nodes []record.Node) []Link {
	all := []Link{}
	var members [][]string
	for i := range nodes {
		node := &nodes[i]
		rails := railsOf(node)
		unread := len(rails) == 0 && node.Traffic.RDMA.TxBytes == nil // a node without ports has sent 0 bytes over them
		if node.Name == nil || node.Status == record.Missing || unread {
			continue
		}
		at := slices.IndexFunc(all, func(l Link) bool { return slices.Equal(l.Ports, rails) })
		if at >= 0 {
			members[at] = append(members[at], *node.Name)
		} else if len(all) < maxLinks {
			all, members = append(all, Link{Ports: rails}), append(members, []string{*node.Name})
		}
	}
	for i, names := range members {
		if len(names) < len(nodes) {
			all[i].Nodes = new(hostlist.Fold(names))
		}
	}
	return all
}

func railsOf(node *record.Node) []Rail {
	rails := []Rail{}
	for i := range node.Devices {
		d := &node.Devices[i]
		if d.Class != record.ClassRDMA || strings.Contains(d.Name, " ") {
			continue
		}
		rail := Rail{d.Name, record.Or(d.State, ""), record.Or(d.Role, ""), record.Or(d.RateBits, 0)}
		if rail.State != record.Active {
			rail.RateBits = 0 // a port that is down shows a rate too
		}
		at := slices.IndexFunc(rails, func(r Rail) bool {
			return r.State == rail.State && r.Role == rail.Role && r.RateBits == rail.RateBits
		})
		if at < 0 {
			rails = append(rails, rail)
		} else {
			rails[at].Names += " " + d.Name
		}
	}
	return rails
}
