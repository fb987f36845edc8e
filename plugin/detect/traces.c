#include "plugin/detect/traces.h"

static float odds_of(float score) {
    return fmaxf(score, 1e-15F) / fmaxf(1 - score, 1e-7F);
}

float margin_over(float score, float threshold) {
    return odds_of(score) / odds_of(threshold);
}

void traces_keep(const lag_traces *self, const bank *of, const threshold_setting *thresholds,
                 const search_job *job, const search_result *result) {
    const bank_plan *plan = &of->plan;
    const bool scores = self->scores && !job->is_cfar;
    const uint32_t subbands = (uint32_t)max_u64(self->subbands, 1);
    if (!scores && !job->wants_near_misses)
        return;
    for (uint32_t number = 0; number < job_lag_frames(plan, job); number++) {
        const job_lag_frame frame = job_lag_frame_of(plan, job, number);
        const uint64_t until = atomic_load(&bank_member_of(of, frame.row)->until);
        const uint64_t first = (uint64_t)(job_period_index(plan, job, frame.run, 0) + frame.start);
        const size_t candidates = lag_frame_first_candidate(plan, result->lag_frames[number]);
        for (size_t i = candidates; i < candidates + result->lag_frames[number].candidates; i++) {
            const uint64_t lag = first + result->candidates[i].lag;
            const uint64_t position = ((job->origin + lag) << self->octaves) + self->shift;
            const size_t place = (position & self->mask) * (plan->channels / subbands) +
                                 frame.row / plan->references / subbands;
            const float score = lag < until ? result->candidates[i].score : 0;
            if (scores && score > self->scores[place])
                self->scores[place] = score;
            if (!job->wants_near_misses || score == 0)
                continue;
            const float threshold =
                job->is_cfar ? result->thresholds[i] : (float)threshold_at(thresholds, lag)->score;
            self->margins[place] = fmaxf(self->margins[place], margin_over(score, threshold));
        }
    }
}
