#include "plugin/bank/blanking.h"

#include <string.h>

#include "plugin/error.h"
#include "rules/blanking.h"

/* The references are tried against twice the span, so their pulses may arrive half as long. */
enum { TRIED_SPAN = 2 * BLANKER_SPAN };

enum { LEAST_SPAN = 4 }; /* twice the cells that one click may touch */

typedef struct {
    const bank_plan *plan;
    real_channels real;
    size_t count; /* of each array of floats */
    float *levels, *peaks;
    cf32 *arrival;
} trial_room;

/* Lays out one arrival alone in silence, at every delay against the cells. Element n of `peaks` is
 * the highest power of the cell that starts at n, and that of `levels` its mean. Each is made by
 * doubling its width. The cells that hold any of it start from TRIED_SPAN cells on. */
VECTORISED static void measure_cells(const trial_room *room, const cf32 *arrival, size_t cell) {
    const size_t count = room->count, length = room->plan->length;
    float *restrict levels = room->levels, *restrict peaks = room->peaks;
    memset(peaks, 0, count * sizeof *peaks);
    for (size_t n = 0; n < length; n++)
        peaks[(TRIED_SPAN + 1) * cell + n] = power_of(arrival[n]);
    memcpy(levels, peaks, count * sizeof *levels);
    for (size_t half = 1; half < cell; half *= 2) {
        for (size_t n = 0; n < count - half; n++) {
            levels[n] = (levels[n] + levels[n + half]) / 2;
            peaks[n] = higher_power(peaks[n], peaks[n + half]);
        }
    }
}

static float silence_of(const trial_room *room) {
    return (float)SILENT_ENERGY_RATIO / (float)room->plan->length;
}

/* How like an impulse the arrival is whose cells have been measured. */
typedef float arrival_trial(const trial_room *room, size_t cell);

/* The highest ratio of a sample's power to the sustained power. Element n of `levels` becomes the
 * least mean of the span that starts there, and then the best of those spans that start in it. */
VECTORISED static float peak_over_sustained(const trial_room *room, size_t cell) {
    const size_t reach = TRIED_SPAN * cell, count = room->count;
    float *restrict levels = room->levels, *restrict peaks = room->peaks;
    for (size_t half = cell; half < reach; half *= 2)
        for (size_t n = 0; n < count - half; n++)
            levels[n] = lower_power(levels[n], levels[n + half]);
    for (size_t half = cell; half < reach; half *= 2)
        for (size_t n = 0; n < count - half; n++)
            levels[n] = higher_power(levels[n], levels[n + half]);
    const float silent = silence_of(room);
    float highest = 0;
    for (size_t n = 0; n < cell + room->plan->length; n++) {
        const float sustained = higher_power(levels[n], levels[n + 2 * cell]);
        highest = higher_power(highest, peaks[reach + n] / (sustained + silent));
    }
    return highest;
}

/* The most of the 2 BLANKER_SPAN + 1 cells about a sample that are too faint to sustain it. */
VECTORISED static float most_gaps(const trial_room *room, size_t cell) {
    const float silent = silence_of(room);
    int most = 0;
    for (size_t n = 0; n < cell + room->plan->length; n++) {
        const float needed = room->peaks[TRIED_SPAN * cell + n] * BLANKER_HEADROOM / IMPULSE_RATIO;
        int gaps = 0;
        for (size_t i = TRIED_SPAN - BLANKER_SPAN; i <= TRIED_SPAN + BLANKER_SPAN; i++)
            gaps += room->levels[i * cell + n] + silent < needed;
        most = gaps > most ? gaps : most;
    }
    return (float)most;
}

/* In real samples, the half cycles of a low carrier resemble impulses. */
static float worst_of(const trial_room *room, arrival_trial *try_one, size_t cell) {
    const bank_plan *plan = room->plan;
    float worst = 0;
    for (uint32_t i = 0; i < plan->references; i++) {
        measure_cells(room, (const cf32 *)plan->waveforms + (size_t)i * plan->length, cell);
        worst = fmaxf(worst, try_one(room, cell));
        for (uint32_t trial = 0; trial < REAL_TRIALS; trial++) {
            if (!real_trial(plan, room->real, i, trial, room->arrival))
                continue;
            for (size_t n = 0; n < plan->length; n++)
                room->arrival[n] = crealf(room->arrival[n]);
            measure_cells(room, room->arrival, cell);
            worst = fmaxf(worst, try_one(room, cell));
        }
    }
    return worst;
}

/* A long span catches long impulses, so this takes the longest, from M / 8 samples down to 16,
 * at which T stays under IMPULSE_RATIO^2. T rises by octaves, which lets most banks share their
 * periodograms. */
static blanker_plan consecutive_plan(const trial_room *room, uint32_t longest) {
    for (uint32_t tried = longest; tried > 0; tried /= 2) {
        const float needed = BLANKER_HEADROOM * worst_of(room, peak_over_sustained, tried);
        const float ratio = IMPULSE_RATIO * exp2f(fmaxf(ceilf(log2f(needed / IMPULSE_RATIO)), 0));
        /* Small cells cost time, so a short span has fewer of them. */
        const uint32_t cell =
            (uint32_t)min_u64(max_u64(tried, longest / 2), BLANKER_SPAN * tried / LEAST_SPAN);
        if (ratio < IMPULSE_RATIO * IMPULSE_RATIO)
            return (blanker_plan){cell, BLANKER_SPAN * tried / cell, ratio};
    }
    return (blanker_plan){0};
}

/* It asks for half of the cells that are sure to sustain a pulse. The span spares the tops of a
 * neighbour's wider pulses, which would splatter if they were cut off. */
static blanker_plan keyed_plan(const trial_room *room, uint32_t cell) {
    const uint32_t keyed = (2 * BLANKER_SPAN + 1 - (uint32_t)worst_of(room, most_gaps, cell)) / 2;
    return keyed >= LEAST_SPAN ? (blanker_plan){cell, LEAST_SPAN, IMPULSE_RATIO, keyed}
                               : (blanker_plan){0};
}

/* If no plan spares the references, they are impulses themselves, and the blanker stays off. */
int blanking_plan(bank_plan *plan, real_channels real) {
    const uint32_t longest = plan->whitening.bins / 8 / BLANKER_SPAN;
    const size_t count = plan->length + (TRIED_SPAN + BLANKER_SPAN + 4ULL) * longest;
    cf32 *memory = vector_allocate(plan->length + count, sizeof *memory);
    if (!memory)
        return fail_memory("the references");
    float *floats = (float *)(memory + plan->length);
    const trial_room room = {plan, real, count, floats, floats + count, memory};
    blanker_plan chosen = consecutive_plan(&room, longest);
    if (chosen.cell == 0) {
        const blanker_plan coarse = keyed_plan(&room, longest),
                           fine = keyed_plan(&room, longest / 2);
        chosen = fine.keyed > coarse.keyed ? fine : coarse;
    }
    plan->whitening.blanker = chosen;
    free(memory);
    return PEAKTAG_OK;
}
