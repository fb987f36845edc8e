#include "kernels/measure/report.cuh"

namespace {

constexpr unsigned REPORT_TILES = 16;     /* in a block, whose summaries cross the bus together */
constexpr unsigned CENSUS_SAMPLES = 8192; /* that a block counts, at the most */

/* The whole launch counts the job's fresh samples that are not finite. */
DEVICE void count_non_finite(const job_view &view, const sample_ring &ring) {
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

constexpr int AT_ONCE = 4; /* lags for each thread */

struct judged_hit {
    search_hit hit = {};
    float bar = 1;

    DEVICE float nearness() const { return hit.score / bar; }
};

/* Each group's best frequency is judged by its own bar, and the highest that passes is the hit. */
DEVICE void judge_lags(const job_view &view, const job_tile &tile, uint32_t first,
                       judged_hit (&passing)[AT_ONCE], judged_hit &nearest) {
    const weighing_plan &plan = view.plan.weighing;
    const key_planes &all = view.planes;
    const uint32_t each = divide_up(plan.group_bins, all.bins);
    for (uint32_t group = 0; group < plan.groups; group++) {
        const key_planes planes = {all.keys + group * each * all.size,
                                   min(each, all.count - group * each), all.bins, all.size};
        const size_t run = (size_t{tile.row} * plan.groups + group) * view.job.runs + tile.run;
        search_hit read[AT_ONCE];
        read_hits(planes, tile.place, first, tile.to - 1, read);
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++) {
            if (first + i * WARP >= tile.to)
                continue;
            const step_bar bar =
                view.bars.bars[run * view.bars.steps + step_of(&view.plan, &view.job, tile.run,
                                                               tile.start + first + i * WARP)];
            read[i].bin += group * plan.group_bins;
            if (read[i].score >= bar.least && read[i].score > passing[i].hit.score)
                passing[i] = {read[i], bar.firm};
            if (read[i].score * nearest.bar > nearest.hit.score * bar.firm)
                nearest = {read[i], bar.firm};
        }
    }
}

/* One warp writes a weighed tile's hits and their bars, and asks for the samples under them. */
DEVICE tile_summary judge_tile(const job_view &view, const job_tile &tile, uint32_t number) {
    const bank_plan &plan = view.plan;
    const uint32_t lane = threadIdx.x % WARP;
    tile_writer out(view, number);
    uint32_t earliest = UINT32_MAX, latest = 0;
    judged_hit nearest;
    for (uint32_t first = tile.from; first < tile.to; first += AT_ONCE * WARP) {
        judged_hit passing[AT_ONCE];
        judge_lags(view, tile, first + lane, passing, nearest);
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++) {
            const uint32_t lanes =
                out.add(passing[i].hit.score > 0, passing[i].hit, passing[i].bar);
            if (lanes == 0)
                continue;
            earliest = min(earliest, first + i * WARP + __ffs(static_cast<int>(lanes)) - 1);
            latest = first + i * WARP + WARP - 1 - __clz(static_cast<int>(lanes));
        }
    }
    if (out.count() > 0) {
        const number_range blocks = blocks_under_lags(&plan, &view.job, tile, earliest, latest);
        for (int64_t block = blocks.first + lane; block < blocks.end; block += WARP)
            view.bars.is_wanted[(block - view.bars.first_block) * plan.channels +
                                tile.row / plan.references] = true;
    } else if (view.job.wants_near_misses) {
        const int own = __float_as_int(nearest.nearness()), highest = warp_max(own);
        const uint32_t lanes = __ballot_sync(WHOLE_WARP, own == highest && own > 0);
        out.add((lanes & -lanes) >> lane & 1, nearest.hit, nearest.bar);
        out.mark_near_miss();
    }
    return out.result();
}

/* Leaves a tile as the next screened job expects it. */
DEVICE void clear_tile(const job_view &view, const job_tile &tile, uint32_t number) {
    __syncwarp();
    for (uint32_t plane = 0; plane < view.planes.count; plane++)
        for (uint32_t lag = tile.from + threadIdx.x % WARP; lag < tile.to; lag += WARP)
            view.planes.keys[plane * view.planes.size + tile.place + lag] = 0;
    if (threadIdx.x % WARP == 0)
        view.kept.marks[number] = false;
}

template <bool WEIGHED>
__global__ void __launch_bounds__(REPORT_TILES *WARP)
    report(job_view view, sample_ring searched, size_t tiles) {
    __shared__ tile_summary summaries[REPORT_TILES];
    const size_t first = static_cast<size_t>(blockIdx.x) * REPORT_TILES;
    const unsigned warp = threadIdx.x / WARP;
    tile_summary summary = {};
    if (first + warp < tiles && (!view.kept.marks || view.kept.marks[first + warp])) {
        const job_tile tile = job_tile_of(&view.plan, &view.job, first + warp);
        summary = WEIGHED ? judge_tile(view, tile, first + warp)
                          : report_tile(view, view.planes, tile, first + warp);
        if (view.kept.marks != nullptr)
            clear_tile(view, tile, first + warp);
    }
    if (threadIdx.x % WARP == 0)
        summaries[warp] = summary;
    __syncthreads();
    if (threadIdx.x < REPORT_TILES && first + threadIdx.x < tiles)
        view.output.tiles[first + threadIdx.x] = summaries[threadIdx.x];
    if (blockIdx.x + threadIdx.x == 0 && view.kept.marks != nullptr)
        view.output.status->kept = view.kept.count[1];
    count_non_finite(view, searched);
}

} // namespace

void load_report(const gpu &device) {
    device.load(report<false>);
    device.load(report<true>);
}

void launch_report(const gpu &device, cudaStream_t stream, const job_view &view,
                   const sample_ring &searched) {
    const size_t tiles = job_tiles(&view.plan, &view.job);
    const unsigned blocks = std::max(blocks_for(tiles, REPORT_TILES),
                                     blocks_for(view.job.end - view.job.fresh, CENSUS_SAMPLES));
    if (view.output.claims)
        check(cudaMemsetAsync(view.output.claims, 0, sizeof *view.output.claims, stream), "report");
    device.launch("report", view.job.is_cfar ? report<true> : report<false>,
                  {blocks, REPORT_TILES * WARP}, stream, view, searched, tiles);
}
