#include "plugin/confirm/confirm.h"

#include "plugin/confirm/decide.h"
#include "plugin/confirm/dwell_spread.h"
#include "plugin/confirm/ghosts.h"
#include "plugin/confirm/overlap.h"
#include "plugin/confirm/read_peak.h"
#include "plugin/detect/copies.h"

enum { FIT_TRANSFORMS = 12, FIT_PASSES = 3 };

/* The lags within reach of a candidate that were searched under the same threshold setting. */
static number_range lags_about(const search_progress *now, const candidate_peak *found) {
    const bank *of = found->bank;
    const threshold_setting *threshold = threshold_at(now->thresholds, found->lag);
    const uint64_t reach = bank_lags_about(of, found->is_cfar);
    uint64_t first = max_u64(found->lag - min_u64(found->lag, reach),
                             max_u64(of->from, min_u64(threshold->from, found->lag)));
    uint64_t end =
        min_u64(found->lag + reach + 1, threshold->next ? threshold->next->from : UINT64_MAX);
    if (bank_integrates(of)) {
        first = max_u64(first, bank_lag_of(of, found->dwell));
        end = min_u64(end, bank_lag_of(of, found->dwell) + plan_dwell_lags(&of->plan));
    }
    first = max_u64(first, now->in->begin);
    end = min_u64(end, now->in->end - of->plan.length + 1);
    end = min_u64(end, bank_member_of(of, found->row)->until);
    return (number_range){(int64_t)first, (int64_t)end};
}

/* The samples that show a CFAR candidate's background: the windows before it, or its whole dwell.
 */
static number_range context_of(const search_progress *now, const candidate_peak *found) {
    const bank *of = found->bank;
    const bank_plan *plan = &of->plan;
    const int64_t lag = (int64_t)found->lag;
    if (!found->is_cfar)
        return (number_range){lag, lag};
    if (plan->periods > 1)
        return (number_range){(int64_t)bank_lag_of(of, found->dwell),
                              (int64_t)plan_period_index(plan, found->dwell, plan->periods - 1) +
                                  plan_dwell_lags(plan) + plan->length - 1};
    const int64_t windows = plan->whitening.bands[found->row % plan->references].windows;
    return (number_range){
        max_i64(lag - windows * plan->length, (int64_t)max_u64(now->in->begin, of->from)), lag};
}

static peak_window window_of(const confirm_context *from, const candidate_peak *found) {
    const double periods = found->bank->plan.periods;
    return (peak_window){.bank = found->bank,
                         .rings = &from->source->rings,
                         .whitened = found->whitened_blocks,
                         .origin = from->now->in->origin,
                         .stretch = from->now->in->stretch,
                         .lag = found->lag,
                         .dwell = found->dwell,
                         .lags = lags_about(from->now, found),
                         .context = context_of(from->now, found),
                         .noise =
                             found->is_cfar ? found->threshold * periods / found->statistic : 0,
                         .row = found->row,
                         .bin = found->bin};
}

number_range confirm_extent(const confirm_context *from, const candidate_peak *found) {
    const peak_window window = window_of(from, found);
    const number_range own = window_extent(&window);
    return (number_range){min_i64(own.first, window.context.first),
                          max_i64(own.end, window.context.end)};
}

bool candidate_is_prescreened(const search_progress *now, const candidate_peak *found) {
    const bank *of = found->bank;
    return found->is_cfar && of->overlap == 1 && bank_integrates(of) &&
           bank_has_interferers(of, true, now->several);
}

static uint64_t interferers_end_of(const bank *of, uint64_t index) {
    return index + (bank_integrates(of) ? (uint64_t)of->interferer_reach * of->plan.periods
                                        : of->plan.length);
}

static bool fails_prescreen(const confirm_context *from, const candidate_peak *found,
                            const candidate_fit *first) {
    if (found->pass == 0)
        return false;
    detection on_grid = {found->lag, found->order, .event.channel = window_channel(&first->window),
                         .model = first->model,
                         .interferers_end = interferers_end_of(found->bank, found->lag)};
    peak_on_grid(&first->window, found, &on_grid);
    return is_plain_ghost(&on_grid, from->known->items, from->known->count, first->window.scratch);
}

/* What can be told without a fit, which is dear. In real samples, noise passes the back end's
 * threshold often, and no other test passes a low score that white noise could give. */
