#!/bin/bash
# Runs a command in this checkout on a system with a newer Slurm. Needs root and debootstrap.
#
#   newer-slurm.sh RELEASE CMD...
#
#   24.11   Debian 12 with Debian 13's Slurm and the libraries that it pulls in. Debian 13 has no Open MPI 4.1.
#   26.05   Debian sid, with its Open MPI 6. Its Slurm has no PMIx plugin.
#
# The system is made once, in $JOBWIRE_LAB/slurm-RELEASE. Both keep Debian 12's MariaDB client library, since later ones stop
# slurmdbd at start with error 5027.
set -euo pipefail
here=$(dirname "$(realpath "$0")") lab=${JOBWIRE_LAB:-/opt/jobwire-lab}
declare -A suites=([24.11]=bookworm [26.05]=sid)
release=${1:?usage: RELEASE CMD...}
repo=$(realpath "$here/../..") system=$lab/slurm-$release suite=${suites[$release]:?the release is 24.11 or 26.05}

# The mounts, and any process that is left over, end with these namespaces.
(($$ == 1)) || exec unshare --mount --pid --fork --kill-child "$0" "$@"

take_slurm_from_trixie() {
	echo "deb $mirror trixie main" >>"$system/etc/apt/sources.list"
	printf 'Package: *mariadb* *openmpi*\nPin: release n=trixie\nPin-Priority: -1\n' >"$system/etc/apt/preferences.d/lab"
	# The user exists, and Debian 12's systemd cannot read the newer package's line for it.
	install -D -m 644 /dev/null "$system/etc/sysusers.d/slurm-wlm-basic-plugins.conf"
	"${inside[@]}" apt-get -qq update
	"${inside[@]}" apt-get -qq install --no-install-recommends slurm{d,ctld,dbd,-client} libslurm-dev >/dev/null
}

make_sid_a_cluster() {
	(cd "$system/tmp" && apt-get -qq -o APT::Sandbox::User=root download libmariadb3)
	dpkg-deb --fsys-tarfile "$system"/tmp/libmariadb3_*.deb | tar -xO --wildcards '*/libmariadb.so.3' \
		>"$system/usr/local/lib/libmariadb.so.3"
	"${inside[@]}" ldconfig
	# The tests start from Debian 12's parameters, which leave out RDMA. sid's own keep TCP on the loopback interface.
	printf '%s\n' btl_base_warn_component_unused=0 'btl = ^uct,ofi' 'pml = ^ucx' 'mtl = ^ofi' 'osc = ^ucx' \
		>"$system/etc/openmpi/openmpi-mca-params.conf"
	# The nodes claim more processors than the machine has, and this mpirun refuses to bind two ranks to one.
	echo 'bindto = none' >>"$system/etc/prrte/prte-mca-params.conf"
}

# shellcheck disable=SC2016 # apt expands it
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
if [[ ! -e $system/.bootstrapped ]]; then
	rm -rf --one-file-system "$system"
	debootstrap --variant=minbase --include=make "$suite" "$system" "$mirror" >/dev/null
	touch "$system/.bootstrapped"
fi

mount --bind "$system" "$system" # the lab's own namespaces need / to be a mount point
mount -t proc proc "$system/proc"
mapfile -t go < <(go env GOROOT GOMODCACHE GOCACHE)
mkdir -p "${go[@]}"
for path in /dev /sys; do mount --rbind "$path" "$system$path"; done
history=$(git -C "$repo" rev-parse --path-format=absolute --git-common-dir) # a worktree's lies outside it
for path in "$repo" "$history" "$lab" "${go[@]:1}"; do mount -m --bind "$path" "$system$path"; done
mount -m --bind "${go[0]}" "$system/opt/go" # a mount below /usr would be hidden by the lab's overlay
mkdir -p "$repo/build/"{"slurm-$release",tools}
mount --bind "$repo/build/slurm-$release" "$system$repo/build" # what is linked there does not run here
mount -m --bind "$repo/build/tools" "$system$repo/build/tools"
inside=(chroot "$system" env -C "$repo" PATH=/opt/go/bin:/usr/local/bin:/usr/sbin:/usr/bin TMPDIR=/tmp
	GOMODCACHE="${go[1]}" GOCACHE="${go[2]}" GOFLAGS="$(go env GOFLAGS)" DEBIAN_FRONTEND=noninteractive)

if [[ ! -e $system/.complete ]]; then
	printf '#!/bin/sh\nexit 101\n' | install /dev/stdin "$system/usr/sbin/policy-rc.d" # start no daemon
	echo 'force-unsafe-io' >"$system/etc/dpkg/dpkg.cfg.d/lab"
	# It uses this machine's mirror, so it takes this machine's settings for that mirror.
	apt-config dump Acquire::http Acquire::Check-Date Acquire::Check-Valid-Until >"$system/etc/apt/apt.conf.d/lab"
	"${inside[@]}" contrib/lab/install.sh slurm rdma production tests
	if [[ $suite == sid ]]; then make_sid_a_cluster; else take_slurm_from_trixie; fi
	touch "$system/.complete"
fi
"${inside[@]}" contrib/lab/install.sh slurm rdma production tests # what the tests have come to need since

# Under chroot the kernel makes no user namespace, which Apptainer needs.
cd "$system"
pivot_root . mnt
hash -r
umount --lazy /mnt
"${inside[@]:2}" slurmd -V
"${inside[@]:2}" "${@:2}"
