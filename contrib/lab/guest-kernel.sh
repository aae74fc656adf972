#!/bin/bash
# Unpacks a Debian kernel for the lab's RDMA guests. Nothing is installed.
#
#   guest-kernel.sh DIR [SUITE]
#
# SUITE defaults to trixie-backports, whose Soft-RoCE counts bytes. The kernels of bookworm and trixie count only packets.
# The mirror is the one that apt uses.
set -euo pipefail
(($# >= 1)) || {
	echo "usage: $0 DIR [SUITE]" >&2
	exit 2
}
dir=$(realpath -m "$1") suite=${2:-trixie-backports}
[[ ! -e $dir/.complete ]] || exit 0

# shellcheck source=contrib/lab/suite.sh
. "$(dirname "$(realpath "$0")")/suite.sh"
enter_suite "$suite"
mkdir -p "$dir"

# Newer kernels are split into image, binary, modules and base packages.
apt-cache -c apt.conf depends --recurse -i linux-image-amd64 | grep -E '^linux-(image|binary|modules|base)-[0-9].*-amd64$' |
	grep -v unsigned | xargs apt-get -c apt.conf -qq download
for deb in *.deb; do dpkg-deb -x "$deb" "$dir"; done

# Newer packages keep everything under /usr, and none ships a module index.
[[ -e $dir/lib ]] || ln -s usr/lib "$dir/lib"
depmod -b "$dir" "$(ls "$dir/lib/modules")"
touch "$dir/.complete"
