#include "plugin/bank/bank.h"

#include <string.h>

#include "host_dsp/math/energy.h"
#include "plugin/bank/blanking.h"
#include "plugin/bank/chirp_rate.h"
#include "plugin/bank/grid.h"
#include "plugin/bank/sweep.h"
#include "plugin/error.h"
#include "plugin/limits.h"
#include "plugin/settings/dwell.h"
#include "rules/cfar.h"

#define USUAL_PFA 1e-9
enum { USUAL_STEEPNESS = 20 }; /* at that pfa; references' cells differ little with it */

/* With a smaller spacing, the models of all the peaks in one window could fill the memory. */
#define MOST_MODEL_SAMPLES 0x1p23
enum { MOST_MODELS = 64 };

enum { NAMES_SHOWN = 4 };

/* With `overlap`, a candidate's reach covers all that overlaps a signal within `spacing` of it, and
 * candidates lie closer together, so that no signal in a chain is missed. A dwell's lags wrap
 * round, so one candidate may reach them all. */
static void plan_reach(bank *self) {
    const bank_plan *plan = &self->plan;
    const bool separates = self->overlap > 1;
    const bool reaches_all = bank_integrates(self) && 2.0 * self->spacing >= plan->period_samples;
    const double models = (double)plan->length / self->spacing;
    self->pick_spacing = separates && !reaches_all ? (self->spacing + 1) / 2 : self->spacing;
    self->reach = separates ? self->spacing - 1 + plan->length
                            : (uint32_t)min_u64(self->spacing - 1, plan->length / 2);
    self->interferer_reach = plan->length + (separates ? self->spacing : 0);
    if (reaches_all)
        self->reach = plan_dwell_lags(plan);
    if (bank_integrates(self))
        self->interferer_reach = plan_dwell_lags(plan);
    if (!separates && models > MOST_MODELS && models * plan->length > MOST_MODEL_SAMPLES)
        self->interferer_reach = 0;
}

static int plan_bank(bank *self, const settings *wanted, uint32_t length) {
    dwell_periods dwell;
    TRY(dwell_periods_for(wanted, length, &dwell));
    self->plan = (bank_plan){
        .length = length,
        .channels = wanted->channels,
        .frame = wanted->frame,
        .periods = dwell.periods,
        .period_samples = dwell.period_samples,
        .best = wanted->report == REPORT_BEST,
        .fft_size = wanted->fft_size,
    };
    self->sample_rate = wanted->sample_rate;
    self->is_real = format_is_real(wanted->format);
    self->has_drift = frequency_drifts(&wanted->frequency);
    self->subbands = 1;
    self->pfa_share = 1;
    self->spacing = wanted->spacing ? wanted->spacing : length;
    self->overlap = self->plan.best ? 1 : wanted->overlap;
    plan_reach(self);
    /* Bursts that touch are L apart only to within their peaks' errors. */
    if (wanted->spacing == 0 && self->overlap == 1 && dwell.period_samples == 0)
        self->cfar_leeway = (uint32_t)fit_range(self->plan.length);
    self->history = wanted->history;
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
    TRY(grid_plan(wanted, length, &self->plan.grid));
    self->plan.code_dopplers = grid_code_dopplers(wanted, &self->plan);
    return PEAKTAG_OK;
}

/* Roughly what a back end needs for the references' spectra, and for the scores of one job. */
static int check_size(const bank_plan *plan, size_t references, const settings *wanted) {
    const double size = 2.0 * (double)power_of_two_from(plan->length),
                 rows = (double)references * plan->channels;
    const double spectra =
        (double)references * grid_walk_for(&plan->grid, (uint64_t)size).classes * size;
    const double bytes =
        sizeof(cf32) * (spectra + 2 * rows * fmax(plan->period_samples, fmax(size, plan->frame)));
    const double dwell_bytes = 4.0 * sizeof(cf32) * (plan_code_dopplers(plan) - 1) *
                               plan->channels * plan->periods *
                               fmax(plan->period_samples, size / 2);
    if (dwell_bytes > MAX_BYTES)
        return settings_fail(wanted, "integrate.carrier",
                             "integrate.carrier would need %.0f GiB for %u periods, over the limit "
                             "of %.0f; shorten the dwell, or narrow frequency.min ... max",
                             dwell_bytes / (1 << 30), plan_code_dopplers(plan),
                             MAX_BYTES / (1 << 30));
    if (bytes > MAX_BYTES)
        return settings_fail(
            wanted, "references",
            "references: %zu of %u samples would need %.0f GiB, over the limit of %.0f; use fewer, "
            "raise frequency.step, or lower channels or integrate.period",
            references, plan->length, bytes / (1 << 30), MAX_BYTES / (1 << 30));
    return PEAKTAG_OK;
}

