/* pingpong BYTES ROUNDS: prints the median time, in nanoseconds, of a message between ranks 0 and 1. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { BATCHES = 101 };

static int ascending(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv)
{
	int bytes = atoi(argv[1]), rounds = atoi(argv[2]) / BATCHES + 1, rank;
	char *buffer = calloc(1, bytes);
	double times[BATCHES];

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	for (int batch = 0; batch < BATCHES; batch++) {
		double start = MPI_Wtime();

		for (int i = 0; i < 2 * rounds; i++) {
			if (i % 2 == rank)
				MPI_Send(buffer, bytes, MPI_BYTE, !rank, 0, MPI_COMM_WORLD);
			else
				MPI_Recv(buffer, bytes, MPI_BYTE, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
		}
		times[batch] = (MPI_Wtime() - start) / (2 * rounds);
	}
	qsort(times, BATCHES, sizeof *times, ascending);
	if (rank == 0)
		printf("%.1f\n", times[BATCHES / 2] * 1e9);
	return MPI_Finalize();
}
