#!/bin/bash
# Installs what the lab needs on Debian 12, after saying what is missing. It asks for sudo unless it is root.
#
#   install.sh PART...
#
#   slurm              Slurm, its database and Open MPI 4.1
#   rdma               QEMU, the RDMA libraries and a guest kernel
#   tests              the tools that the lab tests and benchmarks call
#   openmpi-VERSION    a further Open MPI from conda-forge, through micromamba: 3.1.4, 4.0.5 or 5.0.11
#
# What is not a Debian package goes under $JOBWIRE_LAB (/opt/jobwire-lab), which every user must be able to read.
set -euo pipefail
here=$(dirname "$(realpath "$0")") lab=${JOBWIRE_LAB:-/opt/jobwire-lab}

declare -A packages=(
	[slurm]="slurmd slurmctld slurmdbd slurm-client slurm-wlm-basic-plugins slurm-wlm-mysql-plugin libslurm-dev munge
		mariadb-server openmpi-bin libopenmpi-dev gcc libc6-dev iproute2 socat hostname"
	[rdma]="qemu-system-x86 busybox-static cpio kmod xz-utils rdma-core ibverbs-providers ucx-utils nftables"
	[tests]="acl e2fsprogs ethtool fuse3 git jq man-db procps python3-mpi4py rpm shellcheck strace ucx-utils"
)

as_root() { if ((EUID == 0)); then "$@"; else sudo "$@"; fi; }

missing=()
for part; do
	[[ -v packages[$part] || $part == openmpi-* ]] || {
		echo "$0: there is no part named $part" >&2
		exit 2
	}
	for package in ${packages[$part]:-}; do
		[[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
	done
done
if ((${#missing[@]})); then
	echo "Installing these Debian packages: ${missing[*]}"
	as_root apt-get -qq update
	as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends "${missing[@]}" >/dev/null
fi

for part; do
	if [[ $part == rdma && ! -e $lab/kernel/.complete ]]; then
		echo "Unpacking a kernel for the guests into $lab/kernel"
		as_root apt-get -qq update # guest-kernel.sh asks apt for its mirror
		as_root "$here/guest-kernel.sh" "$lab/kernel"
	elif [[ $part == openmpi-* && ! -x $lab/$part/bin/mpirun ]]; then
		echo "Installing $part from conda-forge into $lab/$part"
		micromamba=$(command -v micromamba) || {
			echo "$0: $part needs micromamba on PATH" >&2
			exit 1
		}
		as_root "$micromamba" create -q -y -p "$lab/$part" --override-channels -c conda-forge "${part/-/=}" >/dev/null
	fi
done
