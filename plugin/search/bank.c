#include "plugin/search/bank.h"

#include <string.h>

#include "host_dsp/pool.h"
#include "plugin/error.h"
#include "plugin/grid.h"
#include "plugin/search/noise.h"

/* Several times the error of a back end's score. */
#define GATE_MARGIN 5e-4

static int plan_bank(bank *self, const settings *wanted, uint32_t length) {
    self->plan = (bank_plan){
        .length = length,
        .channels = wanted->channels,
        .frame = wanted->frame,
        .looks = wanted->looks ? wanted->looks : 1,
        .period = wanted->period,
        .best = wanted->report == REPORT_BEST,
        .fft_size = wanted->fft_size,
    };
    self->spacing = wanted->spacing ? wanted->spacing : length;
    if (self->plan.best && (wanted->history + 1ULL) * wanted->frame < length)
        return settings_fail(wanted, "history",
                             "history = %u frames cannot hold a reference of %u samples; raise "
                             "history to %u",
                             wanted->history, length, (length - 1) / wanted->frame);
    if (wanted->fft_size && wanted->fft_size <= length)
        return settings_fail(wanted, "fft_size",
                             "fft_size = %u cannot hold a reference of %u samples; raise it or "
                             "leave it out",
                             wanted->fft_size, length);
    return grid_plan(wanted, length, &self->plan.grid);
}

int bank_create(bank **made, const settings *wanted, const reference_list *list, uint32_t length,
                name_list *names, const backend_host *host) {
    bank *self = *made = calloc(1, sizeof *self);
    if (!self)
        return fail_memory("the references");
    TRY(plan_bank(self, wanted, length));
    size_t count = 0;
    for (uint32_t i = 0; i < list->count; i++)
        count += list->items[i].length == length;

    uint64_t bytes = 0;
    cf32 *waveforms = vector_allocate(count * length, sizeof(cf32), &bytes);
    self->plan.waveforms = (const float *)waveforms;
    const size_t size = power_of_two_from(length);
    self->scratch =
        vector_allocate(SCRATCH_TRANSFORMS * size * pool_workers(host->pool), sizeof(cf32), &bytes);
    self->members = vector_allocate(count, sizeof *self->members, &bytes);
    self->rows = calloc(count * wanted->channels + 1, sizeof *self->rows);
    if (!waveforms || !self->scratch || !self->members || !self->rows ||
        !transform_create(&self->fft, host, (uint32_t)size, self->scratch, self->scratch + size))
        return fail_memory("the references");

    for (const reference *item = list->items; item < list->items + list->count; item++) {
        if (item->length != length)
            continue;
        memcpy(waveforms + (size_t)self->plan.references * length, item->samples,
               length * sizeof(cf32));
        bank_member *member = &self->members[self->plan.references++];
        member->energy = item->energy;
        member->fraction = fraction_calibrate(item->samples, length);
        noise_study_reference(self, self->plan.references - 1);
        atomic_init(&member->until, UINT64_MAX);
        TRY(names_keep(names, item->name, &member->name));
    }
    return PEAKTAG_OK;
}

void bank_destroy(bank *self) {
    if (!self)
        return;
    bank_close(self);
    for (uint32_t row = 0; row < plan_rows(&self->plan); row++)
        free(self->rows[row].items);
    transform_destroy(&self->fft);
    free(self->rows);
    free(self->members);
    free(self->scratch);
    free((void *)self->plan.waveforms);
    free(self);
}

int bank_open(bank *self, const backend *on) {
    const uint64_t waveforms = (uint64_t)self->plan.references * self->plan.length;
    self->shape = (bank_shape){.host_bytes = waveforms * sizeof(cf32)};
    TRY(on->table->open_bank(on->handle, &self->plan, &self->handle, &self->shape));
    self->table = on->table;
    return PEAKTAG_OK;
}

void bank_close(bank *self) {
    if (self->table)
        self->table->close_bank(self->handle);
    self->table = NULL;
}

float bank_gate(bank *self, const threshold *entry) {
    if (entry->pfa > 0 && entry->pfa != self->gate_pfa) {
        self->gate_pfa = entry->pfa;
        self->gate = 1;
        for (uint32_t i = 0; i < self->plan.references; i++)
            self->gate = fminf(self->gate, (float)white_noise_threshold(
                                               &self->plan, &self->members[i].alike, entry->pfa));
    }
    return (float)((entry->pfa > 0 ? self->gate : entry->score) * (1 - GATE_MARGIN));
}

float bank_lowest_gate(bank *self, const threshold *list, uint64_t lag) {
    float gate = 1;
    for (list = threshold_at(list, lag); list; list = list->next)
        gate = fminf(gate, bank_gate(self, list));
    return gate;
}

uint64_t bank_shortest(const bank *self) {
    const bank_plan *plan = &self->plan;
    if (!bank_integrates(self))
        return plan->length;
    return plan_look_index(plan, 0, plan->looks - 1) + plan_dwell_lags(plan) + plan->length - 1;
}

uint64_t bank_delay(const bank *self) {
    if (bank_integrates(self))
        return bank_shortest(self); /* later dwells round to at most one sample more */
    const uint64_t rest_of_frame = self->plan.frame - 1;
    return self->plan.best ? rest_of_frame
                           : (self->plan.length - 1) + (self->spacing - 1ULL) + rest_of_frame;
}

uint64_t bank_batch(const bank *self) {
    return (uint64_t)self->shape.limit.runs * self->shape.limit.lags * self->plan.looks;
}

uint64_t bank_until(const bank *self) {
    uint64_t until = 0;
    for (uint32_t i = 0; i < self->plan.references && until != UINT64_MAX; i++)
        until = max_u64(until, atomic_load(&self->members[i].until));
    return until;
}
