#!/bin/bash
# Runs the lab tests several at a time, the longest first. `go test` alone runs most of them one after the other, and they
# spend half their time waiting for Slurm.
#
#   run.sh [PATTERN [FLAG...]]    PATTERN is TESTS[/SUBTESTS], as for `go test -run`; the flags are `go test`'s too
#
# JOBWIRE_LAB_JOBS says how many at a time: one more than there are processors, unless it is set.
set -euo pipefail
cd "$(dirname "$0")"
pattern=${1:-.}
subtests=${pattern#"${pattern%%/*}"}
flags=("${@:2}")

# These start first, in this order, so that none is left running alone at the end.
longest=(TestProduction TestRDMA TestCaptureIsInvisible TestManual TestSiteIntegration TestWatcher TestLibraries TestStore
	TestCheck TestGPULibrariesOverSockets TestSlowNetwork TestDoctorPredictsRuns TestAccounting TestCaptureRun TestPrintedFixes
	TestPipeline TestNodeFaults TestInstallFromPackage TestCaptureMatrix)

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

status=0
{
	printf '%s\n' "${longest[@]}" | grep -xF "$tests" || true
	grep -vxF "$(printf '%s\n' "${longest[@]}" "${alone[@]}")" <<<"$tests" || true
} | start "${JOBWIRE_LAB_JOBS:-$(($(nproc) + 1))}" || status=1
{ printf '%s\n' "${alone[@]}" | grep -xF "$tests" || true; } | start 1 || status=1
((status == 0))
