#include "plugin/confirm/tasks.h"

#include "peaks/decide/confirm.h"
#include "plugin/bank/window.h"
#include "plugin/confirm/ghosts.h"
#include "plugin/confirm/overlap.h"
#include "plugin/confirm/read_peak.h"

enum { FIT_TRANSFORMS = 12, FIT_PASSES = 3 };

detection detection_of_notice(const candidate_peak *found) {
    const bank *of = found->bank;
    detection made = {found->index,
                      .event = {.kind = found->fault ? PEAKTAG_EVENT_FAULT : PEAKTAG_EVENT_GAP,
                                .offset = found->lag,
                                .lost = found->lost,
                                .cause = found->fault}};
    if (of)
        detection_of_best(&made, of,
                          &(signal_estimate){found->row, found->lag, found->score,
                                             grid_frequency(&of->plan.grid, found->bin)},
                          found->index);
    return made;
}

bool candidate_is_prescreened(const search_progress *now, const candidate_peak *found) {
    const bank *of = found->bank;
    return found->is_cfar && of->overlap == 1 && bank_integrates(of) &&
           bank_has_interferers(of, true, now->several);
}

/* One candidate stands for a dwell's whole period, and may prove to be a ghost. So its secondary
 * peaks are confirmed too, and the highest that is no ghost is reported. */
static bool keeps_secondaries(const search_progress *now, const candidate_peak *found) {
    return candidate_is_prescreened(now, found) &&
           found->bank->reach >= plan_dwell_lags(&found->bank->plan);
}

uint32_t tasks_count(const search_progress *now, const candidate_peak *found) {
    uint32_t others = 0;
    while (keeps_secondaries(now, found) && others < found->secondary_count &&
           found->secondary_peaks[others].score >= found->score * MAIN_SHARE)
        others++;
    return 1 + others;
}

/* The lags about a candidate that were searched under its threshold setting. */
static number_range lags_searched(const search_progress *now, const candidate_peak *found,
                                  const threshold_setting *threshold) {
    const bank *of = found->bank;
    uint64_t first =
        max_u64(max_u64(of->from, now->in->begin), min_u64(threshold->from, found->lag));
    uint64_t end =
        min_u64(now->in->end - of->plan.length + 1, bank_member_of(of, found->row)->until);
    if (threshold->next)
        end = min_u64(end, threshold->next->from);
    if (bank_integrates(of)) {
        first = max_u64(first, bank_lag_of(of, found->dwell));
        end = min_u64(end, bank_lag_of(of, found->dwell) + plan_dwell_lags(&of->plan));
    }
    return (number_range){(int64_t)first, (int64_t)end};
}

peak_task task_of(const confirm_context *from, const candidate_peak *found, uint32_t number) {
    const bank *of = found->bank;
    const search_progress *now = from->now;
    const threshold_setting *threshold = threshold_at(now->thresholds, found->lag);
    const secondary_peak cell = number > 0
                                    ? found->secondary_peaks[number - 1]
                                    : (secondary_peak){found->lag, 0, found->score, found->bin};
    peak_task made = {.window = bank_window(of, found->row, from->rings, now->in, cell.lag),
                      .searched = lags_searched(now, found, threshold),
                      .reach = bank_lags_about(of, found->is_cfar),
                      /* No two peaks can then move to one lag. */
                      .copy_reach = (of->pick_spacing - of->cfar_leeway - 1) / 2,
                      .earliest = (int64_t)max_u64(now->in->begin, of->from),
                      .score = cell.score,
                      .threshold = found->is_cfar ? found->threshold : threshold->score,
                      .has_overlap = of->overlap > 1,
                      .wants_model = bank_has_interferers(of, found->is_cfar, now->several),
                      .secondary_count = number > 0 ? 0 : found->secondary_count,
                      .is_cfar = found->is_cfar,
                      .is_unwhitened = found->is_unwhitened,
                      .whitened_score = found->whitened_score,
                      .statistic = found->statistic,
                      .known = from->dwell_models,
                      .known_count = from->dwell_model_count};
    made.window.whitened = found->whitened_blocks;
    made.window.dwell = found->dwell;
    made.window.bin = cell.bin;
    memcpy(made.secondary_peaks, found->secondary_peaks, sizeof made.secondary_peaks);
    if (found->is_cfar) {
        const reference_band *band = &of->plan.whitening.bands[found->row % of->plan.references];
        made.windows = band->windows;
        made.level = found->statistic + band->log_extra_cells;
    }
    return made;
}

