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
    uint64_t behind;  /* the most of `history` and what whitening and channelisers read */
    uint64_t kept;    /* `behind`, plus what remove_dc and the stages read before it */
    uint64_t bytes;   /* on the host */

    /* For [search] calls. */
    ring_pair rings;
    feeder feeder;
    fetcher fetcher;
    uint64_t claimed;    /* samples before this position have been in a job, or never will be */
    uint64_t settled;    /* the position after the last sample of any finished job */
    uint64_t non_finite; /* counted, for the owner to take */
} source;

/* What the searches need of the ring, in samples. */
typedef struct {
    uint64_t behind, ahead; /* of the last sample that has been handed on */
    uint64_t dc_samples;
    uint64_t settling; /* behind it too, but references that are added later need not count on it */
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
/* [search] Queues the stages for a job's samples and, if `counts`, sets its `fresh`. */
int source_supply(source *self, search_job *job, bool counts);
/* [search] A job that counted has come back, or never will if `result` is NULL. */
void source_account(source *self, const search_job *job, const search_result *result);
/* [search] Samples before `final` are about to be handed on, and those before `unneeded` to be
 * freed, whether or not a job has read them. */
int source_let_go(source *self, uint64_t final, uint64_t unneeded);
/* [search] Waits for pushes that are still queued, which could land on newer ones. */
void source_finish(source *self);

/* [search] Whether the samples lie on the device alone, so that source_ask() does anything. */
static inline bool source_must_fetch(const source *self) {
    return self->backends->current->keeps_samples;
}

/* [search] Asks for searched samples that a finished job has read, in the stretch that began at
 * `began`. The host may read them after source_await(). */
int source_ask(source *self, uint64_t began, uint64_t begin, uint64_t end);
/* As source_ask(), for samples that no job need have read. */
int source_ask_any(source *self, uint64_t began, uint64_t begin, uint64_t end);
int source_await(source *self);

/* [search] Moves to the spare back end, which is open. */
int source_fall_back(source *self);
/* [search] With the timeline locked: restarts the feeder at a position, or as near as stretches
 * from number `first` on allow. Returns the position, or 0 if there are no stages. */
uint64_t source_rewind(source *self, uint64_t first, uint64_t position);

#endif
