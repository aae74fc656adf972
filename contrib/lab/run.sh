#!/bin/bash
# Runs the lab tests several at a time, the longest first. `go test` alone runs most of them one after the other, and they
# spend half their time waiting for Slurm.
#
#   run.sh [PATTERN [FLAG...]]    PATTERN is TESTS[/SUBTESTS], as for `go test -run`; the flags are `go test`'s too
#
# JOBWIRE_LAB_JOBS says how many without guests run at a time: as many as there are processors, unless it is set.
set -euo pipefail
cd "$(dirname "$0")"
pattern=${1:-.}
subtests=${pattern#"${pattern%%/*}"}
flags=("${@:2}")

# The guests of one of these can fill the machine, and so they run one after the other, beside the rest.
emulated=(TestProduction TestRDMA TestGPULibrariesOverRDMA TestSlowSoftRoCE TestDoctorOverRDMA)

# These start first, in this order, so that none is left running alone at the end.
longest=(TestCaptureIsInvisible TestSiteIntegration TestManual TestGPULibrariesOverSockets TestWatcher TestLibraries TestStore
	TestCheck TestSlowNetwork TestAccounting TestInstallFromPackage TestCaptureRun TestNodeFaults TestPipeline)

# These compare times, so they run last and one at a time.
alone=(TestCheckFigures TestTimeInMPI)

# run TEST SUBTESTS FLAG...: prints a line and, if the test fails or there are flags, its output in one piece.
run() {
	local output result=ok
	output=$("$binary" -test.timeout 40m -test.run "^$1\$$2" "${@:3}" 2>&1)$'\n' || result=FAIL
	[[ $result == FAIL || $# -gt 2 ]] || output=
	printf '%s%-4s %4d s  %s\n' "$output" "$result" "$SECONDS" "$1"
	[[ $result == ok ]]
}
export -f run

if [[ -z ${JOBWIRE_LAB_ALL:-} ]]; then
	echo "One half of the large tables runs. JOBWIRE_LAB_HALF=${JOBWIRE_LAB_HALF:-0} repeats this choice."
fi
export binary=$PWD/../../build/lab.test
go test -tags lab -vet=off -c -o "$binary" .
tests=$("$binary" -test.list "${pattern%%/*}" | grep ^Test) || {
	echo "$0: no test matches $pattern" >&2
	exit 1
}
# start N: runs the tests that standard input names, N at a time.
start() { xargs -r -P "$1" -I '<test>' bash -c 'run "$@"' run '<test>' "$subtests" "${flags[@]/#-/-test.}"; }

# chosen TEST...: prints those that are to run.
chosen() { printf '%s\n' "$@" | grep -xF "$tests" || true; }

status=0
chosen "${emulated[@]}" | start 1 &
guests=$!
{
	chosen "${longest[@]}"
	grep -vxF "$(printf '%s\n' "${emulated[@]}" "${longest[@]}" "${alone[@]}")" <<<"$tests" || true
} | start "${JOBWIRE_LAB_JOBS:-$(nproc)}" || status=1
wait $guests || status=1
chosen "${alone[@]}" | start 1 || status=1
((status == 0))
