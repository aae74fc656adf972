// ring MIB SECONDS [MPI_MIB]: each rank joins a communicator of NCCL or RCCL, sends MIB to the next, checks
// what it gets, and stays for SECONDS. Built with WITH_MPI it starts from MPI, as Horovod does, and sends MPI_MIB through that too. Otherwise its rank
// is Slurm's. Under the stand-in for CUDA, MIB must be 0.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

typedef struct { char bytes[128]; } ncclUniqueId;
int ncclGetUniqueId(ncclUniqueId *), ncclCommInitRank(void **, int, ncclUniqueId, int), ncclCommDestroy(void *);
int ncclGroupStart(void), ncclGroupEnd(void);
int ncclSend(const void *, size_t, int, int, void *, void *), ncclRecv(void *, size_t, int, int, void *, void *);
const char *ncclGetErrorString(int);
__attribute__((weak)) int hipDeviceSynchronize(void);

enum { MIB = 1 << 20, INT8 = 0 };
static int rank, size;
static char out[MIB], in[MIB];

static void check(int result) {
	if (!result) return;
	fprintf(stderr, "rank %d: NCCL error: %s\n", rank, ncclGetErrorString(result));
	exit(1);
}

// Gives every rank the id that one of them has.
#ifdef WITH_MPI
static void share(const char *what, ncclUniqueId *id, int from) { MPI_Bcast(id, sizeof *id, MPI_CHAR, from, MPI_COMM_WORLD); }
#else
static void share(const char *what, ncclUniqueId *id, int from) {
	char name[64], unfinished[72];
	snprintf(name, sizeof name, ".ring-%s.%s-%s-%d", getenv("SLURM_JOB_ID"), getenv("SLURM_STEP_ID"), what, from);
	snprintf(unfinished, sizeof unfinished, "%s.new", name);
	FILE *f;
	if (rank == from) {
		if (!(f = fopen(unfinished, "w")) || !fwrite(id, sizeof *id, 1, f) || fclose(f) || rename(unfinished, name)) exit(2);
		return;
	}
	while (!(f = fopen(name, "r"))) usleep(20000);
	if (!fread(id, sizeof *id, 1, f)) exit(2);
	fclose(f);
}
#endif

int main(int argc, char **argv) {
	if (argc < 3) return 2;
#ifdef WITH_MPI
	MPI_Init(NULL, NULL);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
#else
	rank = atoi(getenv("SLURM_PROCID")), size = atoi(getenv("SLURM_NTASKS"));
#endif
	int mib = atoi(argv[1]), next = (rank + 1) % size, previous = (rank + size - 1) % size, intact = 0;
	ncclUniqueId id;
	void *comm;
	if (rank == 0) check(ncclGetUniqueId(&id));
	share("id", &id, 0);
	check(ncclCommInitRank(&comm, size, id, rank));

	for (int round = 0; round < mib; round++) {
		memset(out, rank + round, MIB);
		check(ncclGroupStart());
		check(ncclSend(out, MIB, INT8, next, comm, NULL));
		check(ncclRecv(in, MIB, INT8, previous, comm, NULL));
		check(ncclGroupEnd());
		hipDeviceSynchronize();
		memset(out, previous + round, MIB);
		intact += !memcmp(in, out, MIB);
	}
#ifdef WITH_MPI
	for (int round = 0; argc > 3 && round < atoi(argv[3]); round++)
		MPI_Sendrecv(out, MIB, MPI_CHAR, next, 0, in, MIB, MPI_CHAR, previous, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
#endif
	// RCCL 2.13 ends its proxy without sending what is left, so no rank may leave before all have received everything.
	for (int from = 0; from < size; from++) share("done", &id, from);
	sleep(atoi(argv[2]));
	check(ncclCommDestroy(comm));
	printf("rank %d of %d received %d MiB intact\n", rank, size, intact);
#ifdef WITH_MPI
	MPI_Finalize();
#endif
	return intact != mib;
}
