#include "kernels/measure/report.cuh"

namespace {

constexpr unsigned REPORT_LAG_FRAMES = 16; /* in a block, whose summaries cross the bus together */
constexpr unsigned COUNTED_SAMPLES = 8192; /* that a block counts, at the most */

constexpr int AT_ONCE = 4; /* lags for each thread */

struct thresholded_cell {
    candidate_cell candidate = {};
    float threshold = 1;

    DEVICE float nearness() const { return candidate.score / threshold; }
};

DEVICE step_threshold threshold_of(const job_view &view, const job_lag_frame &lag_frame,
                                   uint32_t group, uint32_t lag) {
    const size_t run =
        (size_t{lag_frame.row} * view.plan.whitening.groups + group) * view.job.runs +
        lag_frame.run;
    return view.thresholds
        .thresholds[run * view.thresholds.steps +
                    step_of(&view.plan, &view.job, lag_frame.run, lag_frame.start + lag)];
}

/* Where only keys that pass have been written, a plane may span the groups. */
DEVICE void read_passing(const job_view &view, const job_lag_frame &lag_frame, uint32_t first,
                         thresholded_cell (&passing)[AT_ONCE]) {
    candidate_cell read[AT_ONCE];
    read_candidates(view.planes, lag_frame.place, first, lag_frame.to - 1, read);
#pragma unroll
    for (int i = 0; i < AT_ONCE; i++) {
        const uint32_t lag = first + i * WARP, group = read[i].bin / view.plan.whitening.group_bins;
        if (lag < lag_frame.to && read[i].score > 0)
            passing[i] = {read[i], threshold_of(view, lag_frame, group, lag).cfar};
    }
}

/* Tests each bin group's best cell against its own threshold, and keeps the highest that passes. */
DEVICE void threshold_lags(const job_view &view, const job_lag_frame &lag_frame, uint32_t first,
                           thresholded_cell (&passing)[AT_ONCE], thresholded_cell &nearest) {
    const whitening_plan &plan = view.plan.whitening;
    const key_planes &all = view.planes;
    const uint32_t each = divide_up(plan.group_bins, all.bins);
    for (uint32_t group = 0; group < plan.groups; group++) {
        const key_planes planes = {all.keys + group * each * all.size,
                                   min(each, all.count - group * each), all.bins, all.size};
        candidate_cell read[AT_ONCE];
        read_candidates(planes, lag_frame.place, first, lag_frame.to - 1, read);
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++) {
            if (first + i * WARP >= lag_frame.to)
                continue;
            const step_threshold threshold = threshold_of(view, lag_frame, group, first + i * WARP);
            read[i].bin += group * plan.group_bins;
            if (read[i].score >= threshold.least && read[i].score > passing[i].candidate.score)
                passing[i] = {read[i], threshold.cfar};
            if (read[i].score * nearest.threshold > nearest.candidate.score * threshold.cfar)
                nearest = {read[i], threshold.cfar};
        }
    }
}

/* One warp writes a lag frame's candidates and CFAR thresholds, and marks the whitened blocks that
 * their windows overlap. */
DEVICE lag_frame_summary apply_cfar(const job_view &view, const job_lag_frame &lag_frame,
                                    uint32_t number) {
    const bank_plan &plan = view.plan;
    const uint32_t lane = threadIdx.x % WARP;
    lag_frame_writer out(view, number);
    uint32_t earliest = UINT32_MAX, latest = 0;
    thresholded_cell nearest;
    for (uint32_t first = lag_frame.from; first < lag_frame.to; first += AT_ONCE * WARP) {
        thresholded_cell passing[AT_ONCE];
        if (view.kept.marks != nullptr)
            read_passing(view, lag_frame, first + lane, passing);
        else
            threshold_lags(view, lag_frame, first + lane, passing, nearest);
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++) {
            const uint32_t lanes =
                out.add(passing[i].candidate.score > 0, passing[i].candidate, passing[i].threshold);
            if (lanes == 0)
                continue;
            earliest = min(earliest, first + i * WARP + __ffs(static_cast<int>(lanes)) - 1);
            latest = first + i * WARP + WARP - 1 - __clz(static_cast<int>(lanes));
        }
    }
    if (out.count() > 0) {
        const number_range blocks =
            blocks_under_lags(&plan, &view.job, lag_frame, earliest, latest);
        for (int64_t block = blocks.first + lane; block < blocks.end; block += WARP)
            view.thresholds.is_wanted[(block - view.thresholds.first_block) * plan.channels +
                                      lag_frame.row / plan.references] = true;
    } else if (view.job.wants_near_misses) {
        const int own = __float_as_int(nearest.nearness()), highest = warp_max(own);
        const uint32_t lanes = __ballot_sync(WHOLE_WARP, own == highest && own > 0);
        out.add((lanes & -lanes) >> lane & 1, nearest.candidate, nearest.threshold);
        out.mark_near_miss();
    }
    return out.result();
}