/* The scalloping loss. Half a sample costs at most 0.6 (1 - neighbour), as in a full band. */
static double share_between(double neighbour, const bank_plan *plan) {
    const double step = plan->grid.count > 1 ? grid_step(&plan->grid) * plan->length : 0.5;
    const double half_step = M_PI * fmin(step / 2, 0.5);
    return (0.4 + 0.6 * neighbour) * pow(sin(half_step) / half_step, 2);
}

/* A word is read at a sample rate of at least 16 times its band. A short filter then takes all that
 * aliases into the band down by over 100 dB. */
static bool make_word_fft(const bank *self, bank_member *member) {
    uint32_t decimation = 1;
    while (2 * decimation * 16 * known_word_band(member->word) <= 1)
        decimation *= 2;
    return !known_word_needs_filter(member->word) ||
           transform_create(&member->word_fft, self->fft.host, self->fft.size / decimation);
}

static int add_member(bank *self, const reference *item, double drift, bool is_variant,
                      name_list *names, cf32 *scratch) {
    const uint32_t number = self->plan.references++;
    cf32 *samples =
        memcpy((cf32 *)bank_waveform(self, number), item->samples, item->length * sizeof(cf32));
    drift_apply(samples, item->length, drift_middle(item->length), drift);
    bank_member *member = &self->members[number];
    bank_member *first = member;
    member->word = NULL;
    member->word_fft = (transform){0};
    for (member->variants = !is_variant; first->variants == 0;)
        first--;
    first->variants += is_variant;
    reference_traits *traits = &member->traits;
    *traits = (reference_traits){.waveform = samples, .energy = item->energy};
    TRY(spectrum_make(&traits->spectrum, samples, item->length, &self->fft, scratch,
                      &member->occupied));
    member->skirts =
        skirts_of(samples, item->length, member->occupied.centre,
                  band_least_apart(member->occupied, item->length), &self->fft, scratch);
    member->drift = drift;
    member->word = item->word ? known_word_copy(item->word) : NULL;
    if (item->word && !(member->word && make_word_fft(self, member)))
        return fail_memory("the references");
    member->aliased = item->aliased;
    traits->fraction = fraction_calibrate(samples, item->length);
    traits->first_negative =
        (uint32_t)lround((0.5 + carg(traits->fraction.carrier) / (2 * M_PI)) * self->fft.size);
    traits->next = (cf32)correlation_of(samples + 1, samples, item->length - 1);
    traits->chirp_rate = chirp_rate_of(samples, item->length);
    traits->duty_cycle = 1 / ((double)item->length * squared_powers_of(samples, item->length));
    traits->is_sweep = is_sweep(samples, traits->spectrum.edges, &self->fft, scratch);
    traits->between = share_between(cabsf(traits->next), &self->plan);
    member->correlation = cell_correlation_of(samples, &self->plan, &self->fft, scratch);
    cell_correlation_raise(&self->most_correlated, &member->correlation);
    atomic_init(&member->until, UINT64_MAX);
    TRY(names_keep(names, item->name, &member->name));
    self->names[number] = member->name.text;
    return PEAKTAG_OK;
}

int bank_make(bank *self, const settings *wanted, const reference_list *list, name_list *names,
              const backend_host *host) {
    const uint32_t length = list->items->length;
    drift_grid drifts;
    TRY(plan_bank(self, wanted, length));
    TRY(drift_plan(wanted, list, &drifts));
    const size_t count = (size_t)list->count * drifts.count;
    TRY(reference_check_room(&(reference_list){0}, count, length,
                             settings_origin(wanted, "frequency.drift.min")));
    TRY(check_size(&self->plan, count, wanted));
    self->drift_step = drifts.step;
    self->own_frequencies = list->items->frequency;

    const size_t size = bands_transform_size(length);
    cf32 *scratch = vector_allocate(max_u64(CELL_CORRELATION_TRANSFORMS, SWEEP_TRANSFORMS) * size,
                                    sizeof(cf32));
    self->plan.waveforms = vector_allocate(count * length, sizeof(cf32));
    self->members = vector_allocate(count, sizeof *self->members);
    self->names = vector_allocate(count, sizeof *self->names);
    int code = scratch && self->plan.waveforms && self->members && self->names &&
                       transform_create(&self->fft, host, (uint32_t)size)
                   ? PEAKTAG_OK
                   : fail_memory("the references");
    for (size_t i = 0; code == PEAKTAG_OK && i < count; i++) {
        const reference *item = &list->items[i / drifts.count];
        const uint32_t step = i % drifts.count;
        code = add_member(self, item, drifts.lowest + step * drifts.step,
                          item->is_variant || step > 0, names, scratch);
    }
    free(scratch);
    return code;
}

