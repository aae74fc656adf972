package paste

import "bytes"

// Lines takes a block of whole lines. It is Line for each, except that it passes over the blocks that neither hold a counter's
// name nor follow one that does. So a heading counts only within 64 KiB above its counters.
func (p *Paste) Lines(block []byte) {
	const headings = 64 << 10
	follows := p.inCounters || p.json.open()
	p.inCounters = len(block) < headings || mayHoldCounters(block) // a short paste is read whole
	if !p.inCounters && !follows {
		p.skipped = append(p.skipped[:0], block[max(0, len(block)-headings):]...)
		return
	}
	for _, text := range [...][]byte{p.skipped, block} {
		for line := range bytes.Lines(text) {
			p.Line(line)
		}
	}
	p.skipped = p.skipped[:0]
}

// mayHoldCounters looks for what every counter has in or beside its name, by bytes that are rare in other text.
func mayHoldCounters(text []byte) bool {
	for _, mark := range [...]struct {
		rare          byte
		before, after []string
	}{
		{'_', []string{"port", "tx", "rx"}, []string{"bytes", "counters"}},
		{'X', []string{"R", "T"}, nil},
		{'"', nil, []string{jsonStart[1:]}},
	} {
		for i := 0; ; i++ {
			n := bytes.IndexByte(text[i:], mark.rare)
			if n < 0 {
				break
			}
			i += n
			for _, s := range mark.before {
				if i >= len(s) && text[i-1] == s[len(s)-1] && string(text[i-len(s):i]) == s {
					return true
				}
			}
			for _, s := range mark.after {
				if i+len(s) < len(text) && text[i+1] == s[0] && string(text[i+1:i+1+len(s)]) == s {
					return true
				}
			}
		}
	}
	return false
}
