VERSION   ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64
DIST      ?= dist
PYTHON    ?= python3
PYG_PYTHON ?= $(PYTHON)
DGL_PYTHON ?= $(PYTHON)
QEMU      ?= qemu-aarch64-static
AVX512    = $(CURDIR)/.cache/avx512 $(ARGS)
# Tests of large operands would take minutes in qemu, and Bochs is ten times slower again.
LARGE_TRIALS     = /large|//large
NOT_IN_QEMU      = CannotFit|WouldNotFit|TwoBillion|Millions|$(LARGE_TRIALS)
RUNTIME_IN_BOCHS = MatchTheirRef|ByHand|StoredRows|TestDecoding|PaddedKeys|KernelOfTheMask|ULPInF32
# One for each clone: findings are cached with their paths, and one stale path stops the filter of generated files.
LINT_CACHE ?= $(CURDIR)/.cache/lint

.PHONY: help generate test test-portable test-race test-exhaustive test-avx512 test-neon test-gpu-pack lint bench mca compare peers dist

help: ## list the targets
	@sed -n 's/^\([a-z0-9-]*\):.*## \(.*\)/\1|\2/p' Makefile | awk -F'|' '{printf "%-14s %s\n", $$1, $$2}'

generate: ## rebuild generated/ from specs/
	go generate ./...

test: ## run the tests
	go test ./...

# Fewer random trials do here, since make test has run each of them on the portable kernels too.
test-portable: ## run the runtime's tests with assembly off
	go test -tags noasm ./runtime/internal/...
	go test -tags noasm ./runtime -effort 0.15

test-race: ## run the runtime's tests under the race detector
	go test -race -short ./runtime ./runtime/internal/sparse

test-exhaustive: ## build for six platforms, and compile every CUDA variant for three chips
	KGEN_EXHAUSTIVE=1 go test -run 'OtherPlatforms|EveryVariantCompiles' ./tests ./runtime/cuda/internal/launch

test-avx512: export KGEN_AVX512_EMULATOR = $(AVX512)
test-avx512: ## check every AVX-512 variant and the runtime on them: on this CPU, or else (or with ARGS=-bochs) in Bochs
	go build -o .cache/avx512 ./tests/avx512
	$(AVX512)
ifneq ($(filter -bochs,$(ARGS))$(shell grep -qsw avx512vl /proc/cpuinfo || echo emulated),) # else make test has run these
	CGO_ENABLED=0 GOEXPERIMENT=nogreenteagc go test -count=1 -exec "$(AVX512)" -tags emulated -run '$(RUNTIME_IN_BOCHS)' -skip '$(LARGE_TRIALS)' ./runtime -effort 0.05
	go test -count=1 -run AVX512Tail ./cmd/kgen/internal/generate
endif

test-neon: export QEMU_CPU = cortex-a72
test-neon: export KGEN_ARM64_EMULATOR = $(QEMU)
test-neon: ## check every NEON variant, the runtime and users' formulas as arm64, on an ARMv8.0 core of qemu
	GOARCH=arm64 go test -exec $(QEMU) -tags emulated ./generated
	GOARCH=arm64 go test -exec $(QEMU) -tags emulated -short -skip '$(NOT_IN_QEMU)' ./runtime ./runtime/internal/...
	go test -run 'SpilledKernels|NEONEncoding|UsersModule' ./cmd/kgen/internal/generate
	go test ./cmd/kgen/internal/simd/eval

# make test has run the rest of tests/device on the stand-in.
test-gpu-pack: ## run every CUDA variant from the GPU pack on the stand-in, with no Go on the path
	TESTS='runtime/cuda|EveryVariant' tests/gpu/rehearse.sh suite

lint: ## run go vet, golangci-lint, ruff and mypy
	go vet ./...
	GOLANGCI_LINT_CACHE=$(LINT_CACHE) golangci-lint run ./...
	ruff check tests
	mypy --strict --ignore-missing-imports tests/gpu tests/peers

bench: ## time the public ops, in a form for benchstat
	go test -run '^$$' -bench . ./tests/bench

mca: ## rate the tile kernels' loops by llvm-mca's models of other cores; needs LLVM's tools
	go run ./tests/mca $(ARGS)

compare: ## time the generated kernels against hand-written ones
	go run ./cmd/kgen compare

peers: ## time kgen against PyTorch, pyg-lib, PyG and DGL; needs GRAPHS=folder (docs/performance.md)
	$(PYTHON) tests/peers/measure.py --graphs $(GRAPHS) --pyg-python $(PYG_PYTHON) --dgl-python $(DGL_PYTHON) $(ARGS)

dist: ## build a release archive for each platform
	@set -e; for platform in $(PLATFORMS); do \
		name=kgen-$(VERSION)-$${platform%/*}-$${platform#*/}; \
		mkdir -p $(DIST)/$$name/examples/data; \
		CGO_ENABLED=0 GOOS=$${platform%/*} GOARCH=$${platform#*/} \
			go build -trimpath -ldflags '-s -w -X main.version=$(VERSION)' -o $(DIST)/$$name/ ./cmd/kgen; \
		cp -R README.md LICENSE docs $(DIST)/$$name/; \
		cp examples/data/graph.mtx examples/data/features.npy $(DIST)/$$name/examples/data/; \
		tar -C $(DIST) -czf $(DIST)/$$name.tar.gz $$name; \
		rm -r $(DIST)/$$name; \
		echo $(DIST)/$$name.tar.gz; \
	done