static bool may_pass(const confirm_context *from, const candidate_peak *found,
                     const candidate_fit *first, double score) {
    const peak_window *window = &first->window;
    const bank_plan *plan = &found->bank->plan;
    const double improper = residual_improper_if_real(window, window_frequency(window));
    if (decide_passes_cfar(found, score, improper))
        return plan->periods == 1 ||
               (!fails_prescreen(from, found, first) &&
                dwell_is_over_spread(window, score, decide_level(found, found->row), from->known));
    candidate_peak in_white = *found;
    in_white.threshold = (float)-expm1(-decide_level(found, found->row) / (plan->length - 1));
    return plan->periods == 1 &&
           (improper == 0 || score >= MAIN_SHARE || decide_passes_cfar(&in_white, score, improper));
}

static bool confirm_signals(const confirm_context *from, const candidate_peak *found,
                            peak_window window, detection *seen) {
    const bank *of = found->bank;
    const double fixed = threshold_at(from->now->thresholds, found->lag)->score;
    candidate_fit first = {window};
    if (bank_has_interferers(of, found->is_cfar, from->now->several)) {
        seen->model = first.model = model_allocate(of);
        if (!first.model)
            return false;
    }
    /* A stage may have changed the score, and a perfect match may round to just under 1. */
    const double score = found->is_cfar && !of->plan.staged_names
                             ? found->score
                             : fmin(score_at(&window, window_frequency(&window)) * (1 + 1e-6), 1);
    if (found->is_cfar ? !may_pass(from, found, &first, score) : score < fixed)
        return true;
    if (of->overlap > 1) /* the noise that the threshold stood for includes the other signals */
        first.window.noise = 0;
    peak_fit_best(&first, found);
    if (found->is_cfar || of->overlap > 1)
        first.least = peak_least_shares(found, found->is_cfar ? found->threshold : fixed, score);
    const residual_noise left = peak_residual(&first);
    first.is_over = found->is_cfar && decide_passes_cfar(found, score, left.improper);
    if (of->overlap > 1)
        return overlap_separate(&first, &left, found, fixed, seen);
    if (!found->is_cfar || decide_is_burst(&first, decide_level(found, found->row), &left))
        peak_describe(&first, left.power, seen);
    return true;
}

/* One candidate stands for a dwell's whole period, and may prove to be a ghost. So its secondary
 * peaks are confirmed too, and the highest that is no ghost is reported. */
static bool keeps_secondaries(const search_progress *now, const candidate_peak *found) {
    return candidate_is_prescreened(now, found) &&
           found->bank->reach >= plan_dwell_lags(&found->bank->plan);
}

size_t confirm_most_detections(const search_progress *now, const candidate_peak *found) {
    return keeps_secondaries(now, found) ? 1U + found->secondary_count
                                         : overlap_most_detections(found->bank);
}

static bool confirm_peak(const confirm_context *from, const candidate_peak *found, cf32 *scratch,
                         detection *seen) {
    const uint32_t others = keeps_secondaries(from->now, found) ? found->secondary_count : 0;
    const peak_window first = window_of(from, found);
    const number_range finite = window_finite(&first);
    candidate_peak each = *found;
    for (uint32_t i = 0; each.score >= found->score * MAIN_SHARE; i++) {
        peak_window window = window_of(from, &each);
        window.scratch = scratch;
        window.finite = finite;
        if (!confirm_signals(from, &each, window, &seen[i]))
            return false;
        if (i == others)
            break;
        each.lag = found->secondary_peaks[i].lag;
        each.bin = found->secondary_peaks[i].bin;
        each.score = found->secondary_peaks[i].score;
        each.secondary_count = 0;
    }
    return true;
}

/* Gives a whitened candidate's window of the samples as they came. Returns whether whitening may
 * have hidden a copy there. */
static bool copy_window_of(const confirm_context *from, const candidate_peak *found, cf32 *scratch,
                           peak_window *made) {
    const peak_window window = window_of(from, found);
    *made = window_as_it_came(window);
    made->scratch = scratch;
    return copies_are_possible(&found->bank->plan) &&
           window_is_whitened(&window, window_indices(&window, 0, 0));
}

/* The score of a window of the samples as they came, if that is a copy's; or 0. */
static float copy_score_of(const candidate_peak *found, const peak_window *window) {
    const float score = (float)score_at(window, window_frequency(window));
    return score >= copies_least_score(&found->bank->plan, found->statistic) ? score : 0;
}

static bool confirm_as(const confirm_context *from, candidate_peak found, bool is_copy,
                       cf32 *scratch, detection *seen) {
    if (is_copy) {
        found.whitened_blocks = NULL;
        found.threshold = 1;
    }
    return confirm_peak(from, &found, scratch, seen);
}

