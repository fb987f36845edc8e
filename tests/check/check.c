/* The command, and the helpers that rows call.
 *
 * Rows run in a child process, and one that fails, crashes or hangs ends it. A new child then goes
 * on from the next row, so that no failure hides another, even one that takes the GPU down. */
#include "tests/check/check.h"

#include <fnmatch.h>
#include <getopt.h>
#include <malloc.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { GUARD = 256, POISON = 0xFF, PATIENCE_S = 120, BENCH_RUNS = 5 };

static struct {
    int bench, in_process, verbose;
    long seed;
    char **patterns;
} asked = {.seed = 1};

/* Shared with the children. */
static struct {
    unsigned next; /* the number of the first row that has not been begun */
    unsigned passed, skipped, failed;
    char name[100], reason[600];
} *progress;

typedef struct block {
    struct block *next;
    unsigned char *start; /* of its first guard */
    size_t bytes;
} block;

static struct {
    block *blocks;
    double worst, seconds[2];
    bool skipped;
} row_state;

void check_fail(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(progress->reason, sizeof progress->reason, format, arguments);
    va_end(arguments);
    if (asked.in_process)
        printf("FAIL %s: %s\n", progress->name, progress->reason);
    _exit(1);
}

void check_skip(const char *reason) {
    if (asked.verbose || progress->skipped == 0)
        printf("skip %s: %s\n", progress->name, reason);
    row_state.skipped = true;
}

bool check_within(double error, double allowed) {
    row_state.worst = fmax(row_state.worst, fabs(error) / allowed);
    return fabs(error) <= allowed;
}

void *check_take(size_t count, size_t size) {
    block *taken = malloc(sizeof *taken);
    void *start = NULL;
    if (!taken || posix_memalign(&start, 64, GUARD + count * size + GUARD) != 0)
        check_fail("out of memory");
    memset(start, POISON, GUARD + count * size + GUARD);
    *taken = (block){row_state.blocks, start, count * size};
    row_state.blocks = taken;
    return taken->start + GUARD;
}

static void free_blocks(void) {
    for (block *each; (each = row_state.blocks); free(each)) {
        for (size_t i = 0; i < GUARD; i++)
            if (each->start[i] != POISON || each->start[GUARD + each->bytes + i] != POISON)
                check_fail("it wrote outside an array of %zu bytes", each->bytes);
        row_state.blocks = each->next;
        free(each->start);
    }
}

double check_random(void) {
    return ldexp(floor(ldexp(drand48(), 24)), -23) - 1;
}

double complex check_random_complex(void) {
    const double real = check_random();
    return real + I * check_random();
}

void check_clock(check_side side, int sign) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    row_state.seconds[side] += sign * ((double)now.tv_sec + (double)now.tv_nsec / 1e9);
}

bool check_is_timing(void) {
    return asked.bench;
}

static bool is_wanted(const char *name) {
    for (char **pattern = asked.patterns; *pattern; pattern++)
        if (fnmatch(*pattern, name, 0) == 0)
            return true;
    return !*asked.patterns;
}

void check_row(const char *group, const char *name, void (*run)(const void *), const void *row) {
    static unsigned offered;
    if (offered++ < progress->next)
        return;
    progress->next = offered;
    (void)snprintf(progress->name, sizeof progress->name, "%s/%s", group, name);
    if (!is_wanted(progress->name))
        return;
    double least[2] = {INFINITY, INFINITY};
    for (int runs = asked.bench ? BENCH_RUNS : 1; runs > 0; runs--) {
        memset(&row_state, 0, sizeof row_state);
        srand48(asked.seed);
        alarm(PATIENCE_S);
        run(row);
        free_blocks();
        if (row_state.skipped) {
            progress->skipped++;
            return;
        }
        for (int side = TUNED; side <= PLAIN; side++)
            least[side] = fmin(least[side], row_state.seconds[side]);
    }
    progress->passed++;
    if (asked.bench)
        printf("ok   %-36s %10.1f us tuned %12.1f us plain %8.1f times\n", progress->name,
               least[TUNED] * 1e6, least[PLAIN] * 1e6, least[PLAIN] / least[TUNED]);
    else if (asked.verbose)
        printf("ok   %-36s %.3f of the tolerance\n", progress->name, row_state.worst);
}

static void run_rows(void) {
    check_loops();
    check_fixed_ffts();
    check_searches();
    check_channels();
    check_crosses();
    (void)snprintf(progress->name, sizeof progress->name, "the exit");
}

/* Returns whether any rows may be left. */
static bool run_child(void) {
    const unsigned first = progress->next;
    int status = 0;
    *progress->reason = '\0';
    const pid_t child = fork();
    if (child == 0) {
        run_rows();
        exit(0);
    }
    if (child > 0 && waitpid(child, &status, 0) == child && status == 0)
        return false;
    progress->failed++;
    printf("FAIL %s: %s\n", progress->name,
           WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : progress->reason);
    return progress->next > first;
}

int main(int argc, char **argv) {
    const struct option options[] = {{"bench", no_argument, &asked.bench, 1},
                                     {"in-process", no_argument, &asked.in_process, 1},
                                     {"verbose", no_argument, &asked.verbose, 1},
                                     {"seed", required_argument, NULL, 's'},
                                     {0}};
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        if (option == '?') {
            (void)fputs("usage: check [--bench] [--verbose] [--seed N] [--in-process] [GLOB ...]\n",
                        stderr);
            return 2;
        }
        asked.seed = option == 's' ? strtol(optarg, NULL, 0) : asked.seed;
    }
    asked.patterns = argv + optind;
    progress =
        mmap(NULL, sizeof *progress, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (progress == MAP_FAILED || setvbuf(stdout, NULL, _IOLBF, 0) != 0)
        return 2;
    if (!asked.bench)
        mallopt(M_PERTURB, 0x81); /* the back ends' own arrays then start as floats of 8e37 */
    if (asked.in_process)
        run_rows();
    else
        while (run_child())
            continue;
    printf("check: %u passed, %u failed, %u skipped, with seed %ld\n", progress->passed,
           progress->failed, progress->skipped, asked.seed);
    return progress->failed > 0 || progress->passed + progress->skipped == 0;
}
