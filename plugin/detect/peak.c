#include "plugin/detect/peak.h"

#include "plugin/bank/chance.h"
#include "plugin/detect/refine.h"
#include "plugin/detect/residue.h"

/* The exact score has float32 samples' rounding in it, so a perfect match may fall short of 1. */
#define SCORE_ROUNDING 1e-6
#define CLOSE_COPY 0.75 /* a score; a 13-chip code with one chip wrong has 0.72 */

/* Finite at scores of 0 and 1 too. */
static double snr_db_of(double score) {
    return 10 * log10(fmax(score, 1e-15) / fmax(1 - score, SCORE_ROUNDING / 10));
}

static void describe(const peak_site *site, const peak_estimate *peak, double score,
                     peaktag_event *event) {
    event->kind = PEAKTAG_EVENT_PEAK;
    event->score = score;
    event->frequency = peak->frequency;
    event->fraction = peak->fraction;
    event->phase = peak->phase;
    event->gain = sqrt(peak->power / bank_member_of(site->bank, site->row)->energy);
    event->snr_db = snr_db_of(score);
    event->peak_snr_db = event->snr_db + 10 * log10(site->bank->plan.length - 1);
}

bool peak_over_threshold(const peak_site *site, double threshold, peaktag_event *event) {
    const peak_estimate peak = refine_peak(site, &bank_member_of(site->bank, site->row)->fraction);
    if (peak.grid_score < threshold * (1 - SCORE_ROUNDING))
        return false;
    describe(site, &peak, peak.score, event);
    return true;
}

/* Real samples, or BPSK against BPSK, put a correlation's noise along one line. That doubles its
 * mean there and halves its degrees of freedom, which the bar does not know. */
static bool clears(const peak_site *site, const weighed_reference *wanted, const find *found,
                   double score) {
    const double looks = site->bank->plan.looks, needed = found->height;
    const double height =
        needed * log1p(-fmin(score, 1 - 1e-9)) / log1p(-fmin(found->bar, 1 - 1e-9));
    if (height >= 2 * needed || !(height >= needed))
        return height >= needed;
    const double on_grid = grid_frequency(&site->bank->plan.grid, site->bin);
    const double more = 1 + residue_of(site, wanted, on_grid, 0).improper;
    return log_chance_over(looks / more, height / more) <= log_chance_over(looks, needed);
}

/* What is left of a strong burst is mostly its own distortion: a late arrival, an echo, a carrier
 * between two bins. With few degrees of freedom, that keeps it from clearing its own window. */
static bool deserves_second_look(const peak_site *site, const find *found, double score) {
    const bool real = format_is_real(site->rings->input.format);
    return found->score < found->bar || (!real && score >= found->bar);
}

static bool passes_second_look(const peak_site *site, const weighed_reference *wanted,
                               const find *found, const peak_estimate *peak) {
    return peak->score >= CLOSE_COPY ||
           residue_agreement(site, wanted, peak->frequency) >= found->height;
}

bool peak_over_bar(const peak_site *site, const find *found, peaktag_event *event) {
    const bank_plan *plan = &site->bank->plan;
    const weighed_reference wanted = residue_prepare(site);
    const double on_grid = grid_frequency(&plan->grid, site->bin);
    const double score = plan->staged_names ? score_at(site, on_grid) : found->score;
    const bool is_firm = clears(site, &wanted, found, score);
    if (!is_firm && !deserves_second_look(site, found, score))
        return false;
    const peak_estimate peak = refine_peak(site, &wanted.fraction);
    if (!is_firm && !passes_second_look(site, &wanted, found, &peak))
        return false;

    peak_site as_it_came = *site;
    as_it_came.excerpts = NULL;
    const double reported = site->excerpts ? score_at(&as_it_came, peak.frequency) : peak.score;
    if (reported == 0) /* silence, but for the filter's rounding */
        return false;
    describe(site, &peak, reported, event);
    const double noise = residue_of(site, &wanted, peak.frequency, peak.fraction).power;
    event->gain /= wanted.kept;
    event->peak_snr_db = 10 * log10(fmin(fmax(peak.power / (noise + 1e-300), 1e-15), 1e15));
    return true;
}