/* Zeroes a lag frame's keys and mark, as the next job with marks requires. */
DEVICE void clear_lag_frame(const job_view &view, const job_lag_frame &lag_frame, uint32_t number) {
    __syncwarp();
    for (uint32_t plane = 0; plane < view.planes.count; plane++)
        for (uint32_t lag = lag_frame.from + threadIdx.x % WARP; lag < lag_frame.to; lag += WARP)
            view.planes.keys[plane * view.planes.size + lag_frame.place + lag] = 0;
    if (threadIdx.x % WARP == 0)
        view.kept.marks[number] = false;
}

template <bool WHITENED>
__global__ void __launch_bounds__(REPORT_LAG_FRAMES *WARP)
    report(job_view view, sample_ring searched, size_t lag_frames) {
    __shared__ lag_frame_summary summaries[REPORT_LAG_FRAMES];
    const size_t first = static_cast<size_t>(blockIdx.x) * REPORT_LAG_FRAMES;
    const unsigned warp = threadIdx.x / WARP;
    lag_frame_summary summary = {};
    if (first + warp < lag_frames && (!view.kept.marks || view.kept.marks[first + warp])) {
        const job_lag_frame lag_frame = job_lag_frame_of(&view.plan, &view.job, first + warp);
        summary = WHITENED ? apply_cfar(view, lag_frame, first + warp)
                           : report_lag_frame(view, view.planes, lag_frame, first + warp);
        if (view.kept.marks != nullptr)
            clear_lag_frame(view, lag_frame, first + warp);
    }
    if (threadIdx.x % WARP == 0)
        summaries[warp] = summary;
    __syncthreads();
    if (threadIdx.x < REPORT_LAG_FRAMES && first + threadIdx.x < lag_frames)
        view.output.lag_frames[first + threadIdx.x] = summaries[threadIdx.x];
    if (blockIdx.x + threadIdx.x == 0 && view.kept.count != nullptr)
        view.output.status->kept = view.kept.count[1];
    count_non_finite(searched, view.job.fresh, view.job.end, &view.output.status->non_finite);
}

__global__ void count_fresh(sample_ring ring, uint64_t begin, uint64_t end,
                            unsigned long long *total) {
    count_non_finite(ring, begin, end, total);
}

} // namespace

void load_non_finite_count(const gpu &device) {
    device.load(count_fresh);
}

void launch_non_finite_count(const gpu &device, cudaStream_t stream, const sample_ring &ring,
                             uint64_t begin, uint64_t end, unsigned long long *total) {
    *total = 0;
    if (begin < end && format_is_float(ring.format))
        device.launch("count NaN", count_fresh,
                      {blocks_for(end - begin, COUNTED_SAMPLES), REPORT_LAG_FRAMES * WARP}, stream,
                      ring, begin, end, total);
}

void load_report(const gpu &device) {
    device.load(report<false>);
    device.load(report<true>);
}

void launch_report(const gpu &device, cudaStream_t stream, const job_view &view,
                   const sample_ring &searched) {
    const size_t lag_frames = job_lag_frames(&view.plan, &view.job);
    const unsigned blocks = std::max(blocks_for(lag_frames, REPORT_LAG_FRAMES),
                                     blocks_for(view.job.end - view.job.fresh, COUNTED_SAMPLES));
    if (view.output.claims)
        queue_zeros(view.output.claims, 1, stream, "report");
    device.launch("report", view.job.is_cfar ? report<true> : report<false>,
                  {blocks, REPORT_LAG_FRAMES * WARP}, stream, view, searched, lag_frames);
}
