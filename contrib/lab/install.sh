#!/bin/bash
# Installs what the lab needs on Debian 12, after saying what is missing. It asks for sudo unless it is root. No service is
# started or enabled.
#
#   install.sh PART...
#
#   slurm          Slurm, its database and Open MPI 4.1
#   rdma           QEMU, the RDMA libraries and a guest kernel
#   production     QEMU, a guest kernel, systemd and NFS
#   tests          the tools that the lab tests and benchmarks call
#   lammps         LAMMPS, as a real application on a slow network
#   rccl           RCCL from Debian 13, which runs on a stand-in for the GPU
#   NAME-VERSION   from conda-forge, through micromamba: apptainer-1.4.5, pytorch-2.10.0, nccl-2.32.3, or a further MPI:
#                  openmpi-3.1.4, openmpi-4.0.5, openmpi-5.0.11, mpich-5.0.2, mvapich-4.1 or impi_rt-2021.17
#
# What is not a Debian package goes under $JOBWIRE_LAB (/opt/jobwire-lab), which every user must be able to read.
set -euo pipefail
here=$(dirname "$(realpath "$0")") lab=${JOBWIRE_LAB:-/opt/jobwire-lab}

guests="qemu-system-x86 binutils busybox-static cpio kmod xz-utils nftables"
declare -A packages=(
	[slurm]="slurmd slurmctld slurmdbd slurm-client slurm-wlm-basic-plugins slurm-wlm-mysql-plugin libslurm-dev munge
		mariadb-server openmpi-bin libopenmpi-dev gcc libc6-dev iproute2 socat hostname"
	[rdma]="$guests rdma-core ibverbs-providers ibverbs-utils ucx-utils"
	[production]="$guests systemd dbus nfs-common nfs-ganesha nfs-ganesha-vfs bpftool"
	[lammps]=lammps
	[tests]="acl bindfs e2fsprogs ethtool fuse3 gfortran git jq lmod man-db procps prometheus prometheus-node-exporter
		python3-mpi4py rpm shellcheck strace ucx-utils valgrind"
)

as_root() { if ((EUID == 0)); then "$@"; else sudo "$@"; fi; }

# Debian starts and enables every service that it installs, unless these two files forbid it. A policy of the machine's own stays.
install_debian() (
	echo "Installing these Debian packages: $*"
	policy=/usr/sbin/policy-rc.d ours=(/run/systemd/system-preset/00-jobwire-lab.preset)
	trap 'as_root rm -f "${ours[@]}"' EXIT
	echo 'disable *' | as_root sh -c "mkdir -p ${ours[0]%/*} && cat >${ours[0]}"
	if [[ ! -e $policy ]]; then
		ours+=("$policy")
		printf '#!/bin/sh\nexit 101\n' | as_root sh -c "cat >$policy && chmod 755 $policy"
	fi
	as_root apt-get -qq update
	as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends "$@" >/dev/null
)

install_conda() {
	local part micromamba wanted
	for part; do
		case $part in
		pytorch-*) wanted=("${part/-/=}=cpu_generic*" numpy) ;; # the build without CUDA and MKL
		nccl-*) wanted=(--no-deps "${part/-/=}" libstdcxx libgcc) ;;
		*) wanted=("${part/-/=}") ;;
		esac
		echo "Installing $part from conda-forge into $lab/$part"
		micromamba=$(command -v micromamba) || {
			echo "$0: $part needs micromamba on PATH" >&2
			exit 1
		}
		as_root "$micromamba" create -q -y -p "$lab/$part" --override-channels -c conda-forge "${wanted[@]}" >/dev/null
	done
}

debian=() conda=() kernel='' rccl=''
for part; do
	case $part in
	openmpi-* | mpich-* | mvapich-* | impi_rt-*) [[ -x $lab/$part/bin/mpiexec ]] || conda+=("$part") ;;
	apptainer-*) [[ -x $lab/$part/bin/apptainer ]] || conda+=("$part") ;;
	pytorch-*) [[ -x $lab/$part/bin/torchrun ]] || conda+=("$part") ;;
	nccl-*) [[ -e $lab/$part/lib/libnccl.so.2 ]] || conda+=("$part") ;;
	rccl) [[ -e $lab/rccl/.complete ]] || rccl=$lab/rccl ;;
	rdma | production) [[ -e $lab/kernel/.complete ]] || kernel=$lab/kernel ;;
	slurm | tests | lammps) ;;
	*)
		echo "$0: there is no part named $part" >&2
		exit 2
		;;
	esac
	for package in ${packages[$part]:-}; do
		[[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || debian+=("$package")
	done
done

[[ -z ${debian[*]}${conda[*]}$kernel$rccl ]] || as_root true # sudo asks once, before the two installers run side by side
install_conda "${conda[@]}" &
((${#debian[@]} == 0)) || install_debian "${debian[@]}"
[[ -z $kernel$rccl ]] || ((${#debian[@]})) || as_root apt-get -qq update # suite.sh asks apt for its mirror
if [[ -n $kernel ]]; then
	echo "Unpacking a kernel for the guests into $kernel"
	as_root "$here/guest-kernel.sh" "$kernel"
fi
if [[ -n $rccl ]]; then
	echo "Unpacking RCCL into $rccl"
	as_root "$here/gpu/rccl.sh" "$rccl"
fi
wait $!
