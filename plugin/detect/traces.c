#include "plugin/detect/traces.h"

static float odds_of(float score) {
    return fmaxf(score, 1e-15F) / fmaxf(1 - score, 1e-7F);
}

void traces_keep(const lag_traces *self, const bank *of, const threshold *thresholds,
                 const search_job *job, const search_result *result) {
    const bank_plan *plan = &of->plan;
    const bool weighed = job->is_cfar, scores = self->scores && !weighed;
    for (uint32_t number = 0; (scores || job->wants_near_misses) && number < job_tiles(plan, job); number++) {
        const job_tile tile = job_tile_of(plan, job, number);
        const uint64_t until = atomic_load(&bank_member_of(of, tile.row)->until);
        const uint64_t first = (uint64_t)(job_look_index(plan, job, tile.run, 0) + tile.start);
        const size_t hits = tile_first_hit(plan, result->tiles[number]);
        for (size_t i = hits; i < hits + result->tiles[number].hits; i++) {
            const uint64_t lag = first + result->hits[i].lag;
            const size_t place =
                ((job->origin + lag) & self->mask) * plan->channels + tile.row / plan->references;
            const float score = lag < until ? result->hits[i].score : 0;
            if (scores && score > self->scores[place])
                self->scores[place] = score;
            if (!job->wants_near_misses || score == 0)
                continue;
            const float bar =
                weighed ? result->bars[i] : (float)threshold_at(thresholds, lag)->score;
            self->margins[place] = fmaxf(self->margins[place], odds_of(score) / odds_of(bar));
        }
    }
}
