/* The source of samples. It alone knows where they lie, on the host or on the device, and which
 * stages they have passed.
 *
 *     ring -> swap_iq, remove_dc, as it is read -> stages on samples -> searched ring
 *
 * It has no lock. [sink] and [source] calls are as in peaktag.h, and [search] calls come from the
 * one thread that drives its searches. */
#ifndef PLUGIN_INPUT_SOURCE_H
#define PLUGIN_INPUT_SOURCE_H

#include "plugin/input/feeder.h"
#include "plugin/input/fetch.h"

typedef struct {
    timeline map; /* guarded by the source's owner */

    /* Fixed at creation. */
    backend_set *backends;
    sample_ring ring;
    uint64_t history; /* samples that may be searched again behind the newest */
    uint64_t
        behind;     /* searched samples that may be read behind it: those, or what weighing reads */
    uint64_t kept;  /* those, and what remove_dc and the stages read before them */
    uint64_t bytes; /* on the host */

    /* The search's. */
    ring_pair rings;
    feeder feeder;
    fetcher fetcher;
    uint64_t claimed;    /* samples before this position have been in a job, or never will be */
    uint64_t settled;    /* the position after the last sample of any finished job */
    uint64_t non_finite; /* counted, for the owner to take */
} source;

/* What the searches need of it, in samples. */
typedef struct {
    uint64_t behind, ahead; /* of those that have been handed on */
    uint64_t dc_samples;
} source_needs;

/* Makes the rings, and gives them to the current back end. source_destroy() follows whether or not
 * this succeeds. */
int source_create(source *self, backend_set *backends, source_needs needs);
void source_destroy(source *self);

/* [sink] Fails unless samples are to come from that side of the bus. */
int source_check_input(const source *self, bool from_device);
/* [sink] Takes in samples on the device, before the map is told of them. */
int source_take_from_device(const source *self, const peaktag_cuda_input *input);

/* [source] Copies samples as they were pushed. */
int source_copy_out(const source *self, uint64_t position, size_t count, void *to);

/* [search] The stream's search moves on to a stretch. */
void source_begin(source *self, uint64_t number);
/* [search] Has a job's samples made. Sets its `fresh`, if it is to count those that are new. */
int source_supply(source *self, search_job *job, bool counts);
/* [search] A job that counted has come back, or never will if `result` is NULL. */
void source_account(source *self, const search_job *job, const search_result *result);
/* [search] Samples before `final` are about to be handed on, and those before `unneeded` to be let
 * go, whether or not a job has read them. */
int source_let_go(source *self, uint64_t final, uint64_t unneeded);
/* [search] Waits for pushes that are still queued, which could land on newer ones. */
void source_finish(source *self);

/* [search] The host may read searched samples, of the stretch that began at a position, once they
 * have been asked for and awaited. */
int source_ask(source *self, uint64_t began, uint64_t begin, uint64_t end);
/* Likewise, of samples that no job need have read. */
int source_ask_any(source *self, uint64_t began, uint64_t begin, uint64_t end);
/* The first returns BACKEND_BUSY where the second waits. */
int source_poll(source *self);
int source_await(source *self);

static inline bool source_must_ask(const source *self) {
    return self->backends->current->keeps_samples;
}

/* [search] Moves to the spare back end, which is open. */
int source_fall_back(source *self);
/* [search] With the map guarded: the stages are to start again at a position, or as near to it as
 * the stretches from number `first` on allow. Returns where. */
uint64_t source_rewind(source *self, uint64_t first, uint64_t position);
/* [search] Has the searched samples made up to a position. */
int source_make(source *self, uint64_t position);

#endif
