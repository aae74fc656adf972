package annotate

import (
	"testing"

	"jobwire/internal/record"
)

func TestOwnBytesAreNullWhereAWitnessContradictsThem(t *testing.T) {
	for name, test := range map[string]struct {
		in   Input
		want record.Basis
	}{
		"less than the wire":  {pair(exchanged(0, 64), onTCP).with(sockets(60 * mib)), record.Measured},
		"more than the wire":  {pair(exchanged(0, 1), onTCP).with(sockets(60 * mib)), record.Unknown},
		"none, on RDMA":       {pair(exchanged(64, 0), onRDMA).with(sockets(0)), record.Measured},
		"none, though on TCP": {pair(exchanged(0, 64), onTCP).with(sockets(0)), record.Unknown},
	} {
		if got := Record(test.in).OwnTraffic.TCP; got.Basis != test.want {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
