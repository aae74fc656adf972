package advice

import "jobwire/internal/fabric"

// The steps that look at a node, whichever library is above it.
var (
	// ShowPorts lists a node's ports and their state, with the tool of the fabric.
	ShowPorts = Steps(On(^fabric.Slingshot, Run("ibv_devinfo")), OnlyOn(fabric.Slingshot, Run("cxi_stat")))
	ShowGIDs  = Steps(On(^fabric.Slingshot, Run("grep -r . /sys/class/infiniband/*/ports/*/gid_attrs/{types,ndevs} 2>/dev/null")),
		OnlyOn(fabric.Slingshot, Run("cxi_stat")))
	ShowMemlock  = Steps(Run("ulimit -l"), Comment("in the job; unless it is unlimited, that is the cause"))
	ShowShm      = Steps(Run("df -h /dev/shm"), Comment("on a compute node; in a container, use --shm-size=1g or --ipc=host"))
	ResolveHosts = Steps(Run(`getent hosts "$(hostname)"`),
		Comment("every node must resolve its own name and the others', and not to 127.x"))
)

// showSteps lists how a job's steps ended. Of pasted output the job is not known, so it lists the user's recent failures.
func showSteps(s Setup) Remedy {
	const format = " -o JobID,State,ExitCode,MaxRSS,NodeList"
	if !PlainList(s.JobID) {
		return Run("sacct -S now-2days -E now -s F,OOM,NF,TO" + format)(s)
	}
	return Run("sacct -j " + s.JobID + format)(s)
}
