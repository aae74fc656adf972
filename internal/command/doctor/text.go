package doctor

import (
	"cmp"
	"io"
	"strings"

	"jobwire/internal/advice"
	"jobwire/internal/library"
	"jobwire/internal/record"
	"jobwire/internal/report/screen"
)

// WriteText writes the answer, the choices, and then what is wrong and how to mend it.
func (p *Prediction) WriteText(w io.Writer, withSettings bool) error {
	page := &screen.Page{Colour: screen.Colour(w)}
	for _, each := range append([]Prediction{*p}, p.Others...) {
		page.Gap()
		each.write(page)
		if withSettings {
			page.Gap()
			each.writeSettings(page)
		}
	}
	_, err := page.WriteTo(w)
	return err
}

func (p *Prediction) write(page *screen.Page) {
	title := p.title
	if p.MPI != nil {
		title = strings.TrimSpace(library.Named(p.MPI.Name).Title + " " + record.Or(p.MPI.Version, ""))
	}
	title += " on " + record.Or(p.Host, "the snapshot's node")
	if p.Libraries[0].Name == record.OpenMPI {
		title += ", thread level " + string(p.ThreadLevel)
	}
	page.Title(title)
	style := map[record.Path]screen.Style{record.PathRDMA: screen.Green, fails: screen.Red}[p.Path]
	page.Say(cmp.Or(style, screen.Yellow), p.Summary)
	page.Gap()
	p.writeChoices(page)
	p.writeFindings(page)
}

func (p *Prediction) writeChoices(page *screen.Page) {
	item := func(label, text string) { page.Item(screen.Dim, label, screen.Plain, text) }
	var ports []string
	for _, port := range p.Ports {
		details := strings.Fields(record.Or(port.Driver, "") + " " + record.Or(port.LinkLayer, "") + " " + record.Or(port.State, ""))
		if port.Role == record.RoleOther {
			details = append(details, "not the fabric")
		}
		ports = append(ports, port.Name+" ("+cmp.Or(strings.Join(details, ", "), "unknown")+")")
	}
	item("Ports", cmp.Or(strings.Join(ports, ", "), "none seen"))
	if p.MPI == nil {
		item("From", record.Or(p.Libraries[0].Prefix, "not found; this holds for any copy that a program brings"))
		page.Entry(screen.Dim, "Start", p.setUp)
		return
	}
	if p.MPI.Name != record.OpenMPI {
		item("MPI", *p.Libraries[0].Prefix)
		item("Over", p.pointToPoint.String())
		return
	}
	item("PML", p.pointToPoint.String())
	if len(p.BTL) > 0 {
		item("BTL", strings.Join(p.BTL, ","))
	}
	item("OSC", p.oneSided.String())
	switch {
	case p.ThreadsLoseRDMA == nil:
		item("Init", "cannot tell whether MPI_Init_thread loses RDMA")
	case *p.ThreadsLoseRDMA:
		item("Init", "MPI_Init_thread loses RDMA where MPI_Init does not")
	case p.Path == record.PathRDMA:
		item("Init", "MPI_Init_thread keeps RDMA at every thread level")
	}
}

// writeFindings leaves out what the answer already said, and ends with the one block to paste.
func (p *Prediction) writeFindings(page *screen.Page) {
	for _, f := range p.Findings {
		if f.ID == string(advice.Fallback.ID) {
			continue
		}
		page.Gap()
		if f.Severity == record.Info {
			page.Item(screen.Dim, "Note", screen.Plain, f.Summary+" That is harmless here. ["+f.ID+"]")
			continue
		}
		label := "Why"
		if p.Path == record.PathRDMA || strings.HasPrefix(f.ID, "osc-") {
			label = "Mind"
		}
		page.Item(screen.Yellow, label, screen.Plain, strings.TrimSpace(f.Summary+" "+record.Or(f.Cause, ""))+" ["+f.ID+"]")
		for _, e := range f.Evidence {
			page.Item(screen.Plain, "", screen.Dim, e.Text)
		}
	}
	page.Gap()
	if p.Fix.User != nil {
		page.Paste(screen.Green, "Fix", *p.Fix.User)
	}
	for _, sentence := range p.Fix.Admin {
		page.Entry(screen.Bold, "Admin", sentence)
	}
}

func (p *Prediction) writeSettings(page *screen.Page) {
	if len(p.Settings) == 0 {
		page.Say(screen.Plain, "Every setting is at its default.")
		return
	}
	var table screen.Table
	table.Add("Setting", "Value", "Source")
	for _, s := range p.Settings {
		table.Add(s.Name, s.Value, advice.Source(&s))
	}
	page.Table(table)
}