/* A signal waits for those within `spacing` in the other sub-bands. */
void bank_share_references(bank *self, uint32_t subbands, uint32_t subband) {
    self->subbands = subbands;
    self->subband = subband;
    self->pfa_share = 1.0 / subbands;
    if (subbands > 1 && !bank_integrates(self))
        self->interferer_reach =
            (uint32_t)max_u64(self->interferer_reach, max_u64(self->plan.length, self->spacing));
}

int bank_make_live(bank *self, const settings *wanted, const list_entry *entry, name_list *names) {
    *self = (bank){.plan = {entry->request.length, 1, wanted->channels, wanted->frame,
                            calloc(2ULL * entry->request.length, sizeof(float)), .periods = 1,
                            .best = wanted->report == REPORT_BEST},
                   .members = calloc(1, sizeof *self->members),
                   .sample_rate = wanted->sample_rate,
                   .is_live = true};
    if (!self->plan.waveforms || !self->members)
        return fail_memory("a live reference");
    self->members->variants = 1;
    self->members->until = UINT64_MAX;
    return names_keep(names, entry->name, &self->members->name);
}

static real_channels real_channels_of(const bank *self) {
    static const double whole_input = 0;
    const real_channels all = self->channel_centres
                                  ? (real_channels){self->channel_centres, self->plan.channels}
                                  : (real_channels){&whole_input, 1};
    return self->is_real ? all : (real_channels){0};
}

int bank_allow_whitening(bank *self, whitening_reach reach, bool at_once) {
    bank_plan *plan = &self->plan;
    if (plan->best)
        return PEAKTAG_OK;
    const real_channels real = real_channels_of(self);
    cf32 *scratch = vector_allocate((size_t)BAND_TRANSFORMS * self->fft.size, sizeof(cf32));
    const int code = scratch ? bands_plan(plan, reach, real, &self->fft, scratch)
                             : fail_memory("the references");
    free(scratch);
    TRY(code);
    TRY(blanking_plan(plan, real));
    plan->whitening.at_once = at_once;
    plan->whitening.returns_all = self->overlap > 1;
    reference_band *bands = (reference_band *)plan->whitening.bands;
    for (uint32_t i = 0, variants = 1; i < plan->references; i++) {
        variants = self->members[i].variants ? self->members[i].variants : variants;
        bands[i].log_extra_cells = (float)log(
            variants * independent_cells(&self->members[i].correlation, plan, USUAL_STEEPNESS) /
            independent_cells(&self->most_correlated, plan, USUAL_STEEPNESS));
    }
    return PEAKTAG_OK;
}

static double peaks_of(const void *surface, double steepness) {
    const bank *self = surface;
    return independent_cells(&self->most_correlated, &self->plan, steepness) / self->pfa_share;
}

cfar_level bank_cfar_level(const bank *self, double pfa) {
    return cfar_level_for(peaks_of, self, self->plan.periods, pfa);
}

int bank_allow_screening(bank *self, const settings *wanted) {
    bank_plan *plan = &self->plan;
    if (!wanted->screen || plan->best || wanted->scores || wanted->margins || plan->staged_names)
        return PEAKTAG_OK;
    cf32 *scratch = vector_allocate((size_t)STRIDE_LOSS_TRANSFORMS * self->fft.size, sizeof(cf32));
    if (!scratch)
        return fail_memory("the references");
    stride_losses_of(plan, &self->fft, scratch, &self->screen);
    free(scratch);
    /* A threshold may come down later, so it counts for no more than the default pfa. */
    self->screen.statistic =
        bank_cfar_level(self, wanted->is_fixed ? USUAL_PFA : wanted->pfa).statistic;
    if (wanted->is_fixed)
        self->screen.statistic = fminf(self->screen.statistic,
                                       (float)(wanted->threshold * plan->length * plan->periods));
    plan->screen = &self->screen;
    return PEAKTAG_OK;
}

void bank_free(bank *self) {
    bands_free(&self->plan.whitening);
    transform_destroy(&self->fft);
    for (uint32_t i = 0; self->members && i < self->plan.references; i++) {
        free(self->members[i].traits.spectrum.smooth);
        free(self->members[i].word);
        transform_destroy(&self->members[i].word_fft);
    }
    free(self->members);
    free((void *)self->names);
    free((void *)self->plan.waveforms);
}

