/* work SECONDS STEPS BYTES FACTOR [FILE]
 *
 * Computes for STEPS, exchanges BYTES around a ring, and repeats for SECONDS. Rank 0 computes FACTOR times as long. With FILE, a
 * step is to write 64 KiB to it instead. Each rank times its own MPI calls, and prints their share of its wall time, and of the
 * time in which it did not wait for a processor. */
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static double seconds(clockid_t clock)
{
	struct timespec t;

	clock_gettime(clock, &t);
	return t.tv_sec + t.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
	static char block[1 << 16];
	volatile double x = 1;
	int rank, size, go = 1;

	if (argc < 5) {
		fputs("usage: work SECONDS STEPS BYTES FACTOR [FILE]\n", stderr);
		return 2;
	}
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	int bytes = atoi(argv[3]), file = argc > 5 ? open(argv[5], O_WRONLY | O_CREAT, 0600) : -1;
	long steps = atol(argv[2]) * (rank ? 1 : atoi(argv[4]));
	char *out = calloc(bytes, 1), *in = calloc(bytes, 1);
	double start = seconds(CLOCK_MONOTONIC), cpu_start = seconds(CLOCK_THREAD_CPUTIME_ID), in_mpi = 0, cpu_in_mpi = 0;

	printf("work rank=%d started\n", rank);
	fflush(stdout);
	while (go) {
		for (long i = 0; i < steps; i++)
			if (file < 0)
				x = 1 + 1 / (x + 1);
			else if (pwrite(file, block, sizeof block, 0) < 0)
				MPI_Abort(MPI_COMM_WORLD, 1);
		double entered = seconds(CLOCK_MONOTONIC), cpu_entered = seconds(CLOCK_THREAD_CPUTIME_ID);
		MPI_Sendrecv(out, bytes, MPI_CHAR, (rank + 1) % size, 0, in, bytes, MPI_CHAR, (rank + size - 1) % size, 0,
			     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
		go = seconds(CLOCK_MONOTONIC) - start < atof(argv[1]);
		MPI_Bcast(&go, 1, MPI_INT, 0, MPI_COMM_WORLD);
		in_mpi += seconds(CLOCK_MONOTONIC) - entered;
		cpu_in_mpi += seconds(CLOCK_THREAD_CPUTIME_ID) - cpu_entered;
	}
	printf("work rank=%d mpi_share=%.3f cpu_share=%.3f\n", rank, in_mpi / (seconds(CLOCK_MONOTONIC) - start),
	       cpu_in_mpi / (seconds(CLOCK_THREAD_CPUTIME_ID) - cpu_start));
	return MPI_Finalize();
}
