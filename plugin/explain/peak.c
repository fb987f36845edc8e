#include "plugin/explain/peak.h"

#include "host_dsp/math/energy.h"
#include "plugin/explain/parts.h"

/* The exact score has float32 samples' rounding in it, so a perfect match may fall short of 1. */
#define SCORE_ROUNDING 1e-6
#define CLOSE_COPY 0.75 /* a score; a 13-chip code with one chip wrong has 0.72 */

/* With less than this kept, the gains have changed which parts of the reference count. */
#define MOSTLY_KEPT 0.9

static void fit_alone(suspect *self, fit_point from) {
    self->wanted = residue_prepare(&self->site);
    self->fit = fit_signal(&self->site, &self->wanted, from,
                           self->model ? self->model->correlations : NULL);
}

void peak_fit_from(suspect *self, fit_point from) {
    fit_alone(self, from);
    if (self->model)
        model_fill(self->model, &self->site, &self->wanted, &self->fit);
}

void peak_fit(suspect *self) {
    peak_fit_from(self, coarse_estimate(&self->site));
}

/* A rival is passed over if no place between the cells could lift it over the best so far. */
static void fit_best(suspect *self, const find *found) {
    const double between = bank_member_of(self->site.bank, self->site.row)->between;
    bool overwritten = false;
    peak_fit(self);
    for (const rival *each = found->rivals; each < found->rivals + found->rival_count; each++) {
        if (each->score < between * self->fit.score || (int64_t)each->lag < self->site.lags.first ||
            (int64_t)each->lag >= self->site.lags.end)
            continue;
        suspect other = *self;
        other.site.lag = each->lag;
        other.site.bin = each->bin;
        fit_alone(&other, coarse_estimate(&other.site));
        overwritten = true;
        if (other.fit.score > self->fit.score * (1 + 10 * SCORE_ROUNDING))
            *self = other;
    }
    if (overwritten)
        peak_fit_from(self, self->fit.at);
}

residue peak_residue(const suspect *self) {
    return residue_of(&self->site, &self->wanted, self->fit.at.frequency, self->fit.at.delay);
}

/* Real samples, or BPSK against BPSK, put a correlation's noise along one line. That doubles its
 * mean there and halves its degrees of freedom, which the bar does not know. */
bool peak_clears(const suspect *self, double height, double needed, double improper) {
    const double looks = self->site.bank->plan.looks, more = 1 + improper;
    return height >= needed &&
           (height >= 2 * needed ||
            log_chance_over(looks / more, height / more) <= log_chance_over(looks, needed));
}

static bool is_firm(suspect *self, const find *found, double score) {
    const double needed = found->height;
    const double height =
        needed * log1p(-fmin(score, 1 - 1e-9)) / log1p(-fmin(found->bar, 1 - 1e-9));
    if (height >= 2 * needed || !(height >= needed))
        return height >= needed;
    self->wanted = residue_prepare(&self->site);
    const residue left = residue_of(&self->site, &self->wanted, site_frequency(&self->site), 0);
    return peak_clears(self, height, needed, left.improper);
}

/* What is left of a strong burst is mostly its own distortion: a late arrival, an echo, a carrier
 * between two bins. With few degrees of freedom, that keeps it from clearing its own window. */
static bool deserves_second_look(const peak_site *site, const find *found, double score) {
    const bool real = format_is_real(site->rings->input.format);
    return found->score < found->bar || (!real && score >= found->bar);
}

/* Of the first look, against the signal as it would arrive through the gains. */
static parted_window measure_parts(const suspect *self) {
    const peak_site *site = &self->site;
    const cf32 *copy = self->wanted.kept < MOSTLY_KEPT
                           ? fit_arrival(site, &self->wanted, self->fit.at, 0)
                           : fit_filter(site);
    return parts_measure(site_read(site, 0, site_scratch(site, SPECTRUM)), copy,
                         site->bank->plan.length);
}

static bool passes_second_look(const suspect *self, const find *found) {
    const parted_window window = measure_parts(self);
    const bool is_one_look = self->site.bank->plan.looks == 1;
    return fmax(self->fit.score, is_one_look ? part_score(&window.whole) : 0) >= CLOSE_COPY ||
           residue_agreement(&self->site, &self->wanted, self->fit.at.frequency) >= found->height;
}

static least_shares least_for(const bank_plan *plan, const find *found, double bar, double score,
                              bool firm) {
    const double white = -expm1(-found->height / ((double)plan->length * plan->looks));
    return (least_shares){firm ? bar / score : 0.5, fmax(bar, white) / score};
}

void peak_glance(const peak_site *site, const find *found, sighting *seen) {
    const bank_plan *plan = &site->bank->plan;
    const double over_bar = found->score / found->bar;
    model_glance(seen->model, site);
    seen->energy = energy_of(seen->model->correlations, plan->looks) / plan->looks / found->score;
    seen->power =
        seen->energy * fmin(found->score / bank_member_of(site->bank, site->row)->between, 1);
    seen->least = least_for(plan, found, found->bar, found->score, over_bar >= 1);
    seen->event.peak_snr_db = 10 * log10(over_bar * found->height / plan->looks);
}

bool peak_choose(suspect *self, const find *found, double threshold) {
    const peak_site *site = &self->site;
    const bank_plan *plan = &site->bank->plan;
    const bool weighed = found->is_cfar;
    const double score =
        !weighed || plan->staged_names ? score_at(site, site_frequency(site)) : found->score;
    const bool firm =
        weighed ? is_firm(self, found, score) : score >= threshold * (1 - SCORE_ROUNDING);
    if (!firm && !(weighed && deserves_second_look(site, found, score)))
        return false;
    fit_best(self, found);
    self->least = least_for(plan, found, weighed ? found->bar : threshold, score, firm);
    return firm || passes_second_look(self, found);
}

/* A dwell's looks have no common phase to add their parts in. */
bool peak_is_partial(const suspect *self, double noise) {
    if (self->site.bank->plan.looks > 1)
        return false;
    const parted_window window = measure_parts(self);
    return parts_are_uneven(&window, noise / self->wanted.kept);
}

void peak_describe(const suspect *self, double noise, sighting *seen) {
    const signal_fit *fit = &self->fit;
    peak_site as_it_came = self->site;
    as_it_came.excerpts = NULL;
    as_it_came.left = NULL;
    as_it_came.lag = fit_nearest_lag(&self->site, fit);
    const double moved = (double)(int64_t)(as_it_came.lag - self->site.lag);
    const double fraction = fmin(fmax(fit->at.delay - moved, -0.5), 0.5);
    const double turns = fit->at.frequency * moved - fit->carrier * fraction;
    const double energy = bank_member_of(self->site.bank, self->site.row)->energy;
    const signal_estimate peak = {
        .row = self->site.row,
        .offset = as_it_came.lag,
        .score = score_at(&as_it_came, fit->at.frequency),
        .frequency = fit->at.frequency,
        .fraction = fraction,
        .phase = fit->phase + 2 * M_PI * turns,
        .gain = sqrt(fit->power / energy) / self->wanted.kept,
        .power = fit->power,
        .noise = noise};
    if (peak.score == 0 || fit->score == 0) /* silence, but for the filter's rounding */
        return;
    sighting_of_peak(seen, self->site.bank, &peak);
    seen->energy = fit->power / fit->score;
    seen->least = self->least;
}