uint64_t bank_shortest(const bank *self) {
    const bank_plan *plan = &self->plan;
    if (!bank_integrates(self))
        return plan->length;
    return plan_period_index(plan, 0, plan->periods - 1) + plan_dwell_lags(plan) + plan->length - 1;
}

uint64_t bank_steady_delay(const bank *self, bool whitened) {
    const bank_plan *plan = &self->plan;
    const uint64_t ahead =
        whitened && bank_can_whiten(self) ? whitening_ahead(&plan->whitening) : 0;
    if (bank_integrates(self))
        return bank_shortest(self) + ahead; /* later dwells round to at most one sample more */
    const uint64_t rest_of_frame = plan->frame - 1;
    return plan->best ? rest_of_frame
                      : (plan->length - 1) + (self->pick_spacing - 1ULL) + rest_of_frame + ahead;
}

uint64_t bank_delay(const bank *self, bool whitened) {
    return max_u64(bank_steady_delay(self, whitened),
                   whitened ? whitening_start(&self->plan.whitening) : 0);
}

bool bank_has_interferers(const bank *self, bool is_cfar, bool several) {
    return self->interferer_reach > 0 &&
           (self->overlap > 1 || self->subbands > 1 ||
            (is_cfar && (several || self->spacing < self->plan.length)));
}

/* A fixed threshold has no secondary peaks. Its fits move under `spacing` / 2, so no two meet. */
uint32_t bank_lags_about(const bank *self, bool is_cfar) {
    if (is_cfar || self->overlap > 1)
        return self->reach;
    return (uint32_t)min_u64(min_u64(self->reach, (self->spacing - 1) / 2),
                             (uint64_t)lround(fit_range(self->plan.length)));
}

/* A dwell's candidates all come at once. */
confirm_reach bank_reach(const bank *self, bool whitened, bool several) {
    if (self->plan.best || bank_integrates(self))
        return (confirm_reach){0};
    const uint32_t interferers =
        bank_has_interferers(self, whitened, several) ? self->interferer_reach : 0;
    return (confirm_reach){self->overlap > 1 ? self->reach : 0, bank_lags_about(self, whitened),
                           max_u64(interferers, whitened ? self->word_reach : 0)};
}

uint64_t bank_until(const bank *self) {
    uint64_t until = 0;
    for (uint32_t i = 0; i < self->plan.references && until != UINT64_MAX; i++)
        until = max_u64(until, atomic_load(&self->members[i].until));
    return until;
}

uint32_t bank_members_in_use(const bank *self) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < self->plan.references; i++)
        count += member_is_in_use(self, &self->members[i]);
    return count;
}

void bank_describe_references(const bank *self, FILE *out) {
    const bank_plan *plan = &self->plan;
    (void)fprintf(out, "\nreferences  %u of %u samples:", bank_members_in_use(self), plan->length);
    for (uint32_t i = 0, shown = 0; i < plan->references && shown <= NAMES_SHOWN; i++)
        if (member_is_in_use(self, &self->members[i]))
            (void)fprintf(out, " %s", shown++ < NAMES_SHOWN ? self->members[i].name.text : "...");
    (void)fputc('\n', out);
    if (self->has_drift)
        (void)fprintf(out,
                      "  drift     %.6g Hz a second for the first step, and %.6g more for each\n",
                      self->members->drift * pow(self->sample_rate, 2),
                      self->drift_step * pow(self->sample_rate, 2));
}

void bank_describe_grid(const bank *self, const settings *wanted, FILE *out) {
    const double rate = self->sample_rate;
    const bank_plan *plan = &self->plan;
    const frequency_grid *grid = &plan->grid;
    if (grid->count == 1)
        (void)fprintf(out, "  grid      %.10g Hz only\n", grid->lowest * rate);
    else
        (void)fprintf(out, "  grid      %u frequencies, %.10g to %.10g Hz by %.10g\n", grid->count,
                      grid->lowest * rate, grid_frequency(grid, grid->count - 1) * rate,
                      grid_step(grid) * rate);
    if (plan->best || wanted->is_fixed)
        return;
    const cfar_level needed = bank_cfar_level(self, wanted->pfa);
    const search_job job = {.statistic = needed.statistic, .slope = needed.slope};
    const double statistic = statistic_for(&job, plan->whitening.bands);
    (void)fprintf(out, "  threshold %.4g in white noise, or %.1f dB over any noise at the output\n",
                  white_noise_threshold(plan, &job, plan->whitening.bands),
                  10 * log10(statistic / plan->periods));
    (void)fprintf(out, "  whitening in bins of %.4g Hz\n", rate / plan->whitening.bins);
}
