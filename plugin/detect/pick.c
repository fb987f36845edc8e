#include "plugin/detect/pick.h"

#include "plugin/error.h"
#include "plugin/limits.h"

/* Several times the error of a back end's score. */
#define ROUNDING_MARGIN 5e-4

/* One row's part of one run of a result, with the rows of its reference's variants. */
typedef struct {
    picker *picker;
    const pick_target *target;
    const bank *bank;
    const bank_member *member;
    uint32_t row;
    uint64_t dwell;
    uint64_t end;       /* of the run's lags */
    uint64_t frame_lag; /* lag 0 of its first lag frame, modulo 2^64 */
    uint32_t frame_count, variants;
    size_t row_frames; /* lag frames from each row to the next */
    const lag_frame_summary *summaries;
    const candidate_cell *candidates;
    const float *thresholds; /* NULL without CFAR */
    float statistic;
    size_t next_copy;
    uint64_t last_lag; /* that has been entered */
} row_run;

int picker_make(picker *self, const bank *of) {
    if (self->bank)
        return PEAKTAG_OK;
    *self = (picker){of, calloc(plan_rows(&of->plan), sizeof *self->rows),
                     calloc(plan_rows(&of->plan), sizeof *self->secondary_peaks)};
    return self->rows && self->secondary_peaks ? PEAKTAG_OK : fail_memory("the references");
}

void picker_free(picker *self) {
    for (uint32_t row = 0; self->rows && row < plan_rows(&self->bank->plan); row++)
        free(self->rows[row].items);
    free(self->rows);
    free(self->copies.items);
    free(self->secondary_peaks);
    whitened_blocks_free(&self->whitened_blocks);
}

void picker_clear(picker *self) {
    self->copies.count = 0;
    for (uint32_t row = 0; self->secondary_peaks && row < plan_rows(&self->bank->plan); row++) {
        self->rows[row].count = 0;
        self->secondary_peaks[row] = (secondary_list){0};
    }
    whitened_blocks_free(&self->whitened_blocks);
}

/* What a back end's float32 score must reach for the exact one to be worth working out. */
static float least_score_of(const threshold_setting *threshold) {
    return (float)(threshold->score * (1 - ROUNDING_MARGIN));
}

void pick_set_thresholds(picker *self, const pick_target *target, search_job *job) {
    const bank *of = self->bank;
    const threshold_setting *threshold =
        threshold_at(target->thresholds, bank_lag_of(of, job->first));
    job->oldest_needed = self->oldest_needed;
    job->wants_near_misses = target->traces.margins != NULL;
    job->fixed_threshold = target->traces.scores ? 0 : 1;
    if (job->is_cfar) {
        if (self->needed.pfa != threshold->pfa)
            self->needed = bank_cfar_level(of, threshold->pfa);
        job->statistic = self->needed.statistic;
        job->slope = self->needed.slope;
    }
    for (; threshold && !threshold->is_cfar; threshold = threshold->next)
        job->fixed_threshold = fminf(job->fixed_threshold, least_score_of(threshold));
}

static int add_peak(const row_run *run, const candidate_lag *found, uint64_t index) {
    const bank_member *member = bank_member_of(run->bank, run->row);
    if (index >= atomic_load(&member->until))
        return PEAKTAG_OK;
    const uint64_t channel = run->row / run->bank->plan.references;
    candidate_peak made = {.index = index,
                           .lag = found->lag,
                           .dwell = run->dwell,
                           .bank = run->bank,
                           .order = tag_order(channel, member->name),
                           .row = run->row + found->variant,
                           .score = found->score,
                           .bin = found->bin,
                           .is_cfar = found->is_cfar,
                           .whitened_blocks = found->is_cfar ? &run->picker->whitened_blocks : NULL,
                           .is_unwhitened = found->is_unwhitened,
                           .whitened_score = found->whitened_score,
                           .threshold = found->threshold,
                           .statistic = found->statistic};
    const secondary_list *near = &run->picker->secondary_peaks[run->row];
    for (const secondary_peak *each = near->items; each < near->items + near->count; each++)
        if (each->lag != found->lag && made.secondary_count < MOST_SECONDARY_PEAKS - 1)
            made.secondary_peaks[made.secondary_count++] = *each;
    return candidates_add(run->target->candidates, made);
}

static lag_frame_summary summary_of(const row_run *run, uint32_t frame, uint32_t variant) {
    return run->summaries[variant * run->row_frames + frame];
}

static uint32_t candidates_in(const row_run *run, uint32_t frame, uint32_t variant) {
    const lag_frame_summary summary = summary_of(run, frame, variant);
    return summary.is_near_miss ? 0 : summary.candidates;
}

/* The candidates of each variant in a lag frame that have not been read. */
typedef struct {
    uint64_t first_lag;
    const candidate_cell *next[MAX_VARIANTS], *end[MAX_VARIANTS];
} lag_frame_reader;

