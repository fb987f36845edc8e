#include "plugin/bank/bank.h"

#include <string.h>

#include "host_dsp/pool.h"
#include "plugin/runtime/eventcount.h"
#include "plugin/error.h"
#include "plugin/bank/grid.h"
#include "plugin/limits.h"
#include "plugin/search/jobs.h"
#include "plugin/detect/noise.h"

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

/* Roughly what a back end needs for the references' spectra, and for the scores of one job. */
static int check_size(const bank_plan *plan, size_t references, const settings *wanted) {
    const double size = 2.0 * (double)power_of_two_from(plan->length),
                 rows = (double)references * plan->channels;
    const double spectra =
        (double)references * grid_walk_for(&plan->grid, (uint64_t)size).classes * size;
    const double bytes =
        sizeof(cf32) * (spectra + 2 * rows * fmax(plan->period, fmax(size, plan->frame)));
    if (bytes > MAX_BYTES)
        return settings_fail(
            wanted, "references",
            "references: %zu of %u samples would need %.0f GiB, over the limit of %.0f; use fewer, "
            "raise frequency.step, or lower channels or integrate.period",
            references, plan->length, bytes / (1 << 30), MAX_BYTES / (1 << 30));
    return PEAKTAG_OK;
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

    TRY(check_size(&self->plan, count, wanted));

    uint64_t bytes = 0;
    cf32 *waveforms = vector_allocate(count * length, sizeof(cf32), &bytes);
    self->plan.waveforms = (const float *)waveforms;
    const size_t size = power_of_two_from(length);
    self->scratch =
        vector_allocate(SCRATCH_TRANSFORMS * size * pool_workers(host->pool), sizeof(cf32), &bytes);
    self->members = vector_allocate(count, sizeof *self->members, &bytes);
    self->names = vector_allocate(count, sizeof *self->names, &bytes);
    self->rows = calloc(count * wanted->channels + 1, sizeof *self->rows);
    if (!waveforms || !self->scratch || !self->members || !self->names || !self->rows ||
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
        self->names[member - self->members] = member->name.text;
    }
    return PEAKTAG_OK;
}

int bank_create_one(bank **made, const settings *wanted, const peaktag_reference *given,
                    name_list *names, const backend_host *host) {
    reference_list list = {0};
    int code = reference_add_given(&list, given);
    if (code == PEAKTAG_OK)
        code = bank_create(made, wanted, &list, list.items->length, names, host);
    reference_list_free(&list);
    return code;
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
    free((void *)self->names);
    free(self->scratch);
    free((void *)self->plan.waveforms);
    free(self);
}

int bank_place_on(const bank *self, backend *on, bank_place *place) {
    const uint64_t waveforms = (uint64_t)self->plan.references * self->plan.length;
    *place = (bank_place){.shape.host_bytes = waveforms * sizeof(cf32)};
    TRY(on->table->open_bank(on->handle, &self->plan, &place->handle, &place->shape));
    place->backend = on;
    return PEAKTAG_OK;
}

int bank_open(bank *self, backend *on) {
    return bank_place_on(self, on, &self->on);
}

static void leave(bank_place *place) {
    if (place->backend && !atomic_load(&place->backend->hung))
        place->backend->table->close_bank(place->handle);
    place->backend = NULL;
}

void bank_close(bank *self) {
    leave(&self->on);
    leave(&self->left);
}

int bank_start(bank *self) {
    const search_job *job = bank_next_job(self);
    self->started += jobs_advance(self, job);
    const int64_t now = self->started_ns[job - self->jobs] = now_ns();
    if (self->in_flight++ == 0)
        self->waiting_ns = now;
    return self->on.backend->table->start(self->on.handle, (uint32_t)(job - self->jobs), job);
}

int bank_collect(bank *self, double timeout, search_result *result) {
    backend *on = self->on.backend;
    const bool late = backend_is_late(self->waiting_ns, timeout);
    const int code = backend_answer(on, on->table->collect(self->on.handle, self->oldest, result),
                                    late, timeout);
    if (code == PEAKTAG_OK) {
        self->oldest = (self->oldest + 1) % self->on.shape.slots;
        self->in_flight--;
        self->waiting_ns = now_ns();
    }
    return code;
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
    return (uint64_t)self->on.shape.limit.runs * self->on.shape.limit.lags * self->plan.looks;
}

uint64_t bank_until(const bank *self) {
    uint64_t until = 0;
    for (uint32_t i = 0; i < self->plan.references && until != UINT64_MAX; i++)
        until = max_u64(until, atomic_load(&self->members[i].until));
    return until;
}