/* Whitening takes a filter's stopband for the quietest part of the band, and the filter's ripple
 * there then looks like a pair of echoes. So a whitened peak that the samples as they came do not
 * show gives way to a copy beside it, if that is confirmed and has the higher SNR. */
static bool prefer_copy(const confirm_context *from, const candidate_peak *found, cf32 *scratch,
                        detection *seen) {
    peak_window window;
    if (found->is_unwhitened || found->bank->overlap > 1 || seen->event.score > MAIN_SHARE ||
        !copy_window_of(from, found, scratch, &window))
        return true;
    /* No two peaks can then move to one lag. */
    const int64_t lag = (int64_t)found->lag,
                  reach = (found->bank->pick_spacing - found->bank->cfar_leeway - 1) / 2;
    window.lags = range_overlap(window.lags, (number_range){lag - reach, lag + reach + 1});
    candidate_peak copy = *found;
    copy.lag = window.lag = coarse_highest_lag(&window);
    copy.score = copy_score_of(found, &window);
    copy.secondary_count = 0;
    if (seen->event.score >= MAIN_SHARE * copy.score)
        return true;
    detection other = {0};
    const bool has_memory = confirm_as(from, copy, true, scratch, &other);
    const bool wins = has_memory && other.event.kind == PEAKTAG_EVENT_PEAK &&
                      other.event.peak_snr_db > seen->event.peak_snr_db;
    free(wins ? seen->model : other.model);
    *seen = wins ? other : *seen;
    return has_memory;
}

/* A copy is judged on the samples as they came, and any other candidate on the whitened ones. If it
 * fails, it may be a candidate in the other samples too, as whitening distorts a burst whose own
 * band it notches. */
static bool confirm_either(const confirm_context *from, const candidate_peak *found, cf32 *scratch,
                           detection *seen) {
    if (!confirm_as(from, *found, found->is_unwhitened, scratch, seen))
        return false;
    if (!found->is_cfar)
        return true;
    if (seen->event.kind == PEAKTAG_EVENT_PEAK && !seen->is_hidden)
        return prefer_copy(from, found, scratch, seen);
    candidate_peak other = *found;
    peak_window window;
    other.score = found->is_unwhitened ? found->whitened_score : 0;
    if (!found->is_unwhitened && copy_window_of(from, found, scratch, &window))
        other.score = copy_score_of(found, &window);
    if (other.score == 0)
        return true;
    for (size_t i = 0; i < confirm_most_detections(from->now, found); i++) {
        free(seen[i].model);
        seen[i] = (detection){0};
    }
    return confirm_as(from, other, !found->is_unwhitened, scratch, seen);
}

bool confirm_candidate(const confirm_context *from, const candidate_peak *found, cf32 *scratch,
                       detection *seen) {
    const bank *of = found->bank;
    if (!of) {
        *seen = (detection){
            found->index, .event = {.kind = found->fault ? PEAKTAG_EVENT_FAULT : PEAKTAG_EVENT_GAP,
                                    .offset = found->lag,
                                    .lost = found->lost,
                                    .cause = found->fault}};
        return true;
    }
    if (of->plan.best) {
        const signal_estimate best = {found->row, found->lag, found->score,
                                      grid_frequency(&of->plan.grid, found->bin)};
        detection_of_best(seen, of, &best, found->index);
        return true;
    }
    if (!confirm_either(from, found, scratch, seen))
        return false;
    peak_window window = window_of(from, found);
    window.scratch = scratch;
    for (detection *each = seen; each < seen + confirm_most_detections(from->now, found); each++) {
        if (!read_peak(window, found->is_cfar && of->overlap == 1, each))
            return false;
        each->interferers_end = interferers_end_of(of, each->index);
        const bool is_picked =
            of->overlap == 1 && of->subbands == 1 && !keeps_secondaries(from->now, found);
        each->spacing =
            is_picked || !each->model ? 0 : of->spacing - (found->is_cfar ? of->cfar_leeway : 0);
    }
    return true;
}

uint64_t confirm_work(const candidate_peak *found) {
    const bank *of = found->bank;
    const uint64_t passes = (uint64_t)FIT_PASSES * of->plan.length * of->plan.periods + 1024;
    const uint64_t rescans = of->overlap > 1 ? of->plan.grid.count + FIT_TRANSFORMS : 0;
    return passes + (FIT_TRANSFORMS + 4 * rescans) * of->fft.size;
}
