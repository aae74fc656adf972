//go:build bench

package bench

import (
	"fmt"
	"regexp"
	"strconv"
	"testing"

	"jobwire/contrib/lab"
	"jobwire/internal/record"
)

// BenchmarkAccuracy sends a known payload with both jobwire's hooks and Slurm's own network accounting switched on.
// Each metric is the bytes that one of them reports as sent, over the payload: 1 is exact.
func BenchmarkAccuracy(b *testing.B) {
	const mebibytes = 256
	c := lab.Start(b, lab.Options{
		Nodes: 2,
		Hooks: true,
		SlurmConf: "JobAcctGatherType=jobacct_gather/linux\nAcctGatherInterconnectType=acct_gather_interconnect/sysfs\n" +
			"AccountingStorageTRES=ic/sysfs",
		Setup: "echo SysfsInterfaces=eth0 >/etc/slurm/acct_gather.conf",
	})
	for _, sampling := range []struct{ name, flag string }{{"default", ""}, {"every-second", "--acctg-freq=task=1,network=1"}} {
		b.Run("sampling="+sampling.name, func(b *testing.B) {
			// The ranks stay for 3 s after the transfer, so that Slurm has the chance of a sample.
			id := c.Batch(b, "-N2 -n2 "+sampling.flag, fmt.Sprintf("srun --mpi=pmix xfer send %d single 3", mebibytes))
			ours := record.Or(c.Record(b, id).Traffic.Ethernet.TxBytes, 0)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(ours)/(mebibytes<<20), "ratio")
			b.ReportMetric(sentBySacct(b, c, id+".0")/(mebibytes<<20), "slurm-ratio")
		})
	}
}

// sentBySacct returns a step's ic/sysfs output, summed over its tasks; 0 if Slurm took no sample.
func sentBySacct(b *testing.B, c *lab.Cluster, step string) float64 {
	b.Helper()
	var usage string
	lab.Eventually(b, "the step to reach accounting", func() bool {
		usage = c.Run(b, "head", "sacct -nP --noconvert -s CD -S now-1hour -E now -o JobID,TRESUsageOutTot -j "+step+" | grep -F "+step+" || :")
		return usage != ""
	})
	b.Log("sacct:", usage)
	match := regexp.MustCompile(`ic/sysfs=(\d+)`).FindStringSubmatch(usage)
	if match == nil {
		return 0
	}
	sent, _ := strconv.ParseFloat(match[1], 64)
	return sent
}
