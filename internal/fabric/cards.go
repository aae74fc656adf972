package fabric

import "jobwire/internal/record"

// cardGigabits is the speed of the fastest port that a model of adapter is sold with. hca_type is "MT" and the PCI device id.
var cardGigabits = map[string]uint64{
	"MT4099":  56,  // ConnectX-3
	"MT4103":  56,  // ConnectX-3 Pro
	"MT4113":  56,  // Connect-IB
	"MT4115":  100, // ConnectX-4
	"MT4119":  100, // ConnectX-5
	"MT4121":  100, // ConnectX-5 Ex
	"MT4123":  200, // ConnectX-6
	"MT4125":  200, // ConnectX-6 Dx
	"MT4129":  400, // ConnectX-7
	"MT41692": 400, // BlueField-3
}

// NVSwitchBridge is the model of the card that manages the NVLink switches of a node, from B200 on.
const NVSwitchBridge = "MT4129"

// CardRate returns the most bits a second that a port of a model can carry, or 0 for a model that is not known.
func CardRate(model string) uint64 { return cardGigabits[model] * 1e9 }

// PCIeRate returns the bits a second that a link carries in one direction, less its line code.
func PCIeRate(link record.PCIeLink) float64 {
	code := 128.0 / 130
	if link.Gigatransfers < 8 {
		code = 8.0 / 10
	}
	return float64(link.Lanes) * link.Gigatransfers * 1e9 * code
}
