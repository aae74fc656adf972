package index

import (
	"errors"
	"slices"

	"github.com/goccy/go-json"

	"jobwire/internal/record"
	"jobwire/internal/slurm/hostlist"
)

// Decode reads a line of any release into e, in today's shape.
func Decode(line []byte, e *Entry) error {
	if err := json.Unmarshal(line, e); err != nil {
		return err
	} else if e.Version == 0 {
		return errors.New(`not a line of the index: it lacks "version"`)
	}
	if e.AllClear == nil {
		e.migrate()
	}
	return nil
}

// migrate derives what it can of the keys that a line of the first release lacks.
func (e *Entry) migrate() {
	e.NodeHours, e.Fallback = e.nodeHours(), e.fellBack()
	for _, version := range e.MPI {
		e.Libraries = append(e.Libraries, record.Library{Name: record.OpenMPI, Version: &version})
	}
	if e.HasWarning("node-missing") {
		e.MissingNodes = new(1) // It is at least that.
	}
	// Causes come before their effects.
	if i := slices.IndexFunc(e.Warnings, func(id string) bool { return canCause(id, e.Fallback) }); i >= 0 {
		e.Cause = &Cause{ID: e.Warnings[i], Nodes: record.Known(e.oddButForErrors())}
	}
	if e.Path == record.PathTCP && e.HasWarning("port-down") && !e.HasWarning("tcp-fallback") && e.OddNodes == "" {
		e.Cause = &Cause{ID: "port-down", Nodes: &e.Nodes} // One active port would have made it a tcp-fallback.
	}
	// It did not tell a port's own errors from the packets that a far worse link had damaged. The worst comes first.
	for i := range e.Ports {
		if p := &e.Ports[i]; p.Link < e.Ports[0].Link/10 {
			p.Remote = p.Link
		}
	}
}

// oddButForErrors returns the nodes that stood out for something else than link errors.
func (e *Entry) oddButForErrors() string {
	return hostlist.Fold(slices.DeleteFunc(hostlist.Names(e.OddNodes), func(name string) bool {
		return e.HasWarning("link-errors") && slices.ContainsFunc(e.Ports, func(p Port) bool { return p.Node == name && p.Link > 0 })
	}))
}
