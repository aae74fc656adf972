package paste

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"jobwire/internal/counters"
	"jobwire/internal/fabric"
)

// partMark joins the name of a total to that of a part, such as a queue. Parts are added up where a driver prints no total.
const partMark = "@"

// parts are the drivers' names for the parts of an interface's bytes, without their digits.
var parts = map[string]string{
	"queue__tx_bytes": "tx_bytes", "queue__rx_bytes": "rx_bytes", // ena
	"tx_queue__bytes": "tx_bytes", "rx_queue__bytes": "rx_bytes", // virtio
	"port_tx_bytes": "tx_bytes", "port_rx_bytes": "rx_bytes", // sfc
	"tx_octets": "tx_bytes", "rx_octets": "rx_bytes", // tg3
}

// phrases are such names with blanks in them.
var phrases = map[string]string{
	"[hw] tx bytes:": "tx_bytes", "[hw] rx bytes:": "rx_bytes", // dpaa2
	"ucast bytes tx:": "tx_bytes", "mcast bytes tx:": "tx_bytes", "bcast bytes tx:": "tx_bytes", // vmxnet3, for each queue
	"ucast bytes rx:": "rx_bytes", "mcast bytes rx:": "rx_bytes", "bcast bytes rx:": "rx_bytes",
}

// queueLabel is the word that bnx2x and be2net put in front of a queue's counter, which is named like the total.
var queueLabel = regexp.MustCompile(`^(\[\d+\]|[rt]xq\d+):$`)

// ethtoolName picks what is used out of the thousands of names that a driver may print. It returns "" for the others.
func (p *Paste) ethtoolName(name string) string {
	if slices.ContainsFunc([]fabric.Source{fabric.NetBytes, fabric.VportBytes}, func(s fabric.Source) bool {
		return slices.Contains(s.Names[0], name) || slices.Contains(s.Names[1], name)
	}) {
		if queueLabel.Match(p.previous) {
			return name + partMark + string(p.previous)
		}
		return name
	}
	if total := parts[strings.Join(strings.FieldsFunc(name, func(r rune) bool { return '0' <= r && r <= '9' }), "")]; total != "" {
		return total + partMark + name
	}
	return ""
}

// phraseWord follows the phrases, and reports whether a word completed one.
func (p *Paste) phraseWord(word []byte) bool {
	phrase := p.phrase
	p.phrase = ""
	switch string(word) {
	case "[hw]", "ucast", "mcast", "bcast":
		p.phrase = string(word)
	case "bytes", "tx", "rx":
		if phrase != "" {
			p.phrase = phrase + " " + string(word)
		}
	case "bytes:", "tx:", "rx:":
		phrase += " " + string(word)
		if total := phrases[phrase]; total != "" {
			p.countEthtool(total+partMark+p.queue+phrase, "")
			return true
		}
	default:
		if string(p.previous) == "Queue#:" {
			p.queue = interfaceName(word)
		}
	}
	return false
}

func (p *Paste) countEthtool(name, value string) {
	p.count(entry{path: "ethtool/" + cmp.Or(p.label, counters.Unnamed) + "/" + name, tool: fromEthtool}, value)
}

// withTotals adds the totals that a driver's counters lack.
func withTotals(stats map[string]uint64) map[string]uint64 {
	totals := map[string]uint64{}
	for name, n := range stats {
		if total, _, isPart := strings.Cut(name, partMark); isPart {
			totals[total] += n
		}
	}
	maps.Copy(totals, stats)
	return totals
}
