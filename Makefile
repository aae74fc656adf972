GO_BUILD = CGO_ENABLED=0 go build -trimpath

.PHONY: build mpi-programs

build:
	$(GO_BUILD) -o build/bin/ ./cmd/...

MPI ?= 4.1
MPI_PREFIX ?= /usr

mpi-programs: $(patsubst contrib/lab/mpi/%.c,build/openmpi-$(MPI)/%,$(wildcard contrib/lab/mpi/*.c))

# OMPI_CC, because conda-forge's mpicc names a compiler of its own.
build/openmpi-$(MPI)/%: contrib/lab/mpi/%.c
	@mkdir -p $(@D)
	OMPI_CC=gcc $(MPI_PREFIX)/bin/mpicc -O2 -Wall -Wextra -o $@ $< -ldl
