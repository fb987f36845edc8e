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

periodogram_store *periodogram_store_for(periodogram_store stores[STORE_SIZES],
                                         const backend_host *host, const bank_plan *plan,
                                         size_t count) {
    periodogram_store *self = &stores[log2_of(plan->whitening.bins) % STORE_SIZES];
    self->channels = plan->channels;
    return plan_once(self, host, plan->whitening.bins) && make_room(self, count) ? self : NULL;
}

void periodogram_stores_free(periodogram_store stores[STORE_SIZES]) {
    for (size_t i = 0; i < STORE_SIZES; i++) {
        free(stores[i].powers);
        free(stores[i].positions);
        filter_destroy(&stores[i].filter);
        transform_destroy(&stores[i].fft);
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
