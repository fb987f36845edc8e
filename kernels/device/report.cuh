/* The scores that every method leaves on the device, and their reduction to tiles and hits.
 *
 * A *key* is a score with its place on the grid in the low 8 bits, so that one integer maximum
 * finds the best frequency, the lowest on a tie. That costs the score 2e-5 of itself. Each *plane*
 * of keys covers up to 256 frequencies. */
#ifndef KERNELS_DEVICE_REPORT_CUH
#define KERNELS_DEVICE_REPORT_CUH

#include "kernels/device/samples.cuh"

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
};

/* What every kernel of a job is told. */
struct job_view {
    bank_plan plan;
    search_job job;
    sample_ring ring;
    key_planes planes;
    job_output output;
};

DEVICE search_hit hit_at(const key_planes &planes, size_t tile_place, uint32_t lag) {
    uint32_t best = planes.keys[tile_place + lag], best_plane = 0;
    for (uint32_t plane = 1; plane < planes.count; plane++) {
        const uint32_t key = planes.keys[plane * planes.size + tile_place + lag];
        if (key > (best | KEY_BIN)) {
            best = key;
            best_plane = plane;
        }
    }
    const float score = fminf(key_score(best), 1);
    const uint32_t bin = score > 0 ? best_plane * planes.bins + key_bin(best) : 0;
    return {score, static_cast<uint16_t>(lag), static_cast<uint16_t>(bin)};
}

/* Orders hits by score, and then by the earlier lag. 0 is no hit. */
DEVICE uint64_t rank_of(search_hit hit) {
    return (__float_as_uint(hit.score) + 1ULL) << 32 | (0xFFFFU - hit.lag) << 16 | hit.bin;
}

/* Adds the warp's highest rank to the hits, if it has one. */
DEVICE void add_best(uint64_t rank, search_hit *hits, uint32_t &count) {
    for (unsigned apart = WARP / 2; apart > 0; apart /= 2)
        rank = max_u64(rank, __shfl_xor_sync(WHOLE_WARP, rank, apart));
    if (rank > 0 && threadIdx.x % WARP == 0)
        hits[count] = {__uint_as_float((rank >> 32) - 1), static_cast<uint16_t>(~rank >> 16),
                       static_cast<uint16_t>(rank)};
    count += rank > 0;
}

/* One warp writes a tile's hits, and returns its summary. */
DEVICE tile_summary report_tile(const job_view &view, size_t number) {
    constexpr int AT_ONCE = 4; /* loads in flight */
    const bank_plan &plan = view.plan;
    const search_job &job = view.job;
    const uint32_t run_tiles = job_run_tiles(&plan, &job), lane = threadIdx.x % WARP;
    const uint32_t start = number % run_tiles * plan.frame, split = plan_tile_split(&plan);
    const uint32_t from = start == 0 ? job.skew : 0;
    const uint32_t to = min(plan.frame, job.skew + job.lags - start);
    const size_t place = number / run_tiles * job.lags + start - job.skew; /* of its lag 0 */
    search_hit *hits = view.output.hits + number * plan_tile_hits(&plan);

    tile_summary summary = {0, 0};
    uint64_t best_before = 0, best_after = 0;
    for (uint32_t first = from; first < to; first += AT_ONCE * WARP) {
        search_hit read[AT_ONCE];
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++)
            read[i] = hit_at(view.planes, place, min(first + i * WARP + lane, to - 1));
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++) {
            const search_hit hit = read[i];
            const bool inside = first + i * WARP + lane < to;
            summary.sum += inside ? hit.score : 0;
            if (plan.best) {
                best_before = max_u64(best_before, hit.lag < split ? rank_of(hit) : 0);
                best_after = max_u64(best_after, hit.lag < split ? 0 : rank_of(hit));
                continue;
            }
            const uint32_t passing = __ballot_sync(WHOLE_WARP, inside && hit.score >= job.gate);
            if (passing >> lane & 1)
                hits[summary.hits + __popc(passing & ((1U << lane) - 1))] = hit;
            summary.hits += __popc(passing);
        }
    }
    if (plan.best) {
        add_best(best_before, hits, summary.hits);
        add_best(best_after, hits, summary.hits);
    }
    summary.sum = warp_sum(summary.sum);
    return summary;
}

/* The whole launch counts the job's fresh samples that are not finite. */
DEVICE void count_non_finite(const job_view &view) {
    const sample_ring &ring = view.ring;
    if (!format_is_float(ring.format))
        return;
    const uint64_t stride = static_cast<uint64_t>(gridDim.x) * blockDim.x;
    unsigned count = 0;
    with_values(ring, [&](const auto *values) {
        for (uint32_t channel = 0; channel < ring.channels; channel++)
#pragma unroll 4
            for (uint64_t position = view.job.fresh + blockIdx.x * blockDim.x + threadIdx.x;
                 position < view.job.end; position += stride)
                count += !is_finite(scaled(values[value_place(ring, position, channel)]));
    });
    count = warp_sum(count);
    if (count > 0 && threadIdx.x % WARP == 0)
        atomicAdd(&view.output.status->non_finite, count);
}

#endif
