/* A stand-in for the CUDA back end, with two jobs in flight. Its call number FAIL_AT fails, and so
 * do all after it. With HANG set they never finish instead. */
#include <stdatomic.h>
#include <stdlib.h>

#include "host_dsp/host_backend.h"

enum { SLOTS = 2 };

typedef struct {
    void *inner[SLOTS];
    unsigned polls;
} failing_bank;

static atomic_long calls_left;
static const backend_host *lender;

static bool is_dead(void) {
    return atomic_fetch_sub(&calls_left, 1) <= 0;
}

static int die(void) {
    return lender->fail(PEAKTAG_ERROR_BACKEND, "told to fail");
}

static int open_backend(const backend_host *host, void **backend, char *device, size_t capacity) {
    const char *number = getenv("FAIL_AT");
    atomic_store(&calls_left, number ? strtol(number, NULL, 10) : 0);
    lender = host;
    return is_dead() ? die() : liquid_backend.open(host, backend, device, capacity);
}

static int attach(void *backend, const sample_ring *ring, uint64_t *device_bytes) {
    return is_dead() ? die() : liquid_backend.attach(backend, ring, device_bytes);
}

static void close_bank(void *handle) {
    failing_bank *bank = handle;
    if (getenv("HANG") && atomic_load(&calls_left) < 0)
        abort(); /* a real one would never return */
    for (int slot = 0; slot < SLOTS; slot++)
        liquid_backend.close_bank(bank->inner[slot]);
    free(bank);
}

static int open_bank(void *backend, const bank_plan *plan, void **handle, bank_shape *shape) {
    if (is_dead())
        return die();
    failing_bank *bank = *handle = calloc(1, sizeof *bank);
    for (int slot = 0; slot < SLOTS; slot++)
        if (!bank || liquid_backend.open_bank(backend, plan, &bank->inner[slot], shape) < 0)
            abort();
    shape->slots = SLOTS;
    shape->limit = segment_job_limit(plan, plan->frame, 1);
    return PEAKTAG_OK;
}

static int start(void *handle, uint32_t slot, const search_job *job) {
    if (is_dead())
        return getenv("HANG") ? PEAKTAG_OK : die();
    return liquid_backend.start(((failing_bank *)handle)->inner[slot], 0, job);
}

static int collect(void *handle, uint32_t slot, search_result *result) {
    failing_bank *bank = handle;
    if (bank->polls++ % 2 == 0)
        return BACKEND_BUSY;
    if (is_dead())
        return getenv("HANG") ? BACKEND_BUSY : die();
    return liquid_backend.collect(bank->inner[slot], 0, result);
}

static int rest(void *handle) {
    (void)handle;
    return !getenv("HANG") && is_dead() ? die() : PEAKTAG_OK;
}

PEAKTAG_API const backend_table peaktag_cuda_backend = {
    BACKEND_VERSION, "cuda",     true,  open_backend, attach, free,
    open_bank,       close_bank, start, collect,      rest};
