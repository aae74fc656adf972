package openmpi

import (
	"slices"

	"jobwire/internal/evidence"
	"jobwire/internal/fabric"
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
