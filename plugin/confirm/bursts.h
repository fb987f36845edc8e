/* Cuts a peak's burst from the searched samples, and corrects it by the peak's estimates. */
#ifndef PLUGIN_CONFIRM_BURSTS_H
#define PLUGIN_CONFIRM_BURSTS_H

#include "plugin/confirm/detection.h"
#include "plugin/input/source.h"
#include "readers/resample.h"

typedef struct {
    uint32_t before, length; /* `length` is 0 if no bursts are wanted */
    resampler between;       /* with no table, if bursts are not corrected */
    cf32 *scratch;
} burst_cutter;

/* bursts_free() follows whether or not this succeeds. */
int bursts_make(burst_cutter *self, const settings *wanted);
void bursts_free(burst_cutter *self);

/* The samples that are read before a peak's, and from it on. */
static inline uint64_t bursts_behind(const burst_cutter *self) {
    return self->before + self->between.half;
}

static inline uint64_t bursts_ahead(const burst_cutter *self) {
    return self->length + self->between.half - self->before;
}

/* Requests the burst's samples for the host. source_await() follows. */
int bursts_ask(const burst_cutter *self, source *from, const span *in, const peaktag_event *peak);

/* Writes up to `length` samples, and says in the event which they are. */
void bursts_cut(const burst_cutter *self, const source *from, const span *in, reference_terms terms,
                peaktag_event *peak, cf32 *out);

#endif
