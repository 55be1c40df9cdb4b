#!/usr/bin/env bash
# Usage: tests/gpu/rehearse.sh [ARGUMENTS OF check.sh]
#
# Packs, unpacks and runs check.sh as on a GPU's machine: outside the checkout and with no Go, but on the stand-in.
set -euo pipefail
cd "$(dirname "$0")/../.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
standin=$(go run ./tests/standin/env)
eval "$standin"
tests/gpu/pack.sh "$scratch/pack.tar.gz"

cd "$scratch"
tar xzf pack.tar.gz
mkdir bin
ln -s /usr/bin/* bin
rm -f bin/go
LIMIT=${LIMIT:-2400} PATH=$scratch/bin kgen-gpu/check.sh "$@"
