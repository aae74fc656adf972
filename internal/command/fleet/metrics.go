package fleet

import (
	"cmp"
	"errors"
	"io"
	"maps"
	"math"
	"slices"
	"time"

	"jobwire/internal/command/fleet/health"
	"jobwire/internal/config"
	"jobwire/internal/record"
	"jobwire/internal/store/index"
	"jobwire/internal/store/queue"
)

// MetricsOptions shape the answer of Metrics.
type MetricsOptions struct {
	Config  config.Config // names the annotator's queue
	Cluster string        // or all
	Users   bool          // add a series for each of the costliest users
	Now     time.Time
	Notes   io.Writer // is told of damaged lines
}

// maxSeries is how many users or ports have a series of their own. The other users share one, with an empty name.
const maxSeries = 20

// Metrics writes Prometheus's text format. If the index cannot be read, it writes that in place of any sum, and then fails.
func Metrics(w io.Writer, lines Index, q *Query, o MetricsOptions) error {
	x, err := sums(lines, q, o)
	if err != nil {
		x = exposition{}
	}
	x.add(storeGauge, truth(err == nil))
	x.add(queueGauge, truth(x.addQueue(o) == nil))
	x.add(writtenGauge, float64(o.Now.Unix()))
	return errors.Join(err, x.write(w))
}

func truth(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

func sums(lines Index, q *Query, o MetricsOptions) (exposition, error) {
	x, history := exposition{}, health.New()
	var c coverage
	err := q.scan(lines, &c, func(e *index.Entry) error {
		history.Add(e)
		spent := math.Round(record.Or(q.nodeHours(e), 0) * 3600)
		x.addJob(e, spent)
		if e.Ended().After(o.Now.Add(-24 * time.Hour)) {
			x.addRecent(e, spent)
		}
		if last := x.sample(lastJobGauge, e.Cluster); !e.Ended().After(o.Now.Add(time.Hour)) { // not by a wrong clock
			*last = max(*last, float64(e.Ended().Unix()))
		}
		if o.Users && e.Fallback {
			x.add(userGauge, spent, e.Cluster, record.Or(e.User, ""))
		}
		return nil
	})
	if err == nil && c.private {
		err = errors.New("other users' jobs are private, so the sums would be wrong: run this as store_user, or in admin_group")
	}
	if err != nil {
		return nil, err
	}
	x.add(periodGauge, float64(o.Now.Unix()-q.Start.Unix()))
	x.add(damagedGauge, float64(c.damaged))
	if c.damaged > 0 {
		writeNotes(o.Notes, []string{c.damage()})
	}
	for _, key := range x.beyondTop(portGauge) {
		delete(x[portGauge], key)
	}
	x.foldUsers()
	x.addNodes(history.Judge().Nodes)
	return x, nil
}

func (x exposition) addJob(e *index.Entry, spent float64) {
	partition, path := record.Or(e.Partition, ""), string(e.Path)
	x.add(jobsGauge, 1, e.Cluster, partition, path)
	x.add(timeGauge, spent, e.Cluster, partition, path)
	classes := []record.Class{record.ClassRDMA, record.ClassEthernet, record.ClassIPoIB}
	for i, sent := range []*uint64{e.RDMABytes, e.EthernetBytes, e.IPoIBBytes} {
		if sent != nil {
			x.add(bytesGauge, float64(*sent), e.Cluster, partition, path, string(classes[i]))
		}
	}
	x.add(capturedGauge, truth(e.Captured), e.Cluster)
	for _, id := range e.Warnings {
		x.add(findingGauge, 1, e.Cluster, id)
	}
	x.add(fallbackJobsGauge, truth(e.Fallback), e.Cluster, partition)
	x.add(fallbackTimeGauge, truth(e.Fallback)*spent, e.Cluster, partition)
	for _, id := range []string{index.PacketsLost, index.LinkCongested} {
		x.add(impairedGauge, truth(e.HasWarning(id))*spent, e.Cluster, id)
	}
	x.add(savableGauge, math.Round(truth(e.Fallback)*savable(e, spent)), e.Cluster)
	if e.Fallback {
		x.add(causeGauge, spent, e.Cluster, record.Or(e.Cause, index.Cause{ID: "unknown"}).ID)
	}
}

func (x exposition) addRecent(e *index.Entry, spent float64) {
	x.add(recentTimeGauge, truth(e.Fallback || e.Path == record.PathRDMA || e.Path == record.PathNVLink)*spent, e.Cluster)
	x.add(recentFallbackGauge, truth(e.Fallback)*spent, e.Cluster)
	for _, p := range e.Impaired {
		highest := x.sample(portGauge, e.Cluster, p.Node, p.Name, p.Finding)
		*highest = max(*highest, p.Share)
	}
	x.add(reportsGauge, truth(e.Final)*float64(e.NodeCount), e.Cluster)
	x.add(missingGauge, truth(e.Final)*float64(record.Or(e.MissingNodes, 0)), e.Cluster)
}

// beyondTop returns the series of a gauge that are not among its highest.
func (x exposition) beyondTop(g *gauge) []labelValues {
	highest := slices.SortedFunc(maps.Keys(x[g]), func(a, b labelValues) int {
		return cmp.Or(cmp.Compare(*x[g][b], *x[g][a]), slices.Compare(a[:], b[:]))
	})
	return highest[min(len(highest), maxSeries):]
}

func (x exposition) foldUsers() {
	users := x[userGauge]
	for _, key := range x.beyondTop(userGauge) {
		spent := *users[key]
		delete(users, key)
		x.add(userGauge, spent, key[0], "")
	}
}

func (x exposition) addNodes(nodes []*health.Node) {
	for _, n := range nodes {
		x.add(nodesGauge, 1, n.Cluster)
		x.add(suspectsGauge, truth(n.Current), n.Cluster)
		for _, f := range n.Faults {
			if f.Until == nil {
				*x.sample(suspectGauge, n.Cluster, n.Name, string(f.Reason), record.Or(f.Port, "")) = 1
			}
		}
	}
}

func (x exposition) addQueue(o MetricsOptions) error {
	clusters, err := queue.Clusters(o.Config)
	for _, cluster := range clusters {
		if o.Cluster != "" && cluster != o.Cluster {
			continue
		}
		jobs, oldest, err := queue.Backlog(o.Config, cluster)
		if err != nil {
			return err
		}
		x.add(backlogGauge, float64(jobs), cluster)
		x.add(oldestGauge, truth(!oldest.IsZero())*max(math.Round(o.Now.Sub(oldest).Seconds()), 0), cluster)
	}
	return err
}
