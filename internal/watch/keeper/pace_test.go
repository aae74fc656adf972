package keeper

import (
	"testing"
	"time"
)

// The manual promises these rates for a whole job.
func TestLoadOfAJob(t *testing.T) {
	for _, nodes := range []int{1, 2, 64, 1000, 4096} {
		perSecond := func(pause time.Duration) float64 { return float64(nodes) / pause.Seconds() }
		for _, age := range []time.Duration{0, time.Minute, time.Hour, 48 * time.Hour} {
			news, numbers, asks := publishPause(true, nodes, age), publishPause(false, nodes, age), askPause(age, nodes)
			if perSecond(news) > 64 || age >= time.Hour && perSecond(numbers) > 16 || perSecond(asks) > 4 {
				t.Errorf("%d nodes after %v write every %v and %v, and ask every %v", nodes, age, news, numbers, asks)
			}
			if nodes <= 64 && (news > 15*time.Second || numbers > time.Minute) {
				t.Errorf("%d nodes after %v are out of date by %v and %v", nodes, age, news, numbers)
			}
		}
	}
}
