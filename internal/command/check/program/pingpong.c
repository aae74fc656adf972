/* pingpong PLAN SLOT LIMIT: the MPI program of `jobwire check`, with one rank on each node.
 *
 * Each line of the file PLAN is "ROUND RANK RANK". Round R must end (R + 1) * SLOT seconds after the start, and a rank gives up on
 * its partner then. Nothing is collective, so a node that does not answer costs only its own pairs. No rank outlives LIMIT seconds.
 *
 * It prints "jobwire-rank RANK SIZE HOST" and, for each pair, "jobwire-pair RANK RANK SECONDS BYTES_PER_SECOND STALLS", with zeros
 * for a pair that did not finish. It keeps to C89 and MPI 1, for whatever compiler the wrapper names. */
#define _XOPEN_SOURCE 600
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SMALL = 8, LARGE = 4 << 20, BATCHES = 9, FINALIZE_SECONDS = 10 };

/* A small message that is lost waits for a time-out, which for TCP is at least 0.2 s. A busy processor delays it far less. */
#define STALL_SECONDS 0.15

static char *buffer;
static int partner, lost, stalls;
static int tag; /* The round, so that a late message is not taken for one of a later round. */
static double deadline;

/* Waits for a request, asleep if nothing is being timed. After the deadline the partner is lost. */
static void finish(MPI_Request *request, MPI_Status *status, int asleep)
{
	int done = 0, polls = 0;

	while (!lost) {
		MPI_Test(request, &done, status);
		if (done)
			return;
		if (asleep)
			usleep(500);
		if (asleep || ++polls % 256 == 0)
			lost = MPI_Wtime() > deadline;
	}
}

static void send_bytes(int bytes, int asleep)
{
	MPI_Request request;

	if (lost)
		return;
	MPI_Isend(buffer, bytes, MPI_BYTE, partner, tag, MPI_COMM_WORLD, &request);
	finish(&request, MPI_STATUS_IGNORE, asleep);
}

/* Returns the size of the next message, or 0 when there are no more. */
static int receive(int asleep)
{
	MPI_Request request;
	MPI_Status status;
	int bytes = 0;

	if (lost)
		return bytes;
	MPI_Irecv(buffer, LARGE, MPI_BYTE, partner, tag, MPI_COMM_WORLD, &request);
	finish(&request, &status, asleep);
	if (!lost)
		MPI_Get_count(&status, MPI_BYTE, &bytes);
	return bytes;
}

/* Sends messages back and forth for some seconds, and returns the mean time of one way. It sends enough small ones to meet
 * a loss, however slow they are. */
static double batch(int bytes, double seconds)
{
	double start = MPI_Wtime(), now = start, before;
	long trips = 0, least = bytes == SMALL ? 40 : 1;

	do {
		send_bytes(bytes, 0);
		receive(0);
		trips++;
		before = now;
		now = MPI_Wtime();
		stalls += bytes == SMALL && now - before > STALL_SECONDS;
	} while (!lost && now - start < (trips < least ? STALL_SECONDS : seconds));
	return (now - start) / trips / 2;
}

static int ascending(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The median of the batches passes over a hiccup, and still shows steady loss. A slow pair gets fewer. */
static double median(int bytes, double seconds)
{
	double times[BATCHES], end = MPI_Wtime() + 1.5;
	int n = 0;

	do
		times[n++] = batch(bytes, seconds);
	while (n < BATCHES && MPI_Wtime() < end && !lost);
	qsort(times, n, sizeof *times, ascending);
	return times[(n - 1) / 2];
}

static void lead(int rank)
{
	double latency, bandwidth;
	int bytes = 64 << 10;

	send_bytes(SMALL, 1);
	receive(1);
	stalls = 0;
	latency = median(SMALL, 0.02);
	/* This warms up too. The messages stay smaller on a link so slow that large ones would not fit the round. */
	while (bytes < LARGE && batch(bytes, 0) < 0.1)
		bytes *= 2;
	bandwidth = bytes / median(bytes, 0.04);
	send_bytes(0, 0);
	printf("jobwire-pair %d %d %g %g %d\n", rank, partner, lost ? 0 : latency, lost ? 0 : bandwidth, stalls);
	fflush(stdout);
}

static void echo(void)
{
	int bytes;

	for (bytes = receive(1); bytes > 0; bytes = receive(0))
		send_bytes(bytes, 0);
}

int main(int argc, char **argv)
{
	FILE *plan = argc == 4 ? fopen(argv[1], "r") : NULL;
	char host[MPI_MAX_PROCESSOR_NAME];
	int rank, size, length, round = 0, a, b, slot;
	double start;

	buffer = malloc(LARGE);
	if (!plan || !buffer) {
		perror("pingpong");
		return 1;
	}
	memset(buffer, 1, LARGE);
	slot = atoi(argv[2]);
	alarm(atoi(argv[3]));
	MPI_Init(&argc, &argv);
	sleep(1); /* The watcher looks often in a rank's first second, which would show on a node that has no spare core. */
	start = MPI_Wtime();
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	MPI_Get_processor_name(host, &length);
	printf("jobwire-rank %d %d %s\n", rank, size, host);
	fflush(stdout);
	while (fscanf(plan, "%d %d %d", &round, &a, &b) == 3) {
		if ((rank != a && rank != b) || a >= size || b >= size)
			continue;
		partner = a + b - rank;
		tag = round;
		lost = 0;
		deadline = start + (round + 1) * slot;
		if (rank == a)
			lead(rank);
		else
			echo();
	}
	/* MPI_Finalize waits for every rank, and for ever for one that was lost. */
	alarm(start + (round + 1) * slot + FINALIZE_SECONDS - MPI_Wtime());
	return MPI_Finalize();
}
