/* pingpong BYTES ROUNDS [SECONDS]: waits for SECONDS, and prints the time of a message between ranks 0 and 1 in nanoseconds.
 * It is the median of many batches, since a virtual machine has lucky moments as well as slow ones. */
#define _GNU_SOURCE
#include <mpi.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { BATCHES = 101 };

static int compare(const void *a, const void *b)
{
	double difference = *(const double *)a - *(const double *)b;

	return (difference > 0) - (difference < 0);
}

int main(int argc, char **argv)
{
	int bytes = atoi(argv[1]), rounds = atoi(argv[2]) / BATCHES + 1, rank;
	char *buffer = calloc(1, bytes);
	cpu_set_t core;
	double times[BATCHES];

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	/* A core each. The lab's nodes share the machine's cores, so mpirun would bind the first rank of each to the same one. */
	CPU_ZERO(&core);
	CPU_SET(rank, &core);
	sched_setaffinity(0, sizeof core, &core);
	sleep(argc > 3 ? atoi(argv[3]) : 0);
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
	qsort(times, BATCHES, sizeof *times, compare);
	if (rank == 0)
		printf("%.1f\n", times[BATCHES / 2] * 1e9);
	return MPI_Finalize();
}
