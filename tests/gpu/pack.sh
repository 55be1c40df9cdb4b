#!/usr/bin/env bash
# Usage: tests/gpu/pack.sh [--without-nvrtc] [ARCHIVE]
#
# Packs what a Linux machine with a GPU, no Go and no network needs to check kgen: the
# tests, kgen, the benchmark, and NVRTC from CUDA_HOME. The default is dist/kgen-gpu.tar.gz.
set -euo pipefail
shopt -s nullglob

with_nvrtc=true
case ${1:-} in
--without-nvrtc) with_nvrtc=false && shift ;;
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
		echo "$toolkit has no NVRTC: set CUDA_HOME, or pass --without-nvrtc if the GPU's machine has its own" >&2
		exit 1
	fi
	for library in "${libraries[@]}"; do cp -L "$library" "$pack/cuda/lib"; done
fi

cd "$root"
export CGO_ENABLED=0 GOOS=linux
go build -trimpath -ldflags=-s -o "$pack/kgen" ./cmd/kgen
# A test needs a GPU if it imports the stand-in.
packages=$(go list -f '{{.TestImports}} {{.XTestImports}}|{{.ImportPath}}' ./... | awk -F'|' '$1 ~ /tests\/standin/ { print $2 }')
for package in $packages; do
	folder=${package#"$(go list -m)"/}
	go test -c -trimpath -ldflags=-s -o "$pack/$folder/suite.test" "$package"
	if [[ -d $folder/testdata ]]; then cp -r "$folder/testdata" "$pack/$folder"; fi
done
cp tests/gpu/{check.sh,benchmark.py} "$pack"
git describe --always --dirty >"$pack/revision" 2>/dev/null || echo unknown >"$pack/revision"

mkdir -p "$(dirname "$archive")"
tar -C "$scratch" -czf "$archive.partial" kgen-gpu
mv "$archive.partial" "$archive"
echo "Copy $archive ($(du -h "$archive" | cut -f1)) to the GPU's machine, and there run:"
echo "  tar xzf $(basename "$archive") && kgen-gpu/check.sh"