static void start_lag_frame(const row_run *run, uint32_t frame, lag_frame_reader *reader) {
    const bank_plan *plan = &run->bank->plan;
    reader->first_lag = run->frame_lag + (uint64_t)frame * plan->frame;
    for (uint32_t variant = 0; variant < run->variants; variant++) {
        reader->next[variant] =
            run->candidates + lag_frame_first_candidate(plan, summary_of(run, frame, variant));
        reader->end[variant] = reader->next[variant] + candidates_in(run, frame, variant);
    }
}

/* The next lag frame in which any variant has a candidate, or the count if none has. */
static uint32_t next_lag_frame(const row_run *run, uint32_t from) {
    for (uint32_t frame = from; frame < run->frame_count; frame++)
        for (uint32_t variant = 0; variant < run->variants; variant++)
            if (candidates_in(run, frame, variant) > 0)
                return frame;
    return run->frame_count;
}

/* Gives the candidates of all the variants in order of lag. Returns false after the last. */
static bool next_candidate(const row_run *run, lag_frame_reader *reader, candidate_lag *candidate) {
    const candidate_cell *first = NULL;
    uint32_t chosen = 0;
    for (uint32_t variant = 0; variant < run->variants; variant++) {
        const candidate_cell *own = reader->next[variant];
        if (own < reader->end[variant] && (!first || own->lag < first->lag ||
                                           (own->lag == first->lag && own->score > first->score))) {
            first = own;
            chosen = variant;
        }
    }
    if (!first)
        return false;
    reader->next[chosen]++;
    const uint64_t lag = reader->first_lag + first->lag;
    *candidate =
        (candidate_lag){.lag = lag,
                        .place = (int64_t)lag,
                        .score = first->score,
                        .threshold = run->thresholds ? run->thresholds[first - run->candidates] : 0,
                        .statistic = run->statistic,
                        .bin = first->bin,
                        .variant = (uint8_t)chosen,
                        .is_cfar = run->thresholds != NULL};
    return true;
}

/* A candidate that leaves the window unbeaten is a peak, unless it is one of a dwell's images. */
static int settle_before(const row_run *run, int64_t place) {
    for (candidate_lag left; sliding_max_expire(&run->picker->rows[run->row], place, &left);)
        if (!left.beaten && left.place == (int64_t)left.lag)
            TRY(add_peak(run, &left, left.lag));
    return PEAKTAG_OK;
}

/* Adds a candidate to the sliding maximum. Only the first at each lag goes in. */
static int enter(row_run *run, const candidate_lag *candidate, int64_t spacing) {
    const bank *of = run->bank;
    if (candidate->lag >= run->member->until || candidate->lag == run->last_lag)
        return PEAKTAG_OK;
    sliding_max *row = &run->picker->rows[run->row];
    run->last_lag = candidate->lag;
    TRY(settle_before(run, candidate->place - spacing + 1));
    TRY(sliding_max_add(row, candidate));
    const uint64_t reach = bank_integrates(of) ? (uint64_t)spacing - 1 : of->plan.length / 2;
    if (run->thresholds || of->overlap > 1)
        secondary_peaks_add(&run->picker->secondary_peaks[run->row], candidate,
                            sliding_max_first(row)->place, (int64_t)min_u64(of->reach, reach));
    return PEAKTAG_OK;
}

/* Enters the row's copies that come before a candidate, or beat it on its own lag. */
static int enter_copies(row_run *run, const candidate_lag *next, int64_t spacing) {
    const copy_list *all = &run->picker->copies;
    for (; run->next_copy < all->count && all->items[run->next_copy].row == run->row;
         run->next_copy++) {
        candidate_lag copy = all->items[run->next_copy].found;
        if (copy.lag > next->lag ||
            (copy.lag == next->lag && (copy.is_minor || copy.score <= next->score)))
            break;
        if (copy.lag == next->lag && copy.variant == next->variant) {
            copy.whitened_score = next->score;
            copy.threshold = next->threshold;
        }
        TRY(enter(run, &copy, spacing));
    }
    return PEAKTAG_OK;
}

/* Enters the run's candidates, each moved by `shift`. */
static int enter_candidates(row_run *run, int64_t shift, int64_t spacing) {
    const threshold_setting *threshold = run->target->thresholds;
    run->last_lag = UINT64_MAX;
    lag_frame_reader reader;
    for (uint32_t frame = 0; (frame = next_lag_frame(run, frame)) < run->frame_count; frame++) {
        start_lag_frame(run, frame, &reader);
        for (candidate_lag candidate; next_candidate(run, &reader, &candidate);) {
            threshold = threshold_at(threshold, candidate.lag);
            candidate.place += shift;
            TRY(enter_copies(run, &candidate, spacing));
            if (candidate.is_cfar || candidate.score >= least_score_of(threshold))
                TRY(enter(run, &candidate, spacing));
        }
    }
    return enter_copies(run, &(candidate_lag){.lag = UINT64_MAX}, spacing);
}

