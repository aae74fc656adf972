// Package public makes the copy of a record that other users may read.
//
// Text is private unless this package declares it public, so a key that is added to the record leaks nothing. Numbers, times and
// booleans are public, and so is a word that has a type of its own, such as record.Path.
package public

import (
	"cmp"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"sync"

	"jobwire/internal/advice"
	"jobwire/internal/fabric"
	"jobwire/internal/record"
	"jobwire/internal/slurm/hostlist"
)

// A rule returns what is public of a text, or "" if nothing is.
type rule func(*job, string) string

// rules names every text of the record that is public, by type and field.
var rules = map[string]rule{
	// What sacct shows.
	"Job.Cluster": whole, "Job.ID": whole, "Job.Name": whole, "Job.User": whole, "Job.Account": whole, "Job.Partition": whole,
	"Job.State": whole, "Job.ExitCode": whole, "Node.Name": whole,

	// What root read from the node's kernel.
	"Device.Name": whole, "Device.Driver": whole, "Device.State": whole, "Device.LinkLayer": whole, "Storage.Name": whole,
	"Counter.Name": whole, "Counter.Before": whole, "Counter.After": whole, "PortError.Name": whole,

	// jobwire's own words.
	"Producer.Version": whole, "Finding.ID": whole, "Finding.CausedBy": whole, "Rank.Inferred": whole,
	"MPI.Name": word, "Library.Name": word, "Lane.Library": word, "Lane.Use": word, "Lane.Scope": word,

	// What came from the job, and is public only where it is one of a known few.
	"Rank.PML": component, "Rank.MTL": component, "Rank.BTLAvailable": component, "Rank.BTLFailed": component,
	"BTL.Name": component, "OSC.Name": component, "OSC.Via": component, "Lane.Transport": component,
	"Lane.Device": (*job).device, "Rank.Host": (*job).node, "Finding.Hosts": (*job).hosts,
	"Launch.ID": (*job).launch, "Launch.Parent": (*job).launch, "BTL.PeerLaunch": (*job).launch,
	"Finding.Launch": (*job).launch, "Finding.Launches": (*job).launch,
	"BTL.Peers": numbers, "Finding.Ranks": numbers, "MPI.Version": version, "Library.Version": version,
	"Launch.Step": matching(`^(\d+|batch|extern)$`),
}

// quotations are the types that are nothing without their text. A list of them is unknown to other users.
var quotations = []reflect.Type{reflect.TypeFor[record.Setting](), reflect.TypeFor[record.Evidence]()}

var version = matching(`^\d{1,4}(\.\d{1,4}){0,3}`)

func whole(_ *job, text string) string { return text }

func matching(pattern string) rule {
	compiled := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) }) // not in every hook's start
	return func(_ *job, text string) string { return compiled().FindString(text) }
}

func word(_ *job, text string) string {
	return madeOf(text, "abcdefghijklmnopqrstuvwxyz0123456789_-", 32)
}

func numbers(_ *job, text string) string { return madeOf(text, "0123456789,-", len(text)) }

func component(_ *job, name string) string { return cmp.Or(fabric.KnownComponent(name), "other") }

// job is the names that are public because Slurm or a node's kernel gave them.
type job struct {
	nodes, devices map[string]bool
	launches       map[string]string
}

func (j *job) node(name string) string {
	if !j.nodes[name] {
		return ""
	}
	return name
}

func (j *job) device(name string) string {
	if !j.devices[name] {
		return ""
	}
	return name
}

func (j *job) hosts(list string) string {
	return hostlist.Fold(slices.DeleteFunc(hostlist.Names(list), func(name string) bool { return !j.nodes[name] }))
}

// launch numbers the launches whose id has more than numbers, as PMIx's has the launcher's name.
func (j *job) launch(id string) string {
	if madeOf(id, "0123456789abcdef.-", 24) != "" {
		return id
	}
	if j.launches[id] == "" {
		j.launches[id] = "launch-" + strconv.Itoa(len(j.launches)+1)
	}
	return j.launches[id]
}

// Record returns what other users may know of a record. The two share memory, and r stays as it is.
func Record(r *record.Record) *record.Record {
	j := &job{nodes: map[string]bool{}, devices: map[string]bool{}, launches: map[string]string{}}
	for _, node := range r.Nodes {
		j.nodes[record.Or(node.Name, "")] = true
		for _, device := range node.Devices {
			j.devices[device.Name] = true
		}
	}
	p := withoutText(j, *r)
	p.Omitted = append(slices.Clip(p.Omitted), record.OmittedPrivate)
	p.Verdict.Summary = cmp.Or(verdicts[p.Verdict.Path], verdicts[record.PathUnknown])
	p.Findings = slices.Clone(p.Findings)
	for i := range p.Findings {
		if entry := advice.Lookup(p.Findings[i].ID); entry != nil {
			p.Findings[i].Summary = entry.When
		}
	}
	return &p
}

// verdicts stand in for the verdict's own sentence, which may quote the job.
var verdicts = map[record.Path]string{
	record.PathRDMA:    "RDMA: the job's messages went over RDMA.",
	record.PathTCP:     "TCP: the job's messages went over TCP.",
	record.PathMixed:   "Mixed: some messages went over RDMA and some over TCP.",
	record.PathLocal:   "Local: no rank talked to a rank on another node.",
	record.PathNVLink:  "NVLink: the job's messages went over NVLink.",
	record.PathUnknown: "Unknown: the evidence does not show which network the job used.",
}
