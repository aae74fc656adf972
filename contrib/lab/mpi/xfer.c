/* xfer send|put MIB [single|funneled|multiple [HOLD_SECONDS [WAIT_SECONDS]]]
 *
 * Moves exactly MIB MiB from rank 0 to rank 1, 1 MiB at a time, and checks them. With more ranks than those two, all first
 * wait a moment: an idle one would end too soon after MPI_Init for a sample to be sure. It waits so long before, and holds so long after. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Open MPI 6 is only watched, which takes a moment. */
#if OMPI_MAJOR_VERSION >= 6
#define USUAL_HOLD 2
#else
#define USUAL_HOLD 0
#endif

enum { CHUNK = 1 << 20 };

static char chunk[CHUNK];

static void move_by_put(int rank, MPI_Win win)
{
	MPI_Win_fence(0, win);
	if (rank == 0)
		MPI_Put(chunk, CHUNK, MPI_BYTE, 1, 0, CHUNK, MPI_BYTE, win);
	MPI_Win_fence(0, win);
}

static void move_by_send(int rank)
{
	if (rank == 0)
		MPI_Send(chunk, CHUNK, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
	else if (rank == 1)
		MPI_Recv(chunk, CHUNK, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
	if (argc < 3) {
		fputs("usage: xfer send|put MIB [single|funneled|multiple [HOLD_SECONDS [WAIT_SECONDS]]]\n", stderr);
		return 2;
	}
	const char *level = argc > 3 ? argv[3] : "single";
	int put = !strcmp(argv[1], "put"), chunks = atoi(argv[2]), provided = 0, bad = 0, rank, size;
	MPI_Win win = MPI_WIN_NULL;

	if (!strcmp(level, "single"))
		MPI_Init(&argc, &argv);
	else
		MPI_Init_thread(&argc, &argv, !strcmp(level, "funneled") ? MPI_THREAD_FUNNELED : MPI_THREAD_MULTIPLE, &provided);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	if (size > 2)
		usleep(200000);
	if (argc > 5)
		sleep(atoi(argv[5]));
	if (put)
		MPI_Win_create(chunk, CHUNK, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);

	for (int i = 1; i <= chunks; i++) {
		if (rank == 0)
			memset(chunk, i, CHUNK);
		if (put)
			move_by_put(rank, win);
		else
			move_by_send(rank);
		bad += rank == 1 && (chunk[0] != (char)i || memcmp(chunk, chunk + 1, CHUNK - 1));
	}
	printf("xfer rank=%d pid=%d bytes=%ld bad_chunks=%d provided=%d\n", rank, getpid(), (long)chunks * CHUNK, bad, provided);
	fflush(stdout);

	sleep(argc > 4 ? atoi(argv[4]) : USUAL_HOLD);
	if (put)
		MPI_Win_free(&win);
	MPI_Finalize();
	return bad != 0;
}
