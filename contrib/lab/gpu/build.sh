#!/bin/bash
# Builds the stand-in for a GPU's runtime, and the program ring on it, into a folder from which they can then run.
#
#   build.sh rccl|nccl PREFIX DIR
#
# PREFIX is where install.sh put the library.
set -euo pipefail
here=$(dirname "$(realpath "$0")") library=$1 prefix=$2
mkdir -p "$3"
cd "$3"

if [[ $library == rccl ]]; then
	gcc -O2 -shared -fPIC -D__HIP_PLATFORM_AMD__ -idirafter "$prefix/usr/include" -o libamdhip64.so.5 "$here/hip.c" "$here/kernel.c" \
		-Wl,-soname,libamdhip64.so.5,--version-script="$here/hip.map"
	ln -sf libamdhip64.so.5 librocm_smi64.so.1
	ln -sf libamdhip64.so.5 libhsa-runtime64.so
	# RCCL comes from a later Debian, and needs that one's C library and loader.
	libs=$prefix/usr/lib/x86_64-linux-gnu
	link=("$libs/librccl.so.1" ./libamdhip64.so.5 "-Wl,--dynamic-linker=$libs/ld-linux-x86-64.so.2,--allow-shlib-undefined")
else
	gcc -O2 -shared -fPIC -o libnvidia-ml.so.1 "$here/cuda.c" -Wl,-soname,libnvidia-ml.so.1
	libs=$prefix/lib
	link=("$libs/libnccl.so.2" ./libnvidia-ml.so.1 "-Wl,--allow-shlib-undefined")
fi
link=("-Wl,--no-as-needed,--disable-new-dtags,-rpath,$PWD:$libs" "${link[@]}")
gcc -O2 -o ring "$here/ring.c" "${link[@]}"
/usr/bin/mpicc -O2 -DWITH_MPI -o mpi-ring "$here/ring.c" "${link[@]}"
