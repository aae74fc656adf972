package report

import (
	"strconv"
	"strings"

	"jobwire/internal/record"
	"jobwire/internal/store/index"
)

// SacctPrefix marks a comment as jobwire's, whatever the version of its format.
const SacctPrefix = "jw1:"

// SacctLine condenses a record's entry for a job's comment field:
//
//	jw1:path=tcp,pml=ob1,btl=self+tcp+vader,osc=pt2pt,rdma=0,eth=17732118,warn=tcp-fallback
//
// The keys from path to eth are always there; ipoib, warn and doubt only when they have something to say.
func SacctLine(e index.Entry) string {
	line := SacctPrefix + "path=" + sacctList([]string{string(e.Path)}) + ",pml=" + sacctList(e.PML) + ",btl=" + sacctList(e.BTL) +
		",osc=" + sacctList(e.OSC) + ",rdma=" + sacctBytes(e.RDMABytes) + ",eth=" + sacctBytes(e.EthernetBytes)
	if record.Or(e.IPoIBBytes, 0) > 0 {
		line += ",ipoib=" + sacctBytes(e.IPoIBBytes)
	}
	if len(e.Warnings) > 0 {
		line += ",warn=" + sacctList(first(e.Warnings, 4))
	}
	var doubts []string
	if e.Likely() {
		doubts = append(doubts, "likely")
	}
	if e.Estimated {
		doubts = append(doubts, "estimated")
	}
	for _, caveat := range e.Caveats {
		doubts = append(doubts, string(caveat))
	}
	if doubts != nil {
		line += ",doubt=" + sacctList(doubts)
	}
	return line
}

func sacctList(names []string) string {
	switch {
	case names == nil:
		return unknown
	case len(names) == 0:
		return "none"
	}
	var words []string
	for _, name := range first(names, 6) {
		word := strings.Map(sacctRune, strings.ToLower(name))
		words = append(words, word[:min(len(word), 32)])
	}
	return strings.Join(words, "+")
}

func sacctBytes(n *uint64) string {
	if n == nil {
		return unknown
	}
	return strconv.FormatUint(*n, 10)
}

// sacctmgr turns quotes into backticks and lower-cases the value, and sacct's parsable output does not escape "|".
func sacctRune(r rune) rune {
	if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' || r == '-' {
		return r
	}
	return '_'
}
