#!/bin/bash
# Unpacks Debian 13's RCCL, with the C library that it needs and HIP's headers. Nothing is installed.
#
#   rccl.sh DIR
set -euo pipefail
dir=$(realpath -m "${1:?usage: DIR}")
# shellcheck source=contrib/lab/suite.sh
. "$(dirname "$(realpath "$0")")/../suite.sh"
enter_suite trixie
apt-get -c apt.conf -qq download librccl1 libamdhip64-dev libc6 libstdc++6 libgcc-s1
mkdir -p "$dir"
for deb in *.deb; do dpkg-deb -x "$deb" "$dir"; done
touch "$dir/.complete"
