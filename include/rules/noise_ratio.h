/* The in-band noise ratio is the noise's power through a reference's band over its whole power: 1
 * if it is white. Its mean score is that ratio / L. The ratio is read from the whitened samples'
 * snapshots, in a step's own window and in the windows before it. */
#ifndef RULES_NOISE_RATIO_H
#define RULES_NOISE_RATIO_H

#include "rules/whitening.h"

/* How a block's gains leave one reference's band, at one group of frequencies. */
typedef struct {
    float steady;    /* the whitened noise's power through it, by the medians */
    float narrowing; /* the factor by which it has fewer degrees of freedom */
    float removed;   /* the share of the steady power through it that they remove */
} block_band;

/* A block's spectra, each averaged over a snapshot's bins: the gains, their squares, the whitened
 * noise's power, and the power that whitening removed. */
enum { FOLDED_GAINS, FOLDED_SQUARES, FOLDED_NOISE, FOLDED_REMOVED, FOLDED_SPECTRA };

/* Sums over a band's shape u, with the gains g, the whitened noise s and the removed power d. */
typedef struct {
    float ug, us, uu, uugg;
    float ud, d, root_ud;
} band_sums;

/* `folded` points at one bin of the first of those spectra, which have `bins` each. */
HOST_DEVICE void band_sums_add(band_sums *sums, float u, const float *folded, size_t bins) {
    const float removed = folded[FOLDED_REMOVED * bins];
    sums->ug += u * folded[FOLDED_GAINS * bins];
    sums->us += u * folded[FOLDED_NOISE * bins];
    sums->uu += u * u;
    sums->uugg += u * u * folded[FOLDED_SQUARES * bins];
    sums->ud += u * removed;
    sums->d += u < 1 ? u * removed : removed;
    sums->root_ud += sqrtf(u * removed);
}

/* Whether what whitening removed may be the wanted traffic itself. It must be a fair part of the
 * power in the band, and have the reference's shape. By Cauchy and Schwarz, no signal of spectrum d
 * scores over (sum of sqrt(u d))^2 / (sum of u * sum of d). The last sum is taken over the band
 * alone, as a carrier outside it says nothing of what is inside. */
HOST_DEVICE bool may_hide_copies(band_sums sums, uint32_t snapshot) {
    return sums.ud > MISFIT * sums.us &&
           sums.root_ud * sums.root_ud > COPY_SCORE * COPY_SCORE * (float)snapshot * sums.d;
}

HOST_DEVICE block_band block_band_of(band_sums sums, uint32_t snapshot) {
    const float kept = sums.ug / (float)snapshot;
    const block_band band = {sums.us / (float)snapshot, sums.uugg / sums.uu / (kept * kept),
                             sums.ud > 0 ? sums.ud / (sums.ud + sums.us) : 0};
    return band;
}

/* A step's snapshots, as places in its job's arrays. */
typedef struct {
    number_range inner;  /* lie inside each of its windows */
    number_range outer;  /* cover them all */
    number_range before; /* lie before them */
} step_snapshots;

/* The steps of a run are counted from the one that holds its first lag. */
HOST_DEVICE int64_t step_index(const bank_plan *plan, const search_job *job, uint32_t run,
                               uint32_t step) {
    return (job_period_index(plan, job, run, 0) & -step_lags(&plan->whitening)) +
           step * step_lags(&plan->whitening);
}

/* The step of one of a run's lags. */
HOST_DEVICE uint32_t step_of(const bank_plan *plan, const search_job *job, uint32_t run,
                             int64_t lag) {
    const int64_t into = job_period_index(plan, job, run, 0) & (step_lags(&plan->whitening) - 1);
    return (uint32_t)(into + lag) >> (log2_of(plan->whitening.snapshot) - 1);
}

/* The whole steps in a window. */
HOST_DEVICE int64_t window_steps(const bank_plan *plan) {
    return plan->length >> (log2_of(plan->whitening.snapshot) - 1);
}

HOST_DEVICE step_snapshots step_snapshots_at(const bank_plan *plan, const job_extent *extent,
                                             int64_t index, uint32_t windows) {
    const int shift = log2_of(plan->whitening.snapshot) - 1;
    const int64_t lags = step_lags(&plan->whitening), first = extent->snapshots.first;
    const int64_t own = ((index + lags / 2) >> shift) - first, whole = window_steps(plan);
    const int64_t earliest = ((extent->readable.first + lags - 1) >> shift) - first;
    const step_snapshots all = {{own + 1, own + whole - 1},
                                {own - 1, own + ((plan->length + lags - 1) >> shift) + 1},
                                {max_i64(own - 2 - windows * whole, earliest), own - 2}};
    return all;
}

/* The block, among its job's, that holds the middle of a step's first window. */
HOST_DEVICE size_t step_block(const bank_plan *plan, const job_extent *extent, int64_t index) {
    const int64_t block = block_samples(&plan->whitening);
    return (uint32_t)max_i64(index + plan->length / 2 - extent->blocks.first * block, 0) /
           (uint32_t)block;
}

/* Neighbouring threads' ranges overlap, so on a GPU aligned loads of four serve them together. */
HOST_DEVICE float sum_over(const float *values, number_range places) {
    float sum = 0;
#ifdef __CUDA_ARCH__
    const float *next = values + places.first;
    int left = (int)(places.end - places.first);
    for (; left > 0 && (uintptr_t)next % sizeof(float4) != 0; left--)
        sum += *next++;
    for (; left >= 4; left -= 4, next += 4) {
        const float4 four = *(const float4 *)next;
        sum += (four.x + four.y) + (four.z + four.w);
    }
    for (; left > 0; left--)
        sum += *next++;
#else
#ifndef __CUDACC__
#pragma omp simd reduction(+ : sum)
#endif
    for (int64_t i = places.first; i < places.end; i++)
        sum += values[i];
#endif
    return sum;
}

/* The snapshots' powers: through one band, and in all. */
typedef struct {
    const float *through, *total;
} snapshot_powers;

/* Silence counts as white. */
HOST_DEVICE float noise_ratio_of(float through, float total) {
    return total > 0 ? through / total : 1;
}

HOST_DEVICE float noise_ratio_over(snapshot_powers powers, number_range places) {
    return noise_ratio_of(sum_over(powers.through, places), sum_over(powers.total, places));
}

/* The higher of the inner and the outer reading is biased, which a dwell's low threshold would
 * feel. So the inner one counts only once the outer is diluted to under 2/3 of it, and in full when
 * that is 0. */
HOST_DEVICE float period_noise_ratio(snapshot_powers powers, step_snapshots around) {
    const float outer = noise_ratio_over(powers, around.outer);
    const float inner = range_count(around.inner) > 0 ? noise_ratio_over(powers, around.inner) : 0;
    return inner - outer / 2 > outer ? inner - outer / 2 : outer;
}

/* Weight each period by its noise ratio, because the noisiest cause most false alarms. */
HOST_DEVICE float dwell_noise_ratio(const bank_plan *plan, const search_job *job,
                                    const job_extent *extent, snapshot_powers powers, uint32_t run,
                                    int64_t index) {
    const int64_t into = index - job_period_index(plan, job, run, 0);
    float sum = 0, squares = 0;
    for (uint32_t period = 0; period < plan->periods; period++) {
        const step_snapshots around =
            step_snapshots_at(plan, extent, job_period_index(plan, job, run, period) + into, 0);
        const float noise_ratio = period_noise_ratio(powers, around);
        sum += noise_ratio;
        squares += noise_ratio * noise_ratio;
    }
    return squares / sum;
}

#endif
