/* probe [ring|all|none] [win=create|allocate|shared|dynamic]... [mt] [nofree] [spawn] [crash=kill|segv|abort] [exit3]
 *
 * Exercises point-to-point and one-sided paths, then writes what Open MPI really selected to $TRUTH_DIR/HOST.PID.json.
 * It reads that from the library's memory, never from its log, and so is the witness that records are tested against.
 * $PUTS is the number of puts per window (1), and $HOLD the seconds to wait before MPI_Finalize
 * (0, or 1 under Open MPI 6, which is only watched).
 *
 * Open MPI installs no internal headers, so objects are found by their class names and fields by their offsets.
 * The offsets hold for release builds of 3.1 to 5.0 on x86-64. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
	WORD = sizeof(void *),
	COMPONENT_NAME = 84, /* mca_base_component_t.mca_component_name */
	PROC_JOBID = 40,     /* opal_proc_t.proc_name */
	PROC_VPID = 44,
	ARRAY_SIZE = 16, /* mca_bml_base_btl_array_t.arr_size */
	ARRAY_BTLS = 40, /* mca_bml_base_btl_array_t.bml_btls */
	BML_BTL_SIZE = 24,
	BML_BTL_MODULE = 8, /* mca_bml_base_btl_t.btl, whose first field is its component */
	WINDOW_BYTES = 4096,
};

struct window {
	const char *flavor;
	char osc[32];
};

static char **arguments;

static int has(const char *word)
{
	for (char **arg = arguments; *arg; arg++)
		if (!strcmp(*arg, word))
			return 1;
	return 0;
}

/* Returns the pointer stored at an address, or NULL where reading it would fault. */
static char *peek(void *address)
{
	char *value = NULL;
	struct iovec to = {&value, WORD}, from = {address, WORD};

	return process_vm_readv(getpid(), &to, 1, &from, 1, 0) == WORD ? value : NULL;
}

/* An OPAL object starts with a pointer to its class, and a class with a pointer to its name. */
static int is_class(char *object, const char *name)
{
	char *found = peek(peek(object));

	return found && peek(found) && !strcmp(found, name);
}

static uint32_t field32(const char *object, int offset)
{
	return *(const uint32_t *)(object + offset);
}

/* Names a window's component by where its module's functions live: a symbol's name, or else the plugin's file name. */
static void find_osc(MPI_Win win, char name[32])
{
	for (int field = 0; field < 64; field++) {
		char *module = peek((char *)win + WORD * field);

		for (int slot = 3; module && slot < 8; slot++) {
			void *function = peek(module + WORD * slot);
			const char *match;
			Dl_info info;

			if (!function || !dladdr(function, &info))
				continue;
			if (info.dli_sname && info.dli_saddr == function && (match = strstr(info.dli_sname, "ompi_osc_"))) {
				sscanf(match, "ompi_osc_%31[a-z0-9]", name);
				return;
			}
			if (slot == 4 && info.dli_fname && (match = strstr(info.dli_fname, "mca_osc_"))) {
				sscanf(match, "mca_osc_%31[a-z0-9]", name);
				return;
			}
		}
	}
}

/* Returns the array of BTLs that send to a peer, or NULL if the peer was never contacted. */
static char *find_send_btls(char *proc)
{
	for (int field = 7; field < 14; field++) {
		char *endpoint = peek(proc + WORD * field);
		int arrays = 0;

		if (!is_class(endpoint, "mca_bml_base_endpoint_t"))
			continue;
		for (int i = 1; i < 40; i++) /* the arrays are eager, send and rdma */
			if (is_class(endpoint + WORD * i, "mca_bml_base_btl_array_t") && ++arrays == 2)
				return endpoint + WORD * i;
	}
	return NULL;
}

/* Prints "PEER":["BTL",...] for each peer. A peer in another launch is "other:PEER". */
static void print_btls(FILE *out)
{
	char **(*all_procs)(size_t *) = dlsym(RTLD_DEFAULT, "ompi_proc_all");
	char *self = peek(dlsym(RTLD_DEFAULT, "ompi_proc_local_proc"));
	const char *comma = "";
	size_t count = 0;
	char **procs = all_procs(&count);

	for (size_t p = 0; p < count; p++) {
		char *array = find_send_btls(procs[p]);
		int foreign = field32(procs[p], PROC_JOBID) != field32(self, PROC_JOBID);

		if (!array)
			continue;
		fprintf(out, "%s\"%s%u\":[", comma, foreign ? "other:" : "", field32(procs[p], PROC_VPID));
		for (size_t i = 0; i < (size_t)peek(array + ARRAY_SIZE); i++) {
			char *module = peek(peek(array + ARRAY_BTLS) + BML_BTL_SIZE * i + BML_BTL_MODULE);

			fprintf(out, "%s\"%s\"", i ? "," : "", peek(module) + COMPONENT_NAME);
		}
		fputs("]", out);
		comma = ",";
	}
}

/* Starts this rank's truth file anew, and leaves its JSON object open. */
static FILE *begin_truth(int rank)
{
	char host[64], path[4096] = "/dev/null";
	FILE *out;

	gethostname(host, sizeof host);
	if (getenv("TRUTH_DIR"))
		snprintf(path, sizeof path, "%s/%s.%d.json", getenv("TRUTH_DIR"), host, getpid());
	if (!(out = fopen(path, "w"))) {
		perror(path);
		exit(1);
	}
	fprintf(out, "{\"rank\":%d,\"host\":\"%s\",\"pid\":%d", rank, host, getpid());
	return out;
}

