#!/usr/bin/env bash
# Usage: tests/gpu/pack.sh [--with-nvrtc | --without-nvrtc] [ARCHIVE]
#
# Packs what a Linux machine with a GPU, no Go and no network needs to check kgen: the tests, kgen and the
# benchmark. --with-nvrtc adds NVRTC from CUDA_HOME, some 43 MiB. The default archive is dist/kgen-gpu.tar.gz.
set -euo pipefail
shopt -s nullglob

with_nvrtc=false
case ${1:-} in
--with-nvrtc) with_nvrtc=true && shift ;;
--without-nvrtc) shift ;;
-*) sed -n '2,5s/^# \?//p' "$0" >&2 && exit 2 ;;
esac
root=$(cd "$(dirname "$0")/../.." && pwd)
archive=$(realpath -m "${1:-$root/dist/kgen-gpu.tar.gz}")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch" "$archive.partial"' EXIT
pack=$scratch/kgen-gpu
mkdir -p "$pack/cuda/lib"

if $with_nvrtc; then
	toolkit=${CUDA_HOME:-/usr/local/cuda}
	# The names that the loader asks for: libnvrtc.so.13 and libnvrtc-builtins.so.13.0.
	libraries=("$toolkit"/lib{64,}/{libnvrtc.so.??,libnvrtc-builtins.so.??.?})
	if ((${#libraries[@]} < 2)); then
		echo "$toolkit has no NVRTC: set CUDA_HOME, or leave out --with-nvrtc if the GPU's machine has its own" >&2
		exit 1
	fi
	for library in "${libraries[@]}"; do cp -L "$library" "$pack/cuda/lib"; done
fi

cd "$root"
export CGO_ENABLED=0 GOOS=linux
go build -ldflags=-s -o "$pack" ./cmd/kgen ./tests/bench/graph
# These need no Go, and no file outside their testdata.
for package in $(go list -f '{{if or .TestGoFiles .XTestGoFiles}}{{.ImportPath}}{{end}}' ./runtime/cuda/... ./tests/device); do
	folder=${package#"$(go list -m)"/}
	go test -c -ldflags=-s -o "$pack/$folder/suite.test" "$package"
	if [[ -d $folder/testdata ]]; then cp -r "$folder/testdata" "$pack/$folder"; fi
done
cp tests/gpu/{check.sh,benchmark.py,cases.py} "$pack"
git describe --always --dirty >"$pack/revision" 2>/dev/null || echo unknown >"$pack/revision"

mkdir -p "$(dirname "$archive")"
tar -C "$scratch" -czf "$archive.partial" kgen-gpu
mv "$archive.partial" "$archive"
echo "Copy $archive ($(du -h "$archive" | cut -f1)) to the GPU's machine, and there run:"
echo "  tar xzf $(basename "$archive") && kgen-gpu/check.sh suite"
