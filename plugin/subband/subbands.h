/* The sub-bands as a source of samples. They have a ring of their own, with a channel for each, and
 * a second instance of the back end reads it. Index m there is the input's index m D. On a GPU they
 * stay on the device, but for the windows that are fetched. */
#ifndef PLUGIN_SUBBAND_SUBBANDS_H
#define PLUGIN_SUBBAND_SUBBANDS_H

#include "plugin/search/channel_jobs.h"
#include "plugin/subband/plan.h"

typedef struct {
    subband_plan plan;
    settings wanted; /* the instance's, at the sub-bands' rate; it owns nothing */
    backend_set backends;
    backend *beside;            /* the instance's back end, of the kind of `backends.chosen` */
    const backend_host *lender; /* the instance's, of which `backends` has a copy */
    channel_jobs channels;      /* on the instance's back end */
    source source;
    span in;           /* what has been made, or is queued to be */
    uint64_t begin;    /* the input's first index that counts */
    uint64_t readable; /* and the first that its ring is known to hold */
    bool is_lost;      /* what had been made was on a back end that has failed */
} subbands;

/* Starts from zeroed memory that has its plan. subbands_free() follows whether or not this
 * succeeds. */
int subbands_make(subbands *self, const settings *wanted, const bank *input,
                  const backend_host *host);
void subbands_free(subbands *self);

/* Makes the bank that searches them, from the one at the input's rate. */
int subbands_make_bank(const subbands *self, const bank *input, name_list *names, bank *made);

/* Opens the channeliser on the instance's back end, and another back end like it. A second call is
 * a failover. The ring is then made, or moved, once the bank is open and says what it needs. */
int subbands_open_backend(subbands *self, backend *like, bank_shape *shape);
int subbands_attach(subbands *self, source_needs needs);

/* Passes on that the GPU has hung, whichever instance of its back end saw that. */
void subbands_share_hang(subbands *self);
void subbands_close(subbands *self);

void subbands_begin(subbands *self, const span *input, uint64_t from);

/* How far their search has come. */
typedef struct {
    uint64_t oldest;   /* their first index that it may read again */
    uint64_t frontier; /* in the input */
    bool wants_more;
} subband_progress;

/* Makes what the input allows, as far as the ring has room. Returns IDLE, WORKED or an error. */
int subbands_advance(subbands *self, const span *input, const search_goal *goal,
                     subband_progress now);

/* The first of their indices that is not before one of the input's. */
static inline uint64_t subbands_index(const subbands *self, uint64_t index) {
    return index == UINT64_MAX ? index : divide_up(index, 1ULL << self->plan.octaves);
}

#endif
