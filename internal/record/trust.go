package record

// AboutEvidence reports whether the finding is about what is known of the job, and not about what the job did.
func (f *Finding) AboutEvidence() bool {
	switch f.ID {
	case "shared-node",
		"node-missing",
		"counter-unreliable",
		"capture-incomplete",
		"no-evidence",
		"gpudirect-not-shown",
		"input-passed-over",
		"osc-not-shown",
		"traffic-unexplained":
		return true
	}
	return false
}

// Hints reports whether a note is about something that may have cost time, and so is not to be called harmless.
func (f *Finding) Hints() bool {
	return f.ID == "link-congested" || f.ID == "nodes-idle" || f.ID == "bandwidth-measured"
}
