#!/bin/bash
# Turns the lab's files into the image of a production cluster. configure.sh runs it, inside the overlay of /etc and /usr.
#
# The head and the nodes are guests under systemd, with Debian's own units for Slurm. Two further hosts run at the machine's
# speed: "login" holds the database and exports the homes, and "filer" exports the store, so that each can hang alone.
set -euo pipefail
dir=$1

printf '%s\n' "$NET.252 login" "$NET.251 filer" >>/etc/hosts
install -D -o munge -m 600 /etc/slurm/munge.key /etc/munge/munge.key
install -d -o slurm "$dir/store" /var/lib/jobwire /var/lib/slurm/state
mount --bind "$dir/store" /var/lib/jobwire # for login and filer; the guests mount NFS over it

sed -i s/=head$/=login/ /etc/slurm/slurmdbd.conf
cat >/etc/slurm/cgroup.conf <<END
CgroupPlugin=cgroup/v2
ConstrainRAMSpace=yes
END

# Newer servers stop at start in a container unless this is set. What it guards against needs a client on the same kernel.
optional=
if grep -qa allow_set_io_flusher_fail "$(command -v ganesha.nfsd)"; then optional='allow_set_io_flusher_fail = true;'; fi

# export_folder HOST FOLDER MOUNTPOINT. The server caches nothing, since the tests also write the folder directly.
export_folder() {
	cat >"/etc/ganesha/$1.conf" <<END
NFS_CORE_PARAM { Protocols = 4; Enable_NLM = false; Enable_RQUOTA = false; Enable_UDP = false; $optional }
NFSV4 { Graceless = true; Only_Numeric_Owners = true; RecoveryRoot = /run/ganesha; }
NFS_KRB5 { Active_krb5 = false; }
MDCACHE { Dir_Chunk = 0; }
EXPORT {
	Export_Id = 1; Path = $2; Pseudo = /export; Access_Type = RW; SecType = sys; Squash = root_squash;
	Anonymous_Uid = 65534; Anonymous_Gid = 65534; Attr_Expiration_Time = 0;
	FSAL { Name = VFS; }
}
END
	# Over NFS 4.2, a guest reads zeros from this server.
	echo "$1:/export $3 nfs4 hard,vers=4.1,nolock 0 0" >>/etc/fstab
}
: >/etc/fstab
export_folder login "$dir/home" "$dir/home"
export_folder filer "$dir/store" /var/lib/jobwire

# Emulated processors are slow, so nothing starts but what a cluster needs, whatever the machine has enabled.
cd /usr/lib/systemd
rm -rf /etc/systemd/system/* /etc/init.d system/*.target.wants
find system-generators -mindepth 1 ! -name systemd-fstab-generator -delete
ln -s /dev/null /etc/systemd/system/systemd-remount-fs.service
ln -s /dev/null /etc/systemd/system/tmp.mount # it would hide the lab's folder
sed -i /^IPAddressDeny/d system/systemd-journald.service
: >/etc/machine-id # each guest makes its own; without the file, systemd would enable every unit

cat >system/lab-shell.service <<END
[Unit]
Description=The shell behind guest.sh exec
After=remote-fs.target

[Service]
ExecStart=socat TCP-LISTEN:514,fork,reuseaddr EXEC:bash,nofork,stderr
ExecStartPost=touch $dir/log/%H.ready
LimitMEMLOCK=infinity
IgnoreSIGPIPE=no
END

# want TARGET UNIT...
want() {
	mkdir -p "system/$1.target.wants"
	for unit in "${@:2}"; do ln -s "../$unit" "system/$1.target.wants/"; done
}
want sysinit systemd-journald.service systemd-journald-dev-log.socket
want multi-user dbus.service remote-fs.target munge.service lab-shell.service slurmctld.service slurmd.service
want sockets dbus.socket
for daemon in slurmctld:head 'slurmd:!head'; do
	printf '[Unit]\nConditionHost=%s\nAfter=dbus.service\n' "${daemon#*:}" |
		install -D -m 644 /dev/stdin "/etc/systemd/system/${daemon%:*}.service.d/lab.conf"
done
