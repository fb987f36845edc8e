#include "tests/check/lent_backend.h"

#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "host_dsp/common/host_backend.h"
#include "host_dsp/pool.h"
#include "tests/check/check.h"

enum { WORKERS = 3, LOUD = 0x5E };

static char last_error[500];

__attribute__((format(printf, 2, 3))) static int keep_error(int code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(last_error, sizeof last_error, format, arguments);
    va_end(arguments);
    return code;
}

int must(int code) {
    if (code < 0)
        check_fail("%s", last_error);
    return code;
}

static const backend_table *find_table(unsigned on) {
    if (on == LIQUID)
        return &liquid_backend;
    if (on == CPU)
        return &cpu_backend;
    char program[PATH_MAX] = "", path[2 * PATH_MAX];
    if (!realpath("/proc/self/exe", program))
        check_fail("cannot find this program's folder");
    (void)snprintf(path, sizeof path, "%s/libpeaktag-cuda.so", dirname(program));
    void *library = dlopen(path, RTLD_NOW);
    const backend_table *table = library ? dlsym(library, BACKEND_SYMBOL) : NULL;
    if (!table)
        keep_error(0, "%s", dlerror());
    else if (table->version != BACKEND_VERSION)
        check_fail("libpeaktag-cuda.so is of another version");
    return table;
}

const backend_table *lend_backend(unsigned on, backend_host *host, void **backend) {
    static const stage_chain none;
    host->fail = keep_error;
    host->pool = pool_create(WORKERS);
    host->force_cufft = on == CUFFT;
    host->sample_stages = host->score_stages = &none;
    char device[256];
    const backend_table *table = find_table(on);
    const bool shrinks = on == CUDA_48K && !getenv(SMALL_CARD);
    if (shrinks)
        setenv(SMALL_CARD, "48", 1);
    const bool is_open = table && table->open(host, backend, device, sizeof device) == 0;
    if (shrinks)
        unsetenv(SMALL_CARD);
    if (is_open)
        return table;
    const char *required = getenv("REQUIRE_GPU");
    if (on & (CUDA | CUFFT | CUDA_48K) ? required && strcmp(required, "1") == 0 : table != NULL)
        check_fail("%s", last_error);
    check_skip(last_error);
    return NULL;
}

void map_ring(sample_ring *ring) {
    ring->bytes =
        mmap(NULL, ring_bytes(ring), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (ring->bytes == MAP_FAILED)
        check_fail("out of memory");
    memset(ring->bytes, LOUD, ring_bytes(ring));
}
