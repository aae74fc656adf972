/*
 * The SPANK shim: adds --jobwire[=on|off] to sbatch, salloc and srun, and tells the job's watcher of each task that is to be
 * captured. internal/capture/attach has the protocol.
 *
 *     cc -shared -fPIC -O2 -o jobwire.so jobwire.c
 *     optional /PATH/jobwire.so      (plugstack.conf)
 *
 * It is C because a Go runtime loaded into slurmstepd hangs after the fork. Every callback succeeds whatever happens. It starts no
 * process and opens no file, so its place among the other plugins does not matter.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <limits.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <slurm/spank.h>

SPANK_PLUGIN(jobwire, 1)

enum { DESCRIPTOR = 510, PIPE_SIZE = 256 << 10, MAX_REPLY = 64 << 10 };

/* What the user asked for. UNSAID leaves it to the watcher, which has another socket under capture = "all". */
static enum wish { UNSAID, ON, OFF } option;

static int parse_option(int val, const char *arg, int remote)
{
	(void)val;
	if (!arg || !*arg || !strcmp(arg, "on") || !strcmp(arg, "(null)")) { /* Slurm forwards a bare option as "(null)" */
		option = ON;
	} else if (!strcmp(arg, "off")) {
		option = OFF;
	} else if (!remote) {
		slurm_error("--jobwire takes on or off");
		return -1;
	}
	return 0;
}

/*
 * Takes capture's variables from a task that inherited them from the rank that called sbatch or srun. Their values mark them,
 * as internal/library/openmpi/verbosity.go tells.
 */
static void unset_inherited(spank_t sp)
{
	static const struct { const char *name, *mark; } variables[] = {
		{ "OPAL_OUTPUT_STDERR_FD", "+" }, { "UCX_CONFIG_DIR", "/proc/" }, { "UCX_WARN_UNUSED_ENV_VARS", "nO" },
		{ "OMPI_MCA_pml_base_verbose", "+" }, { "OMPI_MCA_btl_base_verbose", "+" }, { "OMPI_MCA_mtl_base_verbose", "+" },
		{ "OMPI_MCA_osc_base_verbose", "+" }, { "OMPI_MCA_pml_ucx_verbose", "+" }, { "OMPI_MCA_opal_common_ofi_verbose", "+" },
	};
	char value[128];
	for (size_t i = 0; i < sizeof variables / sizeof *variables; i++)
		if (!spank_getenv(sp, variables[i].name, value, sizeof value) && !strncmp(value, variables[i].mark, strlen(variables[i].mark)))
			spank_unsetenv(sp, variables[i].name);
}

/* Returns a connection to the job's watcher, or -1. Anybody can take such a name, so the other end must be root's. */
static int dial(spank_t sp, const char *suffix)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	struct ucred peer;
	socklen_t size = sizeof peer;
	char value[8];
	uint32_t job;
	int seconds = spank_getenv(sp, "JOBWIRE_START_WAIT", value, sizeof value) ? 0 : atoi(value);
	struct timeval wait = { .tv_sec = seconds < 3 ? 3 : seconds > 60 ? 60 : seconds };
	int sock = spank_get_item(sp, S_JOB_ID, &job) ? -1 : socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (sock < 0)
		return -1;
	int length = 1 + snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "jobwire/%u%s", job, suffix);
	if (!setsockopt(sock, SOL_SOCKET, SO_RCVTIMEO, &wait, sizeof wait) && !setsockopt(sock, SOL_SOCKET, SO_SNDTIMEO, &wait, sizeof wait) &&
	    !connect(sock, (struct sockaddr *)&address, offsetof(struct sockaddr_un, sun_path) + length) &&
	    !getsockopt(sock, SOL_SOCKET, SO_PEERCRED, &peer, &size) && peer.uid == 0)
		return sock;
	close(sock);
	return -1;
}

static int has_room(void)
{
	struct rlimit files;
	return !getrlimit(RLIMIT_NOFILE, &files) && files.rlim_cur >= DESCRIPTOR + 2 && fcntl(DESCRIPTOR, F_GETFD) < 0 &&
	       fcntl(DESCRIPTOR + 1, F_GETFD) < 0;
}

