#!/bin/bash
# Starts a cluster with jobwire's hooks, runs an MPI job or `jobwire check`, prints the report and takes everything down.
# `make demo` and `make demo-rdma` build what it needs.
#
#   demo.sh [rdma]
set -euo pipefail
here=$(dirname "$(realpath "$0")")
build=$(realpath "$here/../../build") labs=${JOBWIRE_LAB:-/opt/jobwire-lab}
((EUID == 0)) || exec sudo env JOBWIRE_LAB="$labs" "$0" "$@"

dir=$(mktemp -d /tmp/jobwire-lab-XXXXXX)
chmod 755 "$dir"
trap '"$here/lab.sh" down "$dir"; rm -rf "$dir" 2>/dev/null || { sleep 1 && rm -rf "$dir"; }' EXIT

start() {
	SETUP="cp ${build@Q}/bin/* /usr/bin/; cp ${build@Q}/openmpi-4.1/* /usr/local/bin/" \
		SLURM_EXTRA=$(<"$here/../slurm/slurm.conf") OWNER=$$ "$here/lab.sh" up "$dir"
	"$here/lab.sh" exec "$dir" head jobwire init >/dev/null
}

alice() { "$here/lab.sh" exec "$dir" alice@head "$@"; }

is_final() { alice jobwire show --json "$1" 2>/dev/null | grep -E '"final": ?true' >/dev/null; }

# job NAME FLAGS SCRIPT: submits it as an ordinary user, prints the report and saves the record as build/NAME.json.
job() {
	local id
	printf '\n$ sbatch %s --wrap %s\n' "$2" "${3@Q}"
	# shellcheck disable=SC2086 # several flags
	id=$(alice sbatch --parsable $2 --wrap "$3")
	SECONDS=0
	until is_final "$id"; do
		((SECONDS < 300)) || {
			echo "$0: job $id got no record; its output was:" >&2
			cat "$dir/home/slurm-$id.out" >&2
			exit 1
		}
		sleep 0.5
	done
	printf '$ jobwire %s\n\n' "$id"
	alice jobwire "$id"
	alice jobwire show --json "$id" | install -m 644 -o "${SUDO_UID:-0}" /dev/stdin "$build/$1.json"
	printf '\nThe JSON record is in %s\n' "$build/$1.json"
}

if [[ ${1:-} == rdma ]]; then
	echo "Booting Slurm on two guests joined by Soft-RoCE; under emulation this takes half a minute."
	KERNEL=$labs/kernel NODES=2 start
	printf '\nOpen MPI is as Debian installs it. In emulated guests RDMA is software too, so it may well be the slower.\n'
	printf '\n$ jobwire check\n'
	alice jobwire check --timeout 5m
else
	echo "Starting Slurm on three nodes, which are namespaces of this machine and have only Ethernet."
	start
	job demo '-N3 -n6 --ntasks-per-node 2' 'mpirun --map-by node --mca osc pt2pt xfer put 64 single 3'
fi
