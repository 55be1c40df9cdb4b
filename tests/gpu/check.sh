#!/usr/bin/env bash
# Usage: check.sh [suite] [memcheck] [racecheck] [initcheck] [synccheck] [benchmark] [-- BENCHMARK FLAGS]
#
# Checks kgen on this machine's GPU, from the folder that pack.sh made. With no stage named it runs them all.
#   RESULTS  the folder of summary.txt and the logs, which grow as tests end (./results)
#   LIMIT    the seconds after which a stage is cut off (450)
#   TESTS    a regular expression for the names or the folders of the tests to run (all)
#   JOBS     how many run at once (one for each core)
set -uo pipefail

here=$(cd "$(dirname "$0")" && pwd)
every_stage=(suite memcheck racecheck initcheck synccheck benchmark)
stages=()
while (($#)) && [[ $1 != -- ]]; do
	if [[ " ${every_stage[*]} " != *" $1 "* ]]; then sed -n '2,8s/^# \?//p' "$0" >&2 && exit 2; fi
	stages+=("$1") && shift
done
((${#stages[@]})) || stages=("${every_stage[@]}")
benchmark_flags=("${@:2}")

mapfile -t suites < <(find "$here" -name suite.test | sort -r) # tests/device takes longest
if ((${#suites[@]} == 0)); then
	echo "$here has no tests: run this script from the archive that pack.sh makes" >&2
	exit 1
fi
results=$(realpath -m "${RESULTS:-results}") limit=${LIMIT:-450} python=${PYTHON:-python3}
mkdir -p "$results" || exit 1
export KGEN_TEST_GPU=1 KGEN_CACHE=${KGEN_CACHE:-$here/cache} PATH=$PATH:${CUDA_HOME:-/usr/local/cuda}/bin
unset CI # under which a test fails for want of the toolkit's headers
if compgen -G "$here/cuda/lib/*" >/dev/null; then export CUDA_HOME=$here/cuda; fi
# A CUDA build of PyTorch brings an NVRTC.
VIRTUAL_ENV=${VIRTUAL_ENV:-$("$python" -c 'import sys; print(sys.prefix)' 2>/dev/null)}
export VIRTUAL_ENV

report() { echo "$*" | tee -a "$results/summary.txt"; }

# Runs a command until the stage's deadline at most. It gives 124 if that cut it off.
in_time() {
	local left=$((deadline - $(date +%s)))
	((left > 0)) || return 124
	timeout --kill-after=10 "$left" "$@"
}

# A test has a process to itself, since a kernel's fault spoils the GPU for the rest of its process.
run_test() {
	local suite=$1 name=$2 command=("$1" -test.v -test.timeout=0 "-test.run=^${2%.*}\$")
	local log=$results/$stage/$name.log
	if [[ $name == *.* ]]; then export KGEN_TEST_SHARE=${name#*.}/$shares; fi
	if [[ $stage != suite ]]; then
		# Some tests make the driver return errors on purpose, and some call it late or never.
		command=(compute-sanitizer --tool "$stage" --error-exitcode 1 --max-connections 256
			--report-api-errors no --require-cuda-init no --launch-timeout 0 "${command[@]}" -test.short)
	fi
	SECONDS=0
	(cd "$(dirname "$suite")" && in_time "${command[@]}") >"$log" 2>&1
	case $?,$(grep -cx PASS "$log") in # the sanitizer gives 0 for a process that died before it called CUDA
	0,1) if grep -q '^--- SKIP' "$log"; then rm "$log"; else report "  passed  $name, $SECONDS s"; fi ;;
	124,*) report "  CUT OFF $name, $SECONDS s" && return 1 ;;
	*) report "  FAILED  $name, $SECONDS s" && grep -v -e '^=== ' -e '--- PASS' "$log" | head -n 6 | cut -c1-200; return 1 ;;
	esac
}

# Compiling every variant takes minutes, so that test runs in shares, each with its number after a dot.
shares=8
in_shares() {
	if [[ $1 == TestEveryVariant ]]; then seq -f "$1.%g" "$shares"; else echo "$1"; fi
}

run_tests() {
	local suite folder test name
	mkdir -p "$results/$stage"
	export -f report in_time run_test
	export results stage deadline shares
	for suite in "${suites[@]}"; do
		folder=$(dirname "${suite#"$here"/}")
		for test in $("$suite" -test.list=^Test); do
			[[ $test =~ ${TESTS:-.} || $folder =~ ${TESTS:-.} ]] || continue
			for name in $(in_shares "$test"); do printf '%s\0' "$suite" "$name"; done
		done
	done | xargs -0 -n 2 -P "${JOBS:-$(nproc)}" bash -c '(($#)) && run_test "$@"' check.sh
}

run_benchmark() {
	in_time "$python" -u "$here/benchmark.py" --programs "$here" --json "$results/benchmark.json" "${benchmark_flags[@]}" 2>&1 | tee "$results/benchmark.log"
}

report "kgen $(cat "$here/revision"), driver ${KGEN_CUDA_DRIVER:-of the system}: $(nvidia-smi --query-gpu=name,driver_version --format=csv,noheader 2>/dev/null)"
status=0
for stage in "${stages[@]}"; do
	SECONDS=0 deadline=$(($(date +%s) + limit)) verdict=passed
	report "$stage"
	if [[ $stage == benchmark ]]; then run_benchmark; else run_tests; fi || verdict=FAILED status=1
	report "$stage: $verdict in $SECONDS s"
done
exit $status
