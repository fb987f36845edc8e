#include "plugin/bank/blanking.h"

#include <string.h>

#include "plugin/error.h"
#include "rules/blanking.h"

/* The references are tried against twice the span, so their pulses may arrive half as long. */
enum { TRIED_SPAN = 2 * BLANKER_SPAN };

typedef struct {
    const bank_plan *plan;
    real_channels real;
    size_t count; /* of each array of floats */
    float *levels, *peaks;
    cf32 *arrival;
} trial_room;

/* The highest ratio of a sample's power to the sustained power, for one arrival alone in silence
 * and at every delay against the cells. Element n of `peaks` is of the cell that starts at n. That
 * of `levels` is in turn the cell's mean, the least mean of the span that starts there, and the
 * best of those spans that start in it. Each is made by doubling its width. */
VECTORISED static float ratio_of(const trial_room *room, const cf32 *arrival, size_t cell) {
    const size_t reach = TRIED_SPAN * cell, count = room->count, length = room->plan->length;
    const float silent = (float)SILENT_ENERGY_RATIO / (float)length;
    float *restrict levels = room->levels, *restrict peaks = room->peaks;
    memset(peaks, 0, count * sizeof *peaks);
    for (size_t n = 0; n < length; n++)
        peaks[reach + cell + n] = power_of(arrival[n]);
    memcpy(levels, peaks, count * sizeof *levels);
    for (size_t half = 1; half < cell; half *= 2) {
        for (size_t n = 0; n < count - half; n++) {
            levels[n] = (levels[n] + levels[n + half]) / 2;
            peaks[n] = higher_power(peaks[n], peaks[n + half]);
        }
    }
    for (size_t half = cell; half < reach; half *= 2)
        for (size_t n = 0; n < count - half; n++)
            levels[n] = lower_power(levels[n], levels[n + half]);
    for (size_t half = cell; half < reach; half *= 2)
        for (size_t n = 0; n < count - half; n++)
            levels[n] = higher_power(levels[n], levels[n + half]);
    float highest = 0;
    for (size_t n = 0; n < cell + length; n++) {
        const float sustained = higher_power(levels[n], levels[n + 2 * cell]);
        highest = higher_power(highest, peaks[reach + n] / (sustained + silent));
    }
    return highest;
}

/* In real samples, the half cycles of a low carrier resemble impulses. */
static float highest_ratio(const trial_room *room, size_t cell) {
    const bank_plan *plan = room->plan;
    float highest = 0;
    for (uint32_t i = 0; i < plan->references; i++) {
        const cf32 *waveform = (const cf32 *)plan->waveforms + (size_t)i * plan->length;
        highest = higher_power(highest, ratio_of(room, waveform, cell));
        for (uint32_t trial = 0; trial < REAL_TRIALS; trial++) {
            if (!real_trial(plan, room->real, i, trial, room->arrival))
                continue;
            for (size_t n = 0; n < plan->length; n++)
                room->arrival[n] = crealf(room->arrival[n]);
            highest = higher_power(highest, ratio_of(room, room->arrival, cell));
        }
    }
    return highest;
}

/* A long span catches long impulses, so this takes the longest, from M / 8 samples down to 16,
 * at which T stays under IMPULSE_RATIO^2. If there is none, the references are impulses themselves,
 * and the blanker stays off. T rises by octaves, which lets most banks share their periodograms. */
int blanking_plan(bank_plan *plan, real_channels real) {
    const uint32_t longest = plan->whitening.bins / 8 / BLANKER_SPAN;
    const size_t count = plan->length + (TRIED_SPAN + 4ULL) * longest;
    cf32 *memory = vector_allocate(plan->length + count, sizeof *memory);
    if (!memory)
        return fail_memory("the references");
    float *floats = (float *)(memory + plan->length);
    const trial_room room = {plan, real, count, floats, floats + count, memory};
    blanker_plan *chosen = &plan->whitening.blanker;
    for (uint32_t tried = longest; tried > 0 && chosen->cell == 0; tried /= 2) {
        const float needed = BLANKER_HEADROOM * highest_ratio(&room, tried);
        const float ratio = IMPULSE_RATIO * exp2f(fmaxf(ceilf(log2f(needed / IMPULSE_RATIO)), 0));
        /* Small cells cost time, so a short span has fewer of them, down to four. */
        const uint32_t cell = (uint32_t)min_u64(max_u64(tried, longest / 2), SHORTEST_CELL * tried);
        if (ratio < IMPULSE_RATIO * IMPULSE_RATIO)
            *chosen = (blanker_plan){cell, BLANKER_SPAN * tried / cell, ratio};
    }
    free(memory);
    return PEAKTAG_OK;
}
