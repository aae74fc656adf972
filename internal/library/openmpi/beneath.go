package openmpi

import (
	"slices"

	"jobwire/internal/advice"
	"jobwire/internal/evidence"
	"jobwire/internal/fabric"
	"jobwire/internal/library/ucx"
)

// Beneath returns the library whose lanes a PML or an OSC sends over, or "".
func Beneath(component string) string {
	switch component {
	case "ucx":
		return evidence.UCX
	case "cm":
		return evidence.Libfabric
	}
	return ""
}

// LaneLibrary returns the library whose lanes carry a rank's messages, or "".
func LaneLibrary(f *evidence.Facts) string {
	ucxTags := func(l evidence.Lane) bool { return l.Library == evidence.UCX && l.Use == evidence.Tag }
	switch {
	case f.PML == "" && slices.ContainsFunc(f.Lanes, ucxTags):
		return evidence.UCX
	case f.PML == "cm" && f.MTL != fabric.OFI && f.MTL != "":
		return ""
	}
	return Beneath(f.PML)
}

// LostSelection reports whether a lane is the provider of an MTL that did not win.
func LostSelection(f *evidence.Facts, l evidence.Lane) bool {
	return l.Library == evidence.Libfabric && f.OpenMPI && LaneLibrary(f) != evidence.Libfabric
}

// WhyUCXDeclines returns the likeliest reason for pml ucx to have stepped aside, or false if it had no chance to win.
func WhyUCXDeclines(s advice.Setup) (_ evidence.Reason, offered bool) {
	if s.PML() != "ucx" || s.Excluding("pml", "ucx") != nil || s.Setting("pml_ucx_priority", "pml_ob1_priority") != nil {
		return "", false
	}
	checksDevices := !s.OlderThan("4.1.1") || s.OlderThan("4.1") && !s.OlderThan("4.0.6")
	switch {
	case ucx.Restricting(s) != nil:
		return evidence.NoTransport, true
	case checksDevices && !s.Has(fabric.Mellanox) && s.Setting("pml_ucx_devices", "opal_common_ucx_devices") == nil:
		return OtherDevices, true
	}
	return "", true
}
