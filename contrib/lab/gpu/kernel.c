// The GPU's part in ncclSend and ncclRecv, on the CPU, so that RCCL's proxy thread has real payload to carry. It knows no other
// operation. The structs are the parts of those in RCCL 2.13's devcomm.h that it needs, at their offsets.
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SLOTS = 8, SIMPLE = 2, SEND = 1, RECV = 2, MAX_CHANNELS = 32 };

// A connection is a ring of slots. Whoever fills one raises tail, and whoever empties one raises head.
struct connection {
	char *buffers[3];
	_Atomic int64_t *tail, *head;
	char unused[24];
	volatile int *sizes, *offsets;
	int64_t step;
	char unused_too[24];
};
struct peer { struct connection send[3], recv[3]; };
struct channel { struct peer *peers; char unused[144]; volatile uint32_t *done; };
struct communicator { int rank, size, buffer_sizes[3]; char unused[20]; struct channel *channels; };

struct transfer {
	int32_t peer : 30;
	uint32_t connection : 2;
	uint16_t direction : 4, : 12, operation;
	uint32_t address_high, address_low, bytes_high, bytes_low;
	int chunk;
};
struct work {
	int32_t next_or_done;
	uint16_t function;
	uint8_t is_last : 1, in_fifo : 1, : 6, type;
	struct transfer transfers[2];
	char unused[192];
};
_Static_assert(sizeof(struct connection) == 112 && sizeof(struct channel) == 160 && sizeof(struct work) == 256, "RCCL's layout");

// A block works on one channel.
static struct block {
	pthread_t thread;
	struct communicator *comm;
	struct channel *channel;
	struct work *all, *first;
} blocks[MAX_CHANNELS];
static int running;

static size_t bytes_of(const struct transfer *t) { return t->direction ? (size_t)t->bytes_high << 32 | t->bytes_low : 0; }

// Moves the chunk at an offset if its slot is ready, and returns its length.
static size_t move(struct block *b, const struct transfer *t, size_t at) {
	struct peer *peer = &b->channel->peers[t->peer];
	struct connection *c = t->direction == SEND ? &peer->send[t->connection] : &peer->recv[t->connection];
	if (t->direction == SEND ? *c->head + SLOTS <= c->step : *c->tail <= c->step) return 0;

	int slot = c->step % SLOTS;
	size_t n = bytes_of(t) - at < (size_t)t->chunk ? bytes_of(t) - at : (size_t)t->chunk;
	char *buffer = c->buffers[SIMPLE] + (c->offsets ? c->offsets[slot] : slot * (b->comm->buffer_sizes[SIMPLE] / SLOTS));
	char *data = (char *)((uintptr_t)t->address_high << 32 | t->address_low) + at;
	if (t->direction == SEND) {
		memcpy(buffer, data, n);
		if (c->sizes) c->sizes[slot] = n;
		*c->tail = ++c->step;
	} else {
		memcpy(data, buffer, n);
		*c->head = ++c->step;
	}
	return n;
}

static void *run_block(void *block) {
	struct block *b = block;
	for (struct work *w = b->first;; w = &b->all[w->next_or_done]) {
		size_t moved[2] = {0};
		while (moved[0] < bytes_of(&w->transfers[0]) || moved[1] < bytes_of(&w->transfers[1])) {
			size_t before = moved[0] + moved[1];
			for (int i = 0; i < 2; i++)
				if (moved[i] < bytes_of(&w->transfers[i])) moved[i] += move(b, &w->transfers[i], moved[i]);
			if (moved[0] + moved[1] == before) usleep(200);
		}
		if (w->is_last) {
			if (w->in_fifo) *b->channel->done = w->next_or_done;
			return NULL;
		}
	}
}

int hipDeviceSynchronize(void) {
	while (running) pthread_join(blocks[--running].thread, NULL);
	return 0;
}

// The arguments point to the communicator, a mask of its channels, and the first work of each of those.
void start_kernel(void **args) {
	hipDeviceSynchronize();
	struct communicator *comm = *(void **)args[0];
	struct work *all = *(void **)args[2];
	for (int channel = 0; channel < MAX_CHANNELS; channel++) {
		if (!(*(uint64_t *)args[1] >> channel & 1)) continue;
		struct block *b = &blocks[running];
		*b = (struct block){.comm = comm, .channel = &comm->channels[channel], .all = all, .first = &all[running++]};
		if (pthread_create(&b->thread, NULL, run_block, b)) abort();
	}
}
