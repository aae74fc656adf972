#!/bin/bash
# Writes the lab's users, host names and Slurm settings. lab.sh runs it inside the overlay of /etc and /usr.
set -euo pipefail
here=$(dirname "$(realpath "$0")") dir=$1
[[ $(findmnt -n -o OPTIONS /etc) == *"upperdir=$dir/"* ]] || {
	echo "$0: only lab.sh may run this" >&2
	exit 1
}

uid=61000
for user in alice bob; do
	((++uid))
	sed -i "/^$user:/d" /etc/passwd /etc/group /etc/shadow
	echo "$user:*:::::::" >>/etc/shadow # without it, su refuses the user on Debian sid, and so does sbatch --export
	echo "$user:x:$uid:$uid::$dir/home:/bin/bash" >>/etc/passwd
	echo "$user:x:$uid:" >>/etc/group
done

{
	echo "127.0.0.1 localhost"
	echo "$NET.254 head"
	for ((i = 1; i <= NODES; i++)); do echo "$NET.$i n$i"; done
} >/etc/hosts

# Every host runs a shell without authentication for each user, on a port that follows from the uid.
install -D /dev/stdin /usr/local/bin/node-sh <<'END'
#!/bin/sh
# node-sh HOST CMD...: the lab's ssh. It merges stderr into stdout and relays neither stdin nor the exit status.
host=$1 && shift
printf '%s\n' "$*" | socat -t 86400 - "TCP:$host:$(($(id -u) % 1000 + 5140))"
END

# Whatever the machine has of these must not decide a test.
rm -rf /etc/slurm /etc/jobwire.toml /var/lib/jobwire /usr/bin/jobwire* /usr/local/bin/jobwire*
mkdir /etc/slurm
cd /etc/slurm
chown slurm "$dir/state" "$dir/log"
head -c 128 /dev/urandom | install -m 600 /dev/stdin munge.key

memory=
kind="ProctrackType=proctrack/linuxproc
SelectTypeParameters=CR_CPU
AccountingStorageHost=head
StateSaveLocation=$dir/state"
[[ $PRODUCTION == off ]] || memory=" RealMemory=$((CPUS * 1024))" kind="ProctrackType=proctrack/cgroup
TaskPlugin=task/cgroup
JobAcctGatherType=jobacct_gather/cgroup
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=1024
AccountingStorageHost=login
StateSaveLocation=/var/lib/slurm/state"

cat >slurm.conf <<END
ClusterName=lab
SlurmctldHost=head
SlurmUser=slurm
SlurmctldPidFile=$dir/state/slurmctld.pid
SlurmctldLogFile=$dir/log/slurmctld.log
SlurmdLogFile=$dir/log/slurmd-%n.log
SlurmdSpoolDir=/var/spool/slurmd-%n
SlurmdPidFile=/run/slurmd-%n.pid
SlurmdParameters=config_overrides
TmpFS=/var/tmp
MailProg=/bin/true
MessageTimeout=30
PropagateResourceLimitsExcept=MEMLOCK
SelectType=select/cons_tres
SchedulerParameters=batch_sched_delay=0,sched_interval=1,requeue_delay=1
ReturnToService=2
AccountingStorageType=accounting_storage/slurmdbd
NodeName=n[1-$NODES] CPUs=$CPUS$memory
PartitionName=main Nodes=ALL Default=YES
$kind
${SLURM_EXTRA:-}
END

install -o slurm -m 600 /dev/stdin slurmdbd.conf <<END
DbdHost=head
SlurmUser=slurm
PidFile=$dir/state/slurmdbd.pid
LogFile=$dir/log/slurmdbd.log
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
StorageUser=slurm
${SLURMDBD_EXTRA:-}
END

echo "${PLUGSTACK_EXTRA:-}" >plugstack.conf

[[ $PRODUCTION == off ]] || exec "$here/production.sh" "$dir"

# The other labs use no cgroups, but slurmd must be told so, and "disabled" exists only from 24.05.
release=$(slurmd -V | tr -dc 0-9 | cut -c1-4)
if ((release >= 2405)); then echo CgroupPlugin=disabled; else echo CgroupPlugin=cgroup/v1; fi >cgroup.conf
