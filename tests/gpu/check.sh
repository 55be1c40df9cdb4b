#!/usr/bin/env bash
# Usage: check.sh [suite] [memcheck] [racecheck] [initcheck] [synccheck] [benchmark] [-- BENCHMARK FLAGS]
#
# Checks kgen on this machine's GPU, from the folder that pack.sh made. With no stage
# named it runs them all. Logs go to the folder RESULTS (default: ./results).
set -uo pipefail

here=$(cd "$(dirname "$0")" && pwd)
every_stage=(suite memcheck racecheck initcheck synccheck benchmark)
stages=()
while (($#)) && [[ $1 != -- ]]; do
	if [[ " ${every_stage[*]} " != *" $1 "* ]]; then sed -n '2,5s/^# \?//p' "$0" >&2 && exit 2; fi
	stages+=("$1") && shift
done
((${#stages[@]})) || stages=("${every_stage[@]}")
benchmark_flags=("${@:2}")

mapfile -t suites < <(find "$here" -name suite.test | sort)
if ((${#suites[@]} == 0)); then
	echo "$here has no tests: run this script from the archive that pack.sh makes" >&2
	exit 1
fi
results=$(realpath -m "${RESULTS:-results}")
mkdir -p "$results" || exit 1
export KGEN_TEST_GPU=1 PATH=$PATH:${CUDA_HOME:-/usr/local/cuda}/bin
unset CI # under which a test fails for want of the toolkit's headers
if compgen -G "$here/cuda/lib/*" >/dev/null; then export CUDA_HOME=$here/cuda; fi

# Runs each suite in its own folder, behind the command given.
run_suites() {
	local suite status=0
	for suite in "${suites[@]}"; do
		(cd "$(dirname "$suite")" && "$@" "$suite" -test.v -test.timeout=0) || status=1
	done
	return $status
}

run_stage() {
	case $1 in
	suite) run_suites ;;
	benchmark) "${PYTHON:-python3}" "$here/benchmark.py" --kgen "$here/kgen" --json "$results/benchmark.json" "${benchmark_flags[@]}" ;;
	# Some tests make the driver return errors on purpose.
	*) run_suites compute-sanitizer --tool "$1" --report-api-errors no --error-exitcode 1 ;;
	esac
}

{
	echo "kgen $(cat "$here/revision"), driver ${KGEN_CUDA_DRIVER:-of the system}"
	nvidia-smi --query-gpu=name,driver_version --format=csv,noheader
} 2>&1 | tee "$results/summary.txt"
status=0
for stage in "${stages[@]}"; do
	SECONDS=0 verdict=passed log=$results/$stage.log
	run_stage "$stage" >"$log" 2>&1 || verdict=FAILED status=1
	if [[ $stage == benchmark ]]; then cat "$log"; elif [[ $verdict == FAILED ]]; then tail -n 20 "$log"; fi
	echo "$stage: $verdict in $SECONDS s" | tee -a "$results/summary.txt"
done
exit $status
