/* hog MIB SECONDS: each rank fills so much memory, meets the others, and holds it for so long. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	MPI_Init(&argc, &argv);
	size_t size = (size_t)atoi(argv[1]) << 20;
	volatile char *held = malloc(size);

	for (size_t i = 0; i < size; i += 4096)
		held[i] = 1;
	MPI_Barrier(MPI_COMM_WORLD);
	sleep(atoi(argv[2]));
	puts("held");
	return MPI_Finalize();
}