static int pick_peaks(row_run *run) {
    const int64_t spacing =
        run->bank->pick_spacing - (run->thresholds ? run->bank->cfar_leeway : 0);
    TRY(enter_candidates(run, 0, spacing));
    return settle_before(run, (int64_t)run->end - spacing + 1);
}

/* Spacing wraps round the period, so the dwell is entered between two images of itself. Between
 * whole lags, a fractional period rules out just what its whole part does. */
static int pick_dwell(row_run *run) {
    const int64_t period = (int64_t)run->bank->plan.period_samples;
    const int64_t spacing = (int64_t)min_u64(run->bank->pick_spacing, (uint64_t)period / 2 + 1);
    run->picker->secondary_peaks[run->row] = (secondary_list){0};
    for (int64_t image = -1; image <= 1; image++)
        TRY(enter_candidates(run, image * period, spacing));
    return settle_before(run, INT64_MAX);
}

static int pick_best(const row_run *run) {
    const bank_plan *plan = &run->bank->plan;
    sliding_max *row = &run->picker->rows[run->row];
    lag_frame_reader reader;
    for (uint32_t frame = 0; frame < run->frame_count; frame++) {
        start_lag_frame(run, frame, &reader);
        for (candidate_lag candidate; next_candidate(run, &reader, &candidate);)
            TRY(sliding_max_add(row, &candidate));
        const uint64_t end = min_u64(run->frame_lag + (frame + 1ULL) * plan->frame, run->end);
        const uint64_t last_sample = end - 1 + plan->length - 1;
        const int64_t oldest_frame = (int64_t)(last_sample / plan->frame) - run->bank->history;
        for (candidate_lag left; sliding_max_expire(row, oldest_frame * plan->frame, &left);)
            continue;
        if (row->count > 0)
            TRY(add_peak(run, sliding_max_first(row), last_sample));
    }
    return PEAKTAG_OK;
}

int pick_job(picker *self, const pick_target *target, const search_job *job,
             const search_result *result) {
    const bank *from = self->bank;
    const bank_plan *plan = &from->plan;
    row_run run = {self,
                   target,
                   from,
                   .frame_count = job_run_lag_frames(plan, job),
                   .row_frames = (size_t)job->runs * job_run_lag_frames(plan, job),
                   .candidates = result->candidates,
                   .thresholds = job->is_cfar ? result->thresholds : NULL,
                   .statistic = job->statistic};
    if (job->is_cfar) {
        const uint64_t undecided = pick_frontier(self, from, job->first);
        const uint64_t first = min_u64(undecided, candidates_first_unconfirmed(target->candidates));
        const uint64_t unread = first - min_u64(first, bank_reads_before(from));
        whitened_blocks_forget(&self->whitened_blocks, unread);
        self->oldest_needed = job->origin + max_u64(unread, job->stretch - job->origin);
        copies_keep_hidden(&self->copies, plan, job, result);
        TRY(whitened_blocks_take(&self->whitened_blocks, plan, job, result, target->pool));
    }
    for (run.row = 0; run.row < plan_rows(plan); run.row += run.variants) {
        run.member = bank_member_of(from, run.row);
        run.variants = run.member->variants;
        run.summaries = result->lag_frames + run.row * run.row_frames;
        for (uint32_t number = 0; number < job->runs; number++) {
            run.dwell = job->first + number;
            const uint64_t first = bank_lag_of(from, run.dwell);
            run.end = first + job->lags;
            run.frame_lag = first - job->skew;
            if (plan->best)
                TRY(pick_best(&run));
            else
                TRY(bank_integrates(from) ? pick_dwell(&run) : pick_peaks(&run));
            run.summaries += run.frame_count;
        }
    }
    self->copies.count = 0;
    return PEAKTAG_OK;
}

int pick_rest(picker *self, const pick_target *target) {
    row_run run = {self, target, self->bank};
    for (run.row = 0; !run.bank->plan.best && run.row < plan_rows(&run.bank->plan); run.row++)
        TRY(settle_before(&run, INT64_MAX));
    return PEAKTAG_OK;
}

uint64_t pick_frontier(const picker *self, const bank *of, uint64_t searched) {
    if (of->plan.best)
        return searched + of->plan.length - 1;
    uint64_t frontier = bank_lag_of(of, searched);
    for (uint32_t row = 0; self->rows && row < plan_rows(&of->plan); row++) {
        const candidate_lag *first = sliding_max_first(&self->rows[row]);
        if (first && !first->beaten)
            frontier = min_u64(frontier, first->lag);
    }
    return frontier;
}
