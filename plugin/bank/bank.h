/* A bank as the core sees it: references of one length, and how far their search has come. */
#ifndef PLUGIN_BANK_BANK_H
#define PLUGIN_BANK_BANK_H

#include <stdatomic.h>

#include "host_dsp/math/transform.h"
#include "plugin/runtime/backends.h"
#include "plugin/detect/chance.h"
#include "plugin/detect/sliding_max.h"
#include "plugin/bank/fraction.h"
#include "plugin/bank/names.h"
#include "plugin/detect/threshold.h"

typedef struct {
    known_name name;
    double energy; /* of the reference as it was given */
    fraction_model fraction;
    likeness alike;
    float worst_noise;           /* the highest mean score that noise of any colour can have */
    atomic_uint_least64_t until; /* it is searched for at lags before this */
} bank_member;

/* A bank as a back end has it. */
typedef struct {
    backend *backend; /* or NULL */
    void *handle;
    bank_shape shape;
} bank_place;

typedef struct bank {
    struct bank *next;
    bank_plan plan;
    bank_member *members;
    const char **names; /* theirs */
    uint64_t from;      /* it is searched for at lags from this on */
    uint32_t spacing;
    transform fft; /* of a whole reference */
    cf32 *scratch; /* for each worker, to weigh and refine peaks in */

    bank_place on;
    bank_place left; /* on a back end that has failed */

    /* The engine's alone. Counts of lags are counts of dwells when it integrates. */
    uint64_t stretch;  /* the number, from 1, of the stretch that these are about */
    uint64_t started;  /* lags before this are in jobs */
    uint64_t searched; /* lags before this have come back */
    uint64_t frontier; /* every find on a sample before this index has been made */
    search_job jobs[BACKEND_MAX_SLOTS];
    int64_t started_ns[BACKEND_MAX_SLOTS];
    uint32_t oldest, in_flight;
    int64_t waiting_ns; /* since when the oldest job has had the back end to itself */
    sliding_max *rows;
    double gate_pfa; /* what `gate` was last worked out for */
    float gate;
} bank;

/* Makes a bank of those in the list that have `length` samples. *made is to be given to
 * bank_destroy() whether or not this succeeds. */
int bank_create(bank **made, const settings *wanted, const reference_list *list, uint32_t length,
                name_list *names, const backend_host *host);
/* Likewise, of one reference that a caller has given. */
int bank_create_one(bank **made, const settings *wanted, const peaktag_reference *given,
                    name_list *names, const backend_host *host);
void bank_destroy(bank *self);

/* Sends its scores through the user's stages, if there are any. Call it before the bank is opened.
 */
static inline void bank_use_stages(bank *self, const backend_host *host) {
    self->plan.staged_names = host->score_stages->count > 0 ? self->names : NULL;
}

int bank_place_on(const bank *self, backend *on, bank_place *place);
int bank_open(bank *self, backend *on);
void bank_close(bank *self);

/* [engine] Starts the next job, which is in bank_next_job(). It counts as in flight even if that
 * fails. */
int bank_start(bank *self);
/* [engine] Collects the oldest job, or returns BACKEND_BUSY. After `timeout` seconds it fails. */
int bank_collect(bank *self, double timeout, search_result *result);

static inline search_job *bank_next_job(bank *self) {
    return &self->jobs[(self->oldest + self->in_flight) % self->on.shape.slots];
}

/* What a back end's float32 score must reach for the exact one to be worth working out. */
float bank_gate(bank *self, const threshold *entry);
/* The lowest gate of any lag from `lag` on. */
float bank_lowest_gate(bank *self, const threshold *list, uint64_t lag);

/* The fewest samples that give an event. */
uint64_t bank_shortest(const bank *self);
/* The most samples that must follow a sample before its tags are final. */
uint64_t bank_delay(const bank *self);
/* The samples that the largest job moves on by. */
uint64_t bank_batch(const bank *self);
/* No member is searched for at this lag or after. */
uint64_t bank_until(const bank *self);

static inline bool bank_integrates(const bank *self) {
    return self->plan.period > 0;
}

enum { SCRATCH_TRANSFORMS = 4 }; /* that a worker has room for */

static inline cf32 *bank_scratch(const bank *self, uint32_t worker) {
    return self->scratch + (size_t)worker * SCRATCH_TRANSFORMS * self->fft.size;
}

static inline const cf32 *bank_waveform(const bank *self, uint32_t row) {
    return (const cf32 *)self->plan.waveforms +
           (size_t)(row % self->plan.references) * self->plan.length;
}

static inline const bank_member *bank_member_of(const bank *self, uint32_t row) {
    return &self->members[row % self->plan.references];
}

#endif
