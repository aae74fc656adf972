/* windows N: makes and frees N windows, each of which Open MPI logs under capture. */
#include <mpi.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
	int memory[8];

	MPI_Init(&argc, &argv);
	for (int i = atoi(argv[1]); i > 0; i--) {
		MPI_Win window;

		MPI_Win_create(memory, sizeof memory, sizeof *memory, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
		MPI_Win_free(&window);
	}
	return MPI_Finalize();
}
