# docs/internals/development.md describes the targets.

PREFIX ?= /usr/local
VERSION ?= $(shell sed -n 's/^var Version = "\(.*\)"/\1/p' internal/version/version.go)

# One set of flags for every target, so that they share Go's build cache.
export CGO_ENABLED = 0
export GOFLAGS += -trimpath -buildvcs=false
GO_BUILD = go build -ldflags '-s -w -X jobwire/internal/version.Version=$(VERSION)'

# The tools are pinned here, which keeps their dependencies out of go.mod.
GOLANGCI_LINT_VERSION = 2.12.2
NFPM_VERSION = 2.48.0
GOLANGCI_LINT ?= build/tools/golangci-lint-$(GOLANGCI_LINT_VERSION)/golangci-lint
NFPM ?= build/tools/nfpm-$(NFPM_VERSION)/nfpm

.PHONY: build test test-lab test-slurm-24.11 test-slurm-26.05 soak bench lint demo demo-rdma mpi-programs install package clean
.PRECIOUS: build/tools/nfpm-%/nfpm
.DELETE_ON_ERROR:
.NOTPARALLEL:

# As a file too, so that `sudo make install` after `make` needs no Go on root's PATH.
build build/bin/jobwire: go.mod $(shell find cmd prolog epilog annotate internal -type f 2>/dev/null)
	$(GO_BUILD) -o build/bin/ ./cmd/...

clean:
	rm -rf build dist

# Tests

# go vet is part of lint.
test:
	go test -vet=off ./...

RUN ?= .

# The commit chooses which half of the large tables runs, so that no cell is left out for long.
test-lab test-slurm-%: export JOBWIRE_LAB_HALF ?= $(shell echo $$((0x0$$(git rev-parse --short=8 HEAD 2>/dev/null) % 2)))

test-lab: build
	contrib/lab/run.sh '$(RUN)' $(TESTFLAGS)

test-slurm-24.11 test-slurm-26.05: $(NFPM)
	go mod download
	contrib/lab/newer-slurm.sh $(@:test-slurm-%=%) make test-lab RUN='$(RUN)' TESTFLAGS='$(TESTFLAGS)'

soak:
	go test -tags lab,soak -count 1 -timeout 2h -run Soak -v ./contrib/lab

bench:
	go test -tags bench -timeout 2h -run '^$$' -bench '$(RUN)' -benchtime 1x ./contrib/bench

# The linter's cache holds absolute paths and looks there for nolint comments, so checkouts cannot share one.
lint: $(GOLANGCI_LINT)
	GOLANGCI_LINT_CACHE=$(abspath build/lint-cache) $(GOLANGCI_LINT) run
	git grep -lE '^#!/(usr/)?bin/(env )?(ba)?sh' -- .ci contrib ':!*.go' | xargs shellcheck

build/tools/golangci-lint-%/golangci-lint:
	GOBIN=$(abspath $(@D)) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$*

build/tools/nfpm-%/nfpm:
	GOBIN=$(abspath $(@D)) go install github.com/goreleaser/nfpm/v2/cmd/nfpm@v$*

# The lab

demo demo-rdma: build
	@contrib/lab/install.sh slurm $(if $(findstring rdma,$@),rdma)
	@$(MAKE) -s mpi-programs
	@contrib/lab/demo.sh $(if $(findstring rdma,$@),rdma)

MPI ?= 4.1
MPI_PREFIX ?= /usr

mpi-programs: $(patsubst contrib/lab/mpi/%.c,build/openmpi-$(MPI)/%,$(wildcard contrib/lab/mpi/*.c))

# OMPI_CC, because conda-forge's mpicc names a compiler of its own.
build/openmpi-$(MPI)/%: contrib/lab/mpi/%.c
	@mkdir -p $(@D)
	OMPI_CC=gcc $(MPI_PREFIX)/bin/mpicc -O2 -Wall -Wextra -o $@ $< -ldl

# Installing and packaging

install: build/bin/jobwire
	contrib/packaging/install.sh build/bin '$(PREFIX)' '$(DESTDIR)'

ARCHES ?= amd64 arm64
DIST ?= dist

package: $(addprefix package-,$(ARCHES))

package-%: build $(NFPM)
	rm -rf build/package
	mkdir -p $(DIST)
	GOOS=linux GOARCH=$* $(GO_BUILD) -o build/linux-$*/ ./cmd/...
	contrib/packaging/install.sh build/linux-$* /usr build/package
	for format in deb rpm; do \
		ARCH=$* VERSION=$(VERSION) $(NFPM) package -f contrib/packaging/nfpm.yaml -p $$format -t $(DIST)/ || exit; \
	done
