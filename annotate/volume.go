package annotate

import "jobwire/internal/advice"

// volume is the bytes of one class, summed over some nodes.
type volume struct {
	tx, rx   float64
	nodes    float64
	seconds  float64
	complete bool // no counter is missing, reset or saturated
	whole    bool // these are all the nodes, so what one sent to another is in both sums
	twoWay   bool // on some node, neither direction is mere acknowledgements

	busiest  float64 // the most that one node sent and received
	received float64 // the most that one node received
	served   float64 // the most that a node sent which received next to nothing
	paired   float64 // what passed between the nodes on those links that are in balance by themselves
	copied   bool    // see broadcast
	apart    float64 // what was both sent and received, but at other times
}

func (v *volume) add(tx, rx float64, complete bool) {
	v.complete = complete && (v.complete || v.nodes == 0)
	v.twoWay = v.twoWay || min(tx, rx) > max(max(tx, rx)*advice.Acknowledgements, advice.QuietBytes)
	v.tx, v.rx, v.nodes = v.tx+tx, v.rx+rx, v.nodes+1
	v.busiest, v.received = max(v.busiest, tx+rx), max(v.received, rx)
	if rx < tx*(1-advice.Most) {
		v.served = max(v.served, tx)
	}
}

// matched returns how much of what was sent can have been received by another of the nodes.
func (v volume) matched() float64 {
	if v.whole && v.complete {
		return max(0, min(v.tx-v.apart, v.rx-v.apart, v.tx+v.rx-v.busiest))
	}
	return min(v.tx, v.rx)
}

// between returns the most that can have passed between the nodes. A surplus in one direction had a peer outside the job,
// which was sent acknowledgements.
func (v volume) between() float64 {
	less, more := v.matched(), max(v.tx, v.rx)
	if !v.whole {
		return more
	}
	return max(0, less-(more-less)*advice.Acknowledgements)
}

func (v volume) atLeast(perNode float64) bool { return v.nodes > 0 && v.between() >= perNode*v.nodes }

func (v volume) busy() bool  { return v.atLeast(advice.QuietBytes) }
func (v volume) quiet() bool { return v.complete && !v.busy() }

// large reports whether there is more than a node's housekeeping, which grows with time.
func (v volume) large() bool { return v.atLeast(advice.LargeBytes + advice.HousekeepingRate*v.seconds) }

// balanced reports whether what was sent was also received, as messages are and as storage traffic seldom is.
// Storage on links of its own does not upset that.
func (v volume) balanced() bool {
	return v.busy() && !v.copied && (alike(v.matched(), max(v.tx, v.rx)) || v.paired >= advice.Balance*v.between())
}

func alike(a, b float64) bool { return min(a, b) >= advice.Balance*max(a, b) }

// exchanged reports whether the nodes sent each other enough to tell messages from housekeeping.
func (v volume) exchanged() bool {
	return v.balanced() && v.atLeast(advice.ExchangedBytes+advice.HousekeepingRate*v.seconds)
}

// broadcast reports whether one node only sent, and each of several others received the same amount. So does a file of any
// size that sbcast passes down its tree.
func (v volume) broadcast() bool {
	return v.whole && v.nodes > 2 && v.served >= advice.Balance*v.received && alike(v.rx, (v.nodes-1)*v.received)
}

// volumes holds a volume for each class.
type volumes [both]volume

func (v *volumes) busy() classes  { return where(func(c classes) bool { return v[c].busy() }) }
func (v *volumes) quiet() classes { return where(func(c classes) bool { return v[c].quiet() }) }

// share returns one class's part of what passed between the nodes.
func (v *volumes) share(class classes) float64 {
	return v[class].between() / max(1, v[rdma].between()+v[tcp].between())
}