uint64_t task_work(const candidate_peak *found) {
    const bank *of = found->bank;
    const uint64_t passes = (uint64_t)FIT_PASSES * of->plan.length * of->plan.periods + 1024;
    const uint64_t rescans = of->overlap > 1 ? of->plan.grid.count + FIT_TRANSFORMS : 0;
    return passes + (FIT_TRANSFORMS + 4 * rescans) * of->fft.size;
}

static uint64_t interferers_end_of(const bank *of, uint64_t index) {
    return index + (bank_integrates(of) ? (uint64_t)of->interferer_reach * of->plan.periods
                                        : of->plan.length);
}

/* The detection has only what the ghost test needs. Its power is the most that a fit could show. */
int task_prescreen(const confirm_context *from, const candidate_peak *found, const peak_task *task,
                   cf32 *scratch) {
    peak_window window = task_window(task, scratch);
    const uint32_t periods = window.plan->periods;
    if (periods == 1)
        return 0;
    signal_model *model = model_allocate(&window);
    if (!model)
        return PEAKTAG_ERROR_MEMORY;
    window.finite = window_finite(&window);
    model_on_grid(model, &window);
    const double energy = energy_of(model->correlations, periods) / periods / task->score;
    const double snr = task->score / task->threshold * task->statistic / periods;
    const detection on_grid = {window.lag,
                               found->order,
                               {.channel = window.channel, .peak_snr_db = 10 * log10(snr)},
                               .subband = found->bank->subband,
                               .band.passband = INFINITY,
                               .model = model,
                               .power = energy * fmin(task->score / window.reference->between, 1),
                               .energy = energy,
                               .least = peak_least_shares(task, task->score),
                               .interferers_end = interferers_end_of(found->bank, window.lag)};
    const bool is_ghost = is_plain_ghost(&on_grid, from->known->items, from->known->count, scratch);
    free(model);
    return is_ghost;
}

static bool confirm_alone(const bank *of, const peak_task *task, const peak_result *given,
                          cf32 *scratch, detection *seen) {
    if (given && !given->is_signal)
        return true;
    peak_result own = {.model = seen->model =
                           task->wants_model ? model_allocate(&task->window) : NULL};
    if (task->wants_model && !own.model)
        return false;
    if (!given)
        confirm_task(task, scratch, &own);
    else if (own.model)
        model_copy(own.model, given->model);
    detection_of_result(seen, of, given ? given : &own);
    return true;
}

bool task_finish(const confirm_context *from, const candidate_peak *found, const peak_task *task,
                 const peak_result *given, cf32 *scratch, detection *seen) {
    const bank *of = found->bank;
    if (!(task->has_overlap ? overlap_confirm(of, task, scratch, seen)
                            : confirm_alone(of, task, given, scratch, seen)))
        return false;
    const bool is_picked =
        of->overlap == 1 && of->subbands == 1 && !keeps_secondaries(from->now, found);
    for (detection *each = seen; each < seen + overlap_most_detections(of); each++) {
        if (each->event.kind == 0)
            continue;
        if (!read_peak(of, task_window(task, scratch), found->is_cfar && of->overlap == 1, each))
            return false;
        each->pass = found->pass;
        each->interferers_end = interferers_end_of(of, each->index);
        each->spacing =
            is_picked || !each->model ? 0 : of->spacing - (found->is_cfar ? of->cfar_leeway : 0);
    }
    return true;
}
