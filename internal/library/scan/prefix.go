package scan

import "bytes"

// Signed reports whether a line starts a message: it has a tag, a time stamp of UCX's or a prefix in front.
func Signed(line []byte) bool {
	o, n := margin(line)
	return o.Ranked || n < len(line) && startsMessage(line[n:], 0)
}

// startsMessage reports whether a prefix, or UCX's time stamp before one, starts at text[i].
func startsMessage(text []byte, i int) bool {
	if text[i] != '[' {
		if i > 0 && text[i-1] > ' ' {
			return false
		}
		_, _, n := barePrefix(text[i:])
		return n > 0
	}
	_, _, n := ProcessPrefix(text[i:])
	return n > 0 || Stamp(text[i:]) > 0 || new(Origin).withoutPID(text[i:]) > 0
}

// Stamp returns the length of UCX's "[1700000000.000001] " at the start of text, or 0.
func Stamp(text []byte) int {
	if len(text) > 18 && text[0] == '[' && text[11] == '.' && text[18] == ']' && isDigit(text[1]) {
		return len(text) - len(bytes.TrimLeft(text[19:], " "))
	}
	return 0
}

// barePrefix reads NCCL's "host:pid:thread [device]" at the start of text.
func barePrefix(text []byte) (host []byte, pid, n int) {
	i := 0
	for i < len(text) && i < maxWord && hostByte(text[i]) {
		i++
	}
	if i == 0 || i+1 >= len(text) || text[i] != ':' || isTime(text) {
		return nil, 0, 0
	}
	pid, digits := number(text[i+1:])
	f, n := Match(text[i+1+digits:], ":% [%]")
	if digits == 0 || n == 0 || !isDigit(f[0][len(f[0])-1]) || !isDigit(f[1][len(f[1])-1]) || len(f[1]) > 3 {
		return nil, 0, 0
	}
	return text[:i], pid, i + 1 + digits + n
}

// withoutPID reads the "[host][[1,1],0][" of BTL errors, or a "[host]" from which someone removed the pid.
func (o *Origin) withoutPID(text []byte) int {
	host, i := bracketedHost(text)
	if i == 0 || text[i] != ']' {
		return 0
	}
	o.Host = host
	if f, n := Match(text[i:], "][[%],%]["); n > 0 {
		o.World, o.Rank, o.Ranked = f[0], f.Int(1), true
		return i + n
	}
	for _, next := range []string{"] mca:", "] select"} {
		if _, n := Match(text[i:], next); n > 0 {
			return i + 1
		}
	}
	return 0
}

// glued reads a "host.pid", if the text is one.
func (o *Origin) glued(text []byte) {
	dot := bytes.LastIndexByte(text, '.')
	if pid := toInt(text[dot+1:]); dot > 0 && pid > 0 {
		*o = Origin{Host: text[:dot], PID: pid}
	}
}

// ProcessPrefix reads Open MPI's "[host:00123]" or UCX's "[host:123  :0]" at the start of text. n is 0 if neither is there.
func ProcessPrefix(text []byte) (host []byte, pid, n int) {
	host, i := bracketedHost(text)
	if _, hour := number(host); i == 0 || text[i] != ':' || hour == len(host) && hour <= 2 { // "[12:30:45]" is a time
		return nil, 0, 0
	}
	pid, digits := number(text[i+1:])
	if digits == 0 || isSource(host) {
		return nil, 0, 0
	}
	i += 1 + digits
	if i < len(text) && text[i] == ']' {
		return host, pid, i + 1
	}
	if f, n := Match(text[skipSpace(text, i):], ":%]"); n > 0 && bytes.IndexByte(f[0], '@') < 0 { // UCX's thread
		return host, pid, skipSpace(text, i) + n
	}
	return nil, 0, 0
}

// isSource tells a host from the file in "[file.c:12:function]", or in the link "[file.cc:12](http://…)" that an editor made.
func isSource(name []byte) bool {
	return bytes.HasSuffix(name, []byte(".c")) || bytes.HasSuffix(name, []byte(".cc"))
}

// bracketedHost reads "[host" and returns the index of the byte that follows, or 0.
func bracketedHost(text []byte) (host []byte, next int) {
	if len(text) == 0 || text[0] != '[' {
		return nil, 0
	}
	i := 1
	for i < len(text) && i <= maxWord && hostByte(text[i]) {
		i++
	}
	if i == 1 || i == len(text) {
		return nil, 0
	}
	return text[1:i], i
}

func hostByte(c byte) bool {
	return isLetter(c) || isDigit(c) || c == '.' || c == '-' || c == '_'
}

func isLetter(c byte) bool { return (c|0x20)-'a' < 26 }

func isDigit(c byte) bool { return c-'0' < 10 }

// number reads up to nine leading digits, and returns their value and how many there were.
func number(text []byte) (value, n int) {
	for n < len(text) && n < 9 && text[n]-'0' < 10 {
		value = value*10 + int(text[n]-'0')
		n++
	}
	return value, n
}

func toInt(text []byte) int {
	value, _ := number(text)
	return value
}
