/* Writes unterminated text to stderr between MPI calls that log. */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv)
{
	int memory[8];

	fputs("starting... ", stderr);
	MPI_Init(&argc, &argv);
	for (int i = 0; i < 30; i++) {
		MPI_Win win;

		fputs("step ", stderr);
		MPI_Win_create(memory, sizeof memory, sizeof *memory, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
		MPI_Win_free(&win);
	}
	MPI_Finalize();
	return 0;
}