static void print_choices(FILE *out, const struct window *windows)
{
	const char *pml = (char *)dlsym(RTLD_DEFAULT, "mca_pml_base_selected_component") + COMPONENT_NAME;

	fprintf(out, ",\"pml\":\"%s\"", pml);
	if (!strcmp(pml, "cm"))
		fprintf(out, ",\"mtl\":\"%s\"", peek(dlsym(RTLD_DEFAULT, "ompi_mtl_base_selected_component")) + COMPONENT_NAME);
	fputs(",\"btls\":{", out);
	print_btls(out);
	fputs("},\"windows\":[", out);
	for (const struct window *w = windows; w->flavor; w++)
		fprintf(out, "%s{\"flavor\":\"%s\",\"osc\":\"%s\"}", w == windows ? "" : ",", w->flavor, w->osc);
	fputs("]", out);
}

/* Sends 8 bytes, 1 KiB and 128 KiB, which covers the eager and rendezvous protocols. */
static void exchange(int rank, int size)
{
	static char sent[1 << 17], received[1 << 17];
	int hops = has("none") ? 1 : has("ring") ? 2 : size;

	for (int hop = 1; hop < hops; hop++)
		for (size_t length = 8; length <= sizeof sent; length *= 128)
			MPI_Sendrecv(sent, length, MPI_CHAR, (rank + hop) % size, 0, received, length, MPI_CHAR,
				     (rank - hop + size) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static struct window use_window(const char *flavor)
{
	struct window used = {flavor, "unknown"};
	int *base, rank, size, count = getenv("PUTS") ? atoi(getenv("PUTS")) : 1;
	MPI_Comm comm = MPI_COMM_WORLD;
	MPI_Win win;

	if (!strcmp(flavor, "shared")) {
		MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &comm);
		MPI_Win_allocate_shared(WINDOW_BYTES, sizeof *base, MPI_INFO_NULL, comm, &base, &win);
	} else if (!strcmp(flavor, "allocate")) {
		MPI_Win_allocate(WINDOW_BYTES, sizeof *base, MPI_INFO_NULL, comm, &base, &win);
	} else if (!strcmp(flavor, "dynamic")) {
		MPI_Win_create_dynamic(MPI_INFO_NULL, comm, &win);
		count = 0; /* nothing is attached */
	} else {
		MPI_Win_create(calloc(1, WINDOW_BYTES), WINDOW_BYTES, sizeof *base, MPI_INFO_NULL, comm, &win);
	}
	MPI_Comm_rank(comm, &rank);
	MPI_Comm_size(comm, &size);
	MPI_Win_fence(0, win);
	while (count-- > 0)
		MPI_Put(&rank, 1, MPI_INT, (rank + 1) % size, 0, 1, MPI_INT, win);
	MPI_Win_fence(0, win);
	find_osc(win, used.osc);
	if (!has("nofree"))
		MPI_Win_free(&win);
	return used;
}

static void spawn(char *program)
{
	char *args[] = {"none", NULL};
	MPI_Comm children;

	MPI_Comm_spawn(program, args, 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &children, MPI_ERRCODES_IGNORE);
	MPI_Comm_disconnect(&children);
}

/* The last rank dies; the others wait for the launcher to end them. */
static void crash(int is_last)
{
	MPI_Barrier(MPI_COMM_WORLD);
	if (is_last)
		usleep(600000); /* or a slow survivor, still in the barrier, would meet the reset and end by itself */
	if (is_last && has("crash=abort"))
		MPI_Abort(MPI_COMM_WORLD, 7);
	if (is_last)
		raise(has("crash=kill") ? SIGKILL : SIGSEGV);
	sleep(20);
}

int main(int argc, char **argv)
{
	struct window *windows = calloc(argc, sizeof *windows), *next = windows;
	int thread_level, rank, size;
	MPI_Comm parent;
	FILE *truth;

	arguments = argv + 1;
	MPI_Init_thread(&argc, &argv, has("mt") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &thread_level);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	MPI_Comm_get_parent(&parent);
	int spawned = parent != MPI_COMM_NULL;

	truth = begin_truth(rank);
	fputs(",\"incomplete\":true}\n", truth);
	fclose(truth);

	exchange(rank, size);
	for (char **arg = arguments; *arg; arg++)
		if (!strncmp(*arg, "win=", 4))
			*next++ = use_window(*arg + 4);
	if (has("spawn") && !spawned)
		spawn(argv[0]);

	truth = begin_truth(rank);
	fprintf(truth, ",\"size\":%d,\"spawned\":%s,\"thread_level\":%d", size, spawned ? "true" : "false", thread_level);
	print_choices(truth, windows);
	fputs("}\n", truth);
	fclose(truth);

	printf("out rank %d\n", rank);
	fprintf(stderr, "err rank %d\n", rank);
	fflush(stdout);
	if (has("crash=kill") || has("crash=segv") || has("crash=abort"))
		crash(rank == size - 1);
	sleep(getenv("HOLD") ? atoi(getenv("HOLD")) : OMPI_MAJOR_VERSION >= 6);
	if (spawned)
		MPI_Comm_disconnect(&parent);
	MPI_Finalize();
	return has("exit3") ? 3 : 0;
}
