package scan

import "strings"

// margin reads what mail programs, log collectors and launchers put in front of a line, in any order: quote marks, a time
// stamp, a tag with the rank, a label with the host.
func margin(line []byte) (o Origin, n int) {
	if len(line) > 1 && line[0] == '[' && line[1]-'a' < 26 && line[1] != 'r' && line[1] != 'd' { // a prefix, as in most lines
		return o, 0
	}
	for range 6 {
		n += quotes(line[n:])
		rest := line[n:]
		if rank, length := tag(rest); length > 0 {
			o.Rank, o.Ranked, n = rank, rank >= 0, n+length
		} else if length := clock(rest); length > 0 {
			n += length
		} else if host := hostLabel(rest); host != nil {
			o.Host, n = host, n+len(host)+1
		} else {
			break
		}
	}
	return o, n
}

// continuation is the length of a margin inside a message. There a word such as "mlx0:" is the message's own, and no host.
func continuation(line []byte) int {
	o, n := margin(line)
	if o.Host != nil && !o.Ranked {
		return quotes(line)
	}
	return n
}

func quotes(line []byte) int {
	i := 0
	for i < len(line) && (line[i] == '>' || line[i] == '|' || line[i] == ' ' || line[i] == '\t') {
		i++
	}
	return i
}

// tag reads a launcher's tag at the start of text. The rank is -1 where the tag gives only a local one.
//
//	srun -l  "3: "      Hydra -l  "[3] "      mpirun --tag-output  "[1,3]<stderr>:"      torchrun  "[rank3]:", "[default0]:"
func tag(text []byte) (rank, n int) {
	if rank, n := number(text); n > 0 {
		return rank, ending(text, n, ":")
	}
	if len(text) < 3 || text[0] != '[' {
		return 0, 0
	}
	rank, n = number(text[1:])
	switch {
	case n > 0 && n+1 < len(text) && text[n+1] == ']':
		return rank, ending(text, n+1, "]")
	case n > 0 && n+1 < len(text) && text[n+1] == '#': // Intel MPI's "[3#4001@host] "
		_, n = Match(text, "[%]")
		return rank, n
	case n > 0 && n+1 < len(text) && text[n+1] == ',':
		for _, form := range []string{"[%,%]<std%>:", "[%,%][%]<std%>:"} {
			if f, n := Match(text, form); n > 0 {
				return f.Int(1), n
			}
		}
	case text[1] == 'r':
		if f, n := Match(text, "[rank%]:"); n > 0 {
			return f.Int(0), n
		}
	case text[1] == 'd':
		_, n = Match(text, "[default%]:")
		return -1, n
	}
	return 0, 0
}

// ending returns the length of a word that has a mark at text[i] and ends there, or 0.
func ending(text []byte, i int, mark string) int {
	if i+1 < len(text) && text[i] == mark[0] && text[i+1] <= ' ' {
		return i + 1
	}
	return 0
}

// clock returns the length of the time stamp at the start of text, or 0: "2026-12-25T08:00:00.123Z", "[08:00:00]",
// "2026/12/25 08:00:00,123:", "Dec 25 08:00:00" or "Fri Dec 25 08:00:00 2026".
func clock(text []byte) int {
	i := 0
	if len(text) > 0 && text[0] == '[' {
		i++
	}
	for i+4 < len(text) && i < 8 && text[i]-'A' < 26 && text[i+3] == ' ' && strings.Contains(calendar, string(text[i:i+4])) {
		i += 4
	}
	for start := i; i < len(text) && i-start < 12 && (isDigit(text[i]) || strings.IndexByte("-/ T", text[i]) >= 0 && i > 0); i++ {
		if !isTime(text[i:]) {
			continue
		}
		for i < len(text) && (isDigit(text[i]) || strings.IndexByte(":.,+-Z]", text[i]) >= 0) {
			i++
		}
		if _, n := number(text[min(len(text), i+1):]); start >= 8 && n == 4 { // the year
			i += 1 + n
		}
		return i
	}
	return 0
}

const calendar = "Mon Tue Wed Thu Fri Sat Sun Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec "

func isTime(t []byte) bool {
	return len(t) > 8 && t[2] == ':' && t[5] == ':' && t[0]-'0' < 3 && isDigit(t[1]) && isDigit(t[3]) &&
		isDigit(t[4]) && isDigit(t[6]) &&
		isDigit(t[7]) &&
		!isDigit(t[8])
}

// hostLabel returns the host in pdsh's "node7: " or PALS's "node7 3: ". Only a name with a digit, and no capital or underscore,
// is taken for one.
func hostLabel(text []byte) []byte {
	i, numbered := 0, false
	for ; i < len(text) && i < maxWord && hostByte(text[i]) && text[i]-'A' > '_'-'A'; i++ {
		numbered = numbered || isDigit(text[i])
	}
	if !numbered || i == len(text) {
		return nil
	}
	_, n := number(text[i+1:])
	if ending(text, i, ":") > 0 || text[i] == ' ' && isLetter(text[0]) && n > 0 && ending(text, i+1+n, ":") > 0 {
		return text[:i]
	}
	return nil
}
