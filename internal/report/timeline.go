package report

import (
	"math"
	"slices"
	"strings"

	"jobwire/internal/advice"
	"jobwire/internal/record"
)

// fewestSteps is the shortest timeline that has a shape.
const fewestSteps = 4

// stepsOf returns a timeline's bytes in the order of allClasses, and their sum for each step. Both are nil if it is slight.
func stepsOf(t *record.Timeline) (byClass [][]uint64, sums []float64) {
	if t == nil || t.StepSeconds <= 0 {
		return nil, nil
	}
	byClass = [][]uint64{t.RDMA, t.Ethernet, t.IPoIB}
	sums, all := make([]float64, max(len(t.RDMA), len(t.Ethernet), len(t.IPoIB))), 0.0
	for _, series := range byClass {
		for i, bytes := range series {
			sums[i], all = sums[i]+float64(bytes), all+float64(bytes)
		}
	}
	if len(sums) < fewestSteps || len(sums) > 1000 || all < idleBytes {
		return nil, nil
	}
	return byClass, sums
}

// overTime is the timeline as a row of the bars: all classes together, each character as high as the mean of its steps.
func overTime(r *record.Record) []string {
	_, sums := stepsOf(r.Timeline)
	if sums == nil {
		return nil
	}
	means := make([]float64, barWidth)
	for i := range means {
		from := i * len(sums) / barWidth
		steps := sums[from:max(from+1, (i+1)*len(sums)/barWidth)]
		for _, bytes := range steps {
			means[i] += bytes / float64(len(steps))
		}
	}
	heights, highest := []rune("▁▂▃▄▅▆▇█"), slices.Max(means)
	var line strings.Builder
	for _, mean := range means {
		line.WriteRune(heights[int(math.Round(mean/highest*float64(len(heights)-1)))])
	}
	return []string{"Over time", line.String(), "", peak(r, sums)}
}

// peak is the highest rate of all nodes together, and how full the fullest link ever was.
func peak(r *record.Record, sums []float64) string {
	text, fullest := "peak "+rate(slices.Max(sums)/r.Timeline.StepSeconds), 0.0
	for i := range r.Nodes {
		for _, d := range r.Nodes[i].Devices {
			fullest = max(fullest, record.Or(d.PeakShare, 0))
		}
	}
	if fullest >= 0.01 {
		text += ", " + percent(fullest) + " busy"
	}
	return text
}

// recentRates is for a running job, or one that ran out of time. A mean over its whole life would hide a hang.
func recentRates(r *record.Record) string {
	t := record.Or(r.Timeline, record.Timeline{})
	if !running(r) && record.Or(record.Or(r.Job, record.Job{}).State, "") != "TIMEOUT" {
		return ""
	}
	if idle := record.Or(t.IdleSeconds, 0); idle >= advice.StandstillSeconds {
		return "No message has arrived on any node in the last " + duration(idle) + "."
	}
	if t.Recent == nil || t.Recent.Seconds <= 0 {
		return ""
	}
	var rates []string
	add := func(name string, bytes *float64) {
		if bytes != nil {
			rates = append(rates, name+" "+rate(*bytes))
		}
	}
	for i, c := range classes(r.Traffic) {
		add(c.Name, []*float64{t.Recent.RDMA, t.Recent.Ethernet, t.Recent.IPoIB}[i])
	}
	if showsOwn(r) {
		add("own TCP", t.Recent.OwnTCP)
	}
	if rates == nil {
		return ""
	}
	return "Rates in the last " + duration(t.Recent.Seconds) + ": " + strings.Join(rates, ", ") + "."
}

// timeChart is the timeline in the page: a column for each step, stacked by class.
type timeChart struct {
	Columns   []timeColumn
	Peak, End string
}

type timeColumn struct {
	Time  string
	Parts []total // in percent of the highest column
}

func newTimeChart(r *record.Record) *timeChart {
	t := r.Timeline
	byClass, sums := stepsOf(t)
	if sums == nil {
		return nil
	}
	highest := slices.Max(sums)
	chart := &timeChart{Peak: peak(r, sums), End: duration(float64(len(sums)) * t.StepSeconds)}
	for step := range sums {
		column := timeColumn{Time: duration(float64(step) * t.StepSeconds)}
		for i, c := range allClasses(record.Traffic{}) {
			if step < len(byClass[i]) && byClass[i][step] > 0 {
				bytes := float64(byClass[i][step])
				column.Parts = append(column.Parts,
					total{Class: string(c.class), Name: c.Name, Size: rate(bytes / t.StepSeconds), Percent: 100 * bytes / highest})
			}
		}
		chart.Columns = append(chart.Columns, column)
	}
	return chart
}
