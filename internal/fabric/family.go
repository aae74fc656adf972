package fabric

import (
	"slices"
	"strings"
)

// Family is a set of the kinds of fabric that have tools and settings of their own.
type Family uint8

// The families.
const (
	VerbsFamily Family = 1 << iota // InfiniBand, RoCE and iWARP
	OmniPath
	EFA
	Slingshot
)

// Family returns the family of a known driver, and otherwise none.
func (d *Driver) Family() Family {
	switch {
	case d.Name == "" && d.MTL == "":
		return 0
	case d.Name == "cxi":
		return Slingshot
	case d.Name == "efa":
		return EFA
	case d.Name == "hfi1":
		return OmniPath
	}
	return VerbsFamily
}

// FamilyNamed returns the family that the name of a device, an interface, a transport or a provider points to, or none.
func FamilyNamed(name string) Family {
	switch {
	case strings.HasPrefix(name, "hsn"):
		return Slingshot
	case strings.HasSuffix(name, "_mlx5"), name == MLX:
		return VerbsFamily
	case slices.Contains(Named("hfi1").Providers, name):
		return OmniPath
	}
	return Behind(name).Family()
}
