#include "host_dsp/common/periodograms.h"

enum { PADDING = 16 }; /* floats, which keep the periodograms of a median in different cache sets */

static bool plan_once(periodogram_store *self, const backend_host *host, uint32_t bins) {
    if (self->filter.passes)
        return true;
    transform_destroy(&self->fft);
    if (transform_create(&self->fft, host, bins) && filter_create(&self->filter, self->fft.lanes))
        return true;
    filter_destroy(&self->filter);
    return false;
}

static bool make_room(periodogram_store *self, size_t count) {
    if (self->slots >= count)
        return true;
    free(self->powers);
    free(self->positions);
    const size_t slots = power_of_two_from(count);
    self->powers =
        vector_allocate(slots * self->channels * (self->fft.size + PADDING), sizeof(float));
    self->positions = calloc(slots, sizeof *self->positions);
    self->slots = self->powers && self->positions ? slots : 0;
    return self->slots > 0;
}

static bool suits(const periodogram_store *self, const whitening_plan *plan) {
    return self->bins == plan->bins && self->blanker.cell == plan->blanker.cell &&
           self->blanker.span == plan->blanker.span && self->blanker.ratio == plan->blanker.ratio &&
           self->blanker.keyed == plan->blanker.keyed;
}

periodogram_store *periodogram_store_for(periodogram_store **stores, const backend_host *host,
                                         const bank_plan *plan, size_t count) {
    while (*stores && !suits(*stores, &plan->whitening))
        stores = &(*stores)->next;
    periodogram_store *self = *stores = *stores ? *stores : calloc(1, sizeof **stores);
    if (!self)
        return NULL;
    self->bins = plan->whitening.bins;
    self->blanker = plan->whitening.blanker;
    self->channels = plan->channels;
    return plan_once(self, host, self->bins) && make_room(self, count) ? self : NULL;
}

void periodogram_stores_free(periodogram_store *stores) {
    for (periodogram_store *next; stores; stores = next) {
        next = stores->next;
        free(stores->powers);
        free(stores->positions);
        filter_destroy(&stores->filter);
        transform_destroy(&stores->fft);
        free(stores);
    }
}

static size_t slot_of(const periodogram_store *self, int64_t number) {
    return (size_t)number & (self->slots - 1);
}

bool periodogram_claim(periodogram_store *self, int64_t number, uint64_t position) {
    uint64_t *kept = &self->positions[slot_of(self, number)];
    const bool is_new = *kept != position;
    *kept = position;
    return is_new;
}

float *periodogram_powers(const periodogram_store *self, int64_t number, uint32_t channel) {
    return self->powers +
           (slot_of(self, number) * self->channels + channel) * (self->fft.size + PADDING);
}
