#include "host_dsp/common/cfar_vector.h"

#include "host_dsp/math/vector.h"

typedef struct {
    float of[STEPS_AT_ONCE];
} step_values;

/* of[i] is the sum of values[k + i] over the k in `places`. A running sum would lose the precision
 * of a quiet window after a loud one. */
ALWAYS_INLINE step_values sums_along(const float *values, number_range places) {
    float8 early[2] = {0}, late[2] = {0};
    int64_t k = places.first;
    for (; k < places.end; k += 2) {
        for (int odd = 0; odd < 2 && k + odd < places.end; odd++) {
            early[odd] += READ8(values + k + odd);
            late[odd] += READ8(values + k + odd + 8);
        }
    }
    const float8 both[2] = {early[0] + early[1], late[0] + late[1]};
    step_values sums;
    memcpy(&sums, both, sizeof sums);
    return sums;
}

VECTORISED float highest_sum(const float *values, size_t count, size_t each) {
    float highest = 0;
    for (size_t first = 0; first + each <= count; first += STEPS_AT_ONCE) {
        const step_values sums = sums_along(values + first, (number_range){0, (int64_t)each});
        for (size_t i = 0; i < min_u64(STEPS_AT_ONCE, count + 1 - each - first); i++)
            highest = larger(sums.of[i], highest);
    }
    return highest;
}

/* The scalar path: for dwells, and for steps too near the start of their stretch. */
static void take_singly(const row_noise *noise, uint32_t run, uint32_t first_step, uint32_t count,
                        step_thresholds *thresholds) {
    for (uint32_t i = 0; i < count; i++) {
        const cfar_step step = cfar_step_of(noise->plan, noise->job, noise->extent, noise->band,
                                            noise->powers.total, run, first_step + i);
        const size_t block = step_block(noise->plan, noise->extent, step.index);
        const step_threshold threshold =
            cfar_threshold_of(noise->plan, noise->job, noise->extent, &step,
                              noise->in_blocks[block * noise->blocks_apart], noise->powers);
        thresholds->least[i] = threshold.least;
        thresholds->cfar[i] = threshold.cfar;
    }
}

/* The fields of each step's block_band. */
typedef struct {
    step_values steady, narrowing, removed;
} step_bands;

ALWAYS_INLINE void set_band(step_bands *all, uint32_t i, block_band own) {
    all->steady.of[i] = own.steady;
    all->narrowing.of[i] = own.narrowing;
    all->removed.of[i] = own.removed;
}

ALWAYS_INLINE void take_blocks(const row_noise *noise, int64_t index, uint32_t count,
                               step_bands *bands) {
    const bank_plan *plan = noise->plan;
    const int64_t apart = step_lags(&plan->whitening);
    const size_t first = step_block(plan, noise->extent, index);
    const bool in_one_block = first == step_block(plan, noise->extent, index + (count - 1) * apart);
    for (uint32_t i = 0; i < STEPS_AT_ONCE; i++)
        set_band(bands, i, noise->in_blocks[first * noise->blocks_apart]);
    for (uint32_t i = 1; !in_one_block && i < count; i++) {
        const size_t block = step_block(plan, noise->extent, index + i * apart);
        set_band(bands, i, noise->in_blocks[block * noise->blocks_apart]);
    }
}

static row_noise noise_of_group(const row_noise *first, size_t group) {
    row_noise own = *first;
    own.in_blocks += group;
    own.powers.through += group * first->groups_apart;
    return own;
}

/* Flattened, as a call would keep its last loop from being vectorised. */
__attribute__((flatten)) VECTORISED void
cfar_thresholds_from(const row_noise *noise, uint32_t run, uint32_t first_step,
                     step_thresholds *restrict thresholds) {
    const bank_plan *plan = noise->plan;
    const uint32_t count = (uint32_t)min_u64(
        step_of(plan, noise->job, run, noise->job->lags - 1) + 1 - first_step, STEPS_AT_ONCE);
    const int64_t index = step_index(plan, noise->job, run, first_step);
    const step_snapshots around =
        step_snapshots_at(plan, noise->extent, index, noise->band->windows);
    const bool is_even = plan->periods == 1 && around.before.end - around.before.first >=
                                                   noise->band->windows * window_steps(plan);
    const number_range ranges[3] = {around.inner, around.outer, around.before};
    const cfar_terms terms = cfar_terms_of(plan, noise->job, noise->band, around);
    step_bands bands;
    step_values through[3], total[3];
    for (size_t i = 0; is_even && i < 3; i++)
        total[i] = sums_along(noise->powers.total, ranges[i]);
    for (size_t group = 0; group < plan->whitening.groups; group++, thresholds++) {
        const row_noise own = noise_of_group(noise, group);
        if (!is_even) {
            take_singly(&own, run, first_step, count, thresholds);
            continue;
        }
        take_blocks(&own, index, count, &bands);
        for (size_t i = 0; i < 3; i++)
            through[i] = sums_along(own.powers.through, ranges[i]);
        for (size_t i = 0; i < STEPS_AT_ONCE; i++) {
            const step_threshold threshold = cfar_threshold_in(
                terms, (block_band){bands.steady.of[i], bands.narrowing.of[i], bands.removed.of[i]},
                (step_noise){window_noise_ratio(terms,
                                                noise_ratio_of(through[0].of[i], total[0].of[i]),
                                                noise_ratio_of(through[1].of[i], total[1].of[i])),
                             noise_ratio_of(through[2].of[i], total[2].of[i]), total[1].of[i]});
            thresholds->least[i] = threshold.least;
            thresholds->cfar[i] = threshold.cfar;
        }
    }
}
