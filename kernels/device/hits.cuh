/* The scores that every method leaves on the device, and their reduction to tiles and hits.
 *
 * A *key* is a score with its place on the grid in the low 8 bits, so that one integer maximum
 * finds the best frequency, the lowest on a tie. That costs the score 2e-5 of itself. Each *plane*
 * of keys covers up to 256 frequencies. */
#ifndef KERNELS_DEVICE_HITS_CUH
#define KERNELS_DEVICE_HITS_CUH

#include <climits>

#include "kernels/device/samples.cuh"
#include "seam/bar.h"

constexpr uint32_t PLANE_BINS = 256, KEY_BIN = PLANE_BINS - 1;

DEVICE uint32_t key_of(float score, uint32_t bin_in_plane) {
    return (__float_as_uint(score) & ~KEY_BIN) | (KEY_BIN - bin_in_plane);
}

/* The middle of the scores that share the key. */
DEVICE float key_score(uint32_t key) {
    return key > KEY_BIN ? __uint_as_float((key & ~KEY_BIN) | PLANE_BINS / 2) : 0;
}

DEVICE uint32_t key_bin(uint32_t key) {
    return ~key & KEY_BIN;
}

/* A key of |c|^2 becomes one of the score. */
DEVICE uint32_t key_weighed(uint32_t key, float weight) {
    return key_of(__saturatef(key_score(key) * weight), key_bin(key));
}

struct key_planes {
    uint32_t *keys; /* [plane][row][run][lag] */
    uint32_t count, bins;
    size_t size; /* of one plane */
};

/* What a job sends back, all in mapped host memory. */
struct job_status {
    unsigned long long non_finite;
    uint32_t done; /* set only by a kernel that does a whole job */
};

struct job_output {
    tile_summary *tiles;
    search_hit *hits;
    job_status *status;
    float *bars;
};

/* Of a weighed job. */
struct job_bars {
    const step_bar *bars; /* [row][group][run][step] */
    uint32_t steps;
    int64_t first_block;
    bool *is_wanted; /* [block][channel]: set for those that lie under a hit */
};

/* What every kernel of a job is told. */
struct job_view {
    bank_plan plan;
    search_job job;
    sample_ring ring;
    key_planes planes;
    job_output output;
    job_bars bars;
};

/* s(n) and its bin, at lags a warp apart from `lag`, and none past `last`. */
template <int COUNT>
DEVICE void read_hits(const key_planes &planes, size_t tile_place, uint32_t lag, uint32_t last,
                      search_hit (&hits)[COUNT]) {
    uint32_t best[COUNT] = {}, first_bins[COUNT] = {};
    for (uint32_t plane = 0; plane < planes.count; plane++) {
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            const uint32_t key =
                planes.keys[plane * planes.size + tile_place + min(lag + i * WARP, last)];
            const bool higher = key > (best[i] | KEY_BIN);
            best[i] = higher ? key : best[i];
            first_bins[i] = higher ? plane * planes.bins : first_bins[i];
        }
    }
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        hits[i] = {fminf(key_score(best[i]), 1), static_cast<uint16_t>(lag + i * WARP),
                   static_cast<uint16_t>(best[i] ? first_bins[i] + key_bin(best[i]) : 0)};
}

/* The best of the hits that a warp is shown, which reach each thread in order of lag. */
struct best_hit {
    search_hit kept = {-1, 0, 0};

    DEVICE void consider(search_hit hit, bool counts) {
        kept = counts && hit.score > kept.score ? hit : kept;
    }

    DEVICE void add_to(search_hit *hits, uint32_t &count) const {
        const int own = __float_as_int(kept.score), highest = warp_max(own);
        const int earliest = -warp_max(own == highest ? -kept.lag : INT_MIN);
        if (highest >= 0 && own == highest && kept.lag == earliest)
            hits[count] = kept;
        count += highest >= 0;
    }
};

/* One warp writes a tile's hits, and returns its summary. */
DEVICE tile_summary report_tile(const job_view &view, uint32_t number) {
    constexpr int AT_ONCE = 8; /* loads in flight */
    const bank_plan &plan = view.plan;
    const search_job &job = view.job;
    const job_tile tile = job_tile_of(&plan, &job, number);
    const uint32_t lane = threadIdx.x % WARP, to = tile.to;
    const uint32_t split = plan.best ? plan_tile_split(&plan) : to;
    search_hit *hits = view.output.hits + static_cast<size_t>(number) * plan_tile_hits(&plan);

    const float gate = plan.best ? INFINITY : job.gate;
    tile_summary summary = {0};
    best_hit before, after;
    for (uint32_t first = tile.from; first < to; first += AT_ONCE * WARP) {
        search_hit read[AT_ONCE];
        read_hits(view.planes, tile.place, first + lane, to - 1, read);
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++) {
            const search_hit hit = read[i];
            const bool inside = first + i * WARP + lane < to;
            before.consider(hit, inside && hit.lag < split);
            after.consider(hit, inside && hit.lag >= split);
            const uint32_t passing = __ballot_sync(WHOLE_WARP, inside && hit.score >= gate);
            if (passing >> lane & 1)
                hits[summary.hits + __popc(passing & ((1U << lane) - 1))] = hit;
            summary.hits += __popc(passing);
        }
    }
    if (plan.best || (job.nearest && summary.hits == 0)) {
        before.add_to(hits, summary.hits);
        after.add_to(hits, summary.hits);
    }
    return summary;
}

#endif