/* Describes this task to the watcher. Returns whether all of it was sent. */
static int send_request(spank_t sp, int sock)
{
	char cwd[PATH_MAX], **argv, **env, *text = NULL;
	size_t size = 0;
	struct stat root;
	int argc;
	FILE *out;

	if (spank_get_item(sp, S_JOB_ARGV, &argc, &argv) || spank_get_item(sp, S_JOB_ENV, &env) || stat("/", &root) ||
	    !getcwd(cwd, sizeof cwd) || !(out = open_memstream(&text, &size)))
		return 0;
	fprintf(out, "....jobwire 1%ctask%c%c%d%c%ju:%ju%c%s%c%s%c%d%c", 0, 0, 0, (int)getpid(), 0, (uintmax_t)root.st_dev,
		(uintmax_t)root.st_ino, 0, cwd, 0, has_room() ? "true" : "false", 0, argc, 0);
	for (int i = 0; i < argc; i++)
		fwrite(argv[i], 1, strlen(argv[i]) + 1, out);
	for (; *env; env++)
		fwrite(*env, 1, strlen(*env) + 1, out);
	int whole = !fclose(out);
	if (whole) {
		memcpy(text, &(uint32_t){ size - sizeof(uint32_t) }, sizeof(uint32_t));
		whole = send(sock, text, size, MSG_NOSIGNAL) == (ssize_t)size;
	}
	free(text);
	return whole;
}

/* Gives the watcher this task's output and, if asked, a pipe. Returns whether it has taken them, and the pipe is in its place. */
static int hand_over(int sock, int with_pipe)
{
	int ends[2] = { -1, -1 };
	char byte = 0;

	if (with_pipe && pipe2(ends, O_CLOEXEC | O_NONBLOCK))
		return 0;
	fcntl(ends[0], F_SETPIPE_SZ, PIPE_SIZE);
	int fds[] = { STDOUT_FILENO, STDERR_FILENO, ends[0] };
	size_t size = (with_pipe ? 3 : 2) * sizeof *fds;
	union { struct cmsghdr header; char space[CMSG_SPACE(sizeof fds)]; } control = {
		.header = { .cmsg_len = CMSG_LEN(size), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS },
	};
	struct msghdr message = {
		.msg_iov = &(struct iovec){ &byte, 1 }, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = CMSG_SPACE(size),
	};
	memcpy(CMSG_DATA(&control.header), fds, size);
	int taken = sendmsg(sock, &message, MSG_NOSIGNAL) == 1 && recv(sock, &byte, 1, 0) == 1 &&
		    (!with_pipe || (dup2(ends[1], DESCRIPTOR) >= 0 && dup2(ends[0], DESCRIPTOR + 1) >= 0));
	close(ends[0]);
	close(ends[1]);
	return taken;
}

/* The reply holds what the watcher needs, a pid that is of no use here, and the variables. */
static void follow_reply(spank_t sp, int sock)
{
	static char reply[MAX_REPLY + 2];
	uint32_t size;

	if (recv(sock, &size, sizeof size, MSG_WAITALL) != sizeof size || size > MAX_REPLY ||
	    recv(sock, reply, size, MSG_WAITALL) != (ssize_t)size || (*reply && !hand_over(sock, !strcmp(reply, "pipe"))))
		return;
	char *next = reply + strlen(reply) + 1;
	for (next += strlen(next) + 1; next < reply + size;) {
		char *value = next;
		next += strlen(next) + 1;
		char *name = strsep(&value, "=");
		if (value)
			spank_setenv(sp, name, value, 1);
	}
}

int slurm_spank_init(spank_t sp, int ac, char **av)
{
	(void)ac, (void)av;
	static struct spank_option jobwire = {
		"jobwire", "on|off", "Record which network each MPI rank uses; see `jobwire JOB` afterwards.", 2, 0, parse_option,
	};
	spank_option_register(sp, &jobwire);
	return 0;
}

/* Tells the prolog and the epilogs, as SPANK_JOBWIRE. */
int slurm_spank_init_post_opt(spank_t sp, int ac, char **av)
{
	(void)ac, (void)av;
	if (option != UNSAID && !spank_remote(sp))
		spank_job_control_setenv(sp, "JOBWIRE", option == ON ? "on" : "off", 1);
	return 0;
}

/* Runs as the user, in the process that is about to become the task. */
int slurm_spank_task_init(spank_t sp, int ac, char **av)
{
	(void)ac, (void)av;
	enum wish wish = option;
	char value[2];

	unset_inherited(sp);
	if (wish == UNSAID && !spank_getenv(sp, "JOBWIRE", value, sizeof value))
		wish = *value == '1' ? ON : *value == '0' ? OFF : UNSAID;
	if (wish == UNSAID && spank_getenv(sp, "JOBWIRE_REQUIRE", value, sizeof value) == ESPANK_NOSPACE)
		wish = ON;
	int sock = wish == OFF ? -1 : dial(sp, ".all");
	if (sock < 0 && wish == ON)
		sock = dial(sp, "");
	if (sock >= 0 && send_request(sp, sock))
		follow_reply(sp, sock);
	close(sock);
	return 0;
}
