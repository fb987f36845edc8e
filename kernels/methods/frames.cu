#include "kernels/methods/frames.cuh"

#include <algorithm>
#include <cstring>
#include <tuple>

namespace {

constexpr uint32_t PARTITION_SHARERS = 16; /* the most threads that sum one point */
constexpr uint64_t MOST_BYTES = 1 << 30;

/* Blocks are (frame, channel). */
__global__ void __launch_bounds__(FRAME_THREADS)
    keep_frames(job_view view, frame_arrays arrays, int64_t first) {
    const int64_t frame = first + blockIdx.x;
    record_frame(frame_fft(), view, blockIdx.y, frame,
                 kept_record(view.plan, arrays, blockIdx.y, frame));
}

/* Blocks are (row, `bins` bins). Those are a plane, or with marks a part of the only plane. */
__global__ void __launch_bounds__(FRAME_THREADS)
    score(job_view view, frame_arrays arrays, int64_t frame, uint32_t bins) {
    const uint32_t channel = blockIdx.x / view.plan.references;
    const frame_record newest = kept_record(view.plan, arrays, channel, frame);
    frame_windows windows(view.plan, arrays, channel, frame);
    windows.set_weights(view.plan, newest.energies);
    const uint32_t first = blockIdx.y * bins;
    correlate_frame(frame_fft(), view.plan, arrays, newest.spectrum, blockIdx.x,
                    {first, min(first + bins, view.plan.grid.count)}, view.kept.marks ? 0 : first);
    const segment_strip strip = segment_strip_of(&view.plan, &view.job, view.job.lags, blockIdx.x);
    if (view.kept.marks == nullptr)
        return windows.write_keys(view, arrays, frame,
                                  view.planes.keys + blockIdx.y * view.planes.size + strip.place);
    const key_writer out(view, strip, first);
    for_windows(view, arrays, frame, [&](int i, uint32_t lag, uint32_t power) {
        out.raise(lag, key_normalised(power, windows.weights[i]));
    });
}

/* Blocks are (row and bin, 32 points). A shifted spectrum's phase counts from its own first sample,
 * so each partition's product is rotated to the phase of the newest. */
__global__ void __launch_bounds__(WARP *PARTITION_SHARERS)
    sum_partitions(bank_plan plan, frame_arrays arrays, int64_t frame) {
    __shared__ float2 shares[PARTITION_SHARERS][WARP];
    const uint32_t row = blockIdx.x / plan.grid.count, bin = blockIdx.x % plan.grid.count;
    const uint32_t m = blockIdx.y * WARP + threadIdx.x;
    const uint32_t shift = grid_walk_shift(arrays.walk, bin, FRAME_FFT);
    const float2 *partitions = arrays.partitions_of(row % plan.references, bin) + m;
    float2 sum = {};
#pragma unroll 4
    for (uint32_t partition = 1 + threadIdx.y; partition < arrays.partitions;
         partition += blockDim.y) {
        const size_t place =
            arrays.place_of(row / plan.references, frame - partition * arrays.stride);
        const uint32_t phase = partition * arrays.stride * plan.frame * shift % FRAME_FFT;
        const float2 product =
            times(conjugate(arrays.spectra[place * FRAME_FFT + (m + shift) % FRAME_FFT]),
                  partitions[static_cast<size_t>(partition) * FRAME_FFT]);
        sum = add_product(sum, product, phasor(static_cast<float>(phase) / FRAME_FFT));
    }
    shares[threadIdx.y][threadIdx.x] = sum;
    __syncthreads();
    if (threadIdx.y > 0)
        return;
    for (uint32_t other = 1; other < blockDim.y; other++)
        sum = {sum.x + shares[other][threadIdx.x].x, sum.y + shares[other][threadIdx.x].y};
    arrays.old_partitions[static_cast<size_t>(blockIdx.x) * FRAME_FFT + m] = sum;
}

bool same_job(const job_view &a, const job_view &b) {
    const auto fields = [](const job_view &of) {
        const search_job &job = of.job;
        return std::tie(job.origin, job.first, job.lags, job.begin, job.end, job.fresh,
                        job.fixed_threshold, of.output.status);
    };
    return fields(a) == fields(b);
}

uint64_t row_ffts_of(const bank_plan &plan) {
    return uint64_t{plan_rows(&plan)} * plan.grid.count;
}

/* Whether the kernels of lone_frame.cuh can search this bank. */
bool is_answered_at_once(const bank_plan &plan) {
    return plan.channels == 1 && plan.grid.count <= PLANE_BINS;
}

/* A longer backlog is cheaper as one batch. */
uint32_t most_frames_for(const bank_plan &plan) {
    return std::clamp(plan.length / 8192, 1U, 8U);
}

struct frame_layout {
    frame_arrays arrays{};
    size_t references, spectra, energies, old_partitions; /* counts of each array's items */

    explicit frame_layout(const bank_plan &plan) {
        arrays.stride = (FRAME_FFT + 1) / plan.frame - 1;
        arrays.partitions =
            divide_up(plan.length, static_cast<uint64_t>(arrays.stride) * plan.frame);
        arrays.kept = power_of_two_from(divide_up(plan.length, plan.frame) + most_frames_for(plan));
        arrays.walk = grid_walk_for(&plan.grid, FRAME_FFT);
        references = static_cast<size_t>(plan.references) * arrays.walk.classes *
                     arrays.partitions * FRAME_FFT;
        spectra = static_cast<size_t>(plan.channels) * arrays.kept * FRAME_FFT;
        energies = static_cast<size_t>(plan.channels) * arrays.kept * (plan.frame + 1);
        old_partitions = static_cast<size_t>(plan_rows(&plan)) * plan.grid.count * FRAME_FFT;
    }

    uint64_t bytes() const {
        return (references + spectra + old_partitions) * sizeof(float2) + energies * sizeof(double);
    }
};

} // namespace

std::unique_ptr<frames_method> frames_method::make(const method_setup &setup, bool beside_fused) {
    const bank_plan &plan = setup.plan;
    const cudaDeviceProp &card = setup.device.properties;
    /* The fused method is as quick, unless the frame is answered at once and from the cache. */
    const uint64_t budget =
        beside_fused ? card.l2CacheSize : min_u64(MOST_BYTES, card.totalGlobalMem / 16);
    if (plan.period_samples > 0 || plan.frame > LARGEST_FRAME ||
        (beside_fused && !is_answered_at_once(plan)) || frame_layout(plan).bytes() > budget)
        return nullptr;
    return std::make_unique<frames_method>(setup);
}

frames_method::frames_method(const method_setup &setup)
    : device(setup.device), plan(setup.plan), most_frames(most_frames_for(plan)),
      pool(setup.pool()) {
    device.load(keep_frames);
    device.load(score);
    device.load(sum_partitions);
    load_lone_frame(device);
    const frame_layout layout(plan);
    float2 *references = pool.take<float2>(layout.references);
    arrays = layout.arrays;
    arrays.references = references;
    arrays.spectra = pool.take<float2>(layout.spectra);
    arrays.energies = pool.take<double>(layout.energies);
    arrays.old_partitions = pool.take<float2>(layout.old_partitions);
    key_room = layout.old_partitions / FRAME_FFT * most_frames * plan.frame;
    keys = pool.take<uint32_t>(key_room);
    if (plan.screen != nullptr && plan.grid.count <= PLANE_BINS) {
        const size_t lag_frames = size_t{plan_rows(&plan)} * most_frames;
        passing_keys = pool.take<uint32_t>(lag_frames * plan.frame);
        marks = pool.take<bool>(lag_frames);
        queue_zeros(passing_keys, lag_frames * plan.frame, setup.stream);
        queue_zeros(marks, lag_frames, setup.stream);
    }
    if (is_answered_at_once(plan) && row_ffts_of(plan) > FEW_ROW_FFTS) {
        scratch = pool.take<frame_scratch>(1);
        rows = pool.take<row_scratch>(plan.references);
        queue_zeros(scratch, 1, setup.stream);
        queue_zeros(rows, plan.references, setup.stream);
    }
    device.launch("transform references", transform_references<FRAME_FFT>,
                  frame_blocks(layout.references / FRAME_FFT), setup.stream,
                  setup.mixed_for(FRAME_FFT), arrays.partitions, arrays.stride * plan.frame,
                  references);
    const size_t used = strlen(setup.shape.method);
    (void)snprintf(setup.shape.method + used, sizeof setup.shape.method - used,
                   "; a lone frame: %u partition%s, FFT %u", arrays.partitions,
                   arrays.partitions == 1 ? "" : "s", FRAME_FFT);
}

bool frames_method::takes(const search_job &job) const {
    return job_run_lag_frames(&plan, &job) <= most_frames;
}

void frames_method::sum_old_partitions(cudaStream_t stream, int64_t frame) {
    const bool still_zero = arrays.partitions == 1 && summed != INT64_MIN;
    if (summed != frame && !still_zero)
        device.launch("sum old partitions", sum_partitions,
                      {{plan_rows(&plan) * plan.grid.count, FRAME_FFT / WARP},
                       {WARP, std::clamp(arrays.partitions - 1, 1U, PARTITION_SHARERS)}},
                      stream, plan, arrays, frame);
    summed = frame;
}

frames_method::ending frames_method::answer_at_once(device_history &history, const job_view &view,
                                                    int64_t frame) {
    const bool waiting = expected && expected->held.words && same_job(expected->view, view);
    const bool released = waiting && history.signal.release(expected->held);
    const position_range fresh = history.leave_to_kernel(job_samples(plan, view.job), plan.frame);
    if (!released) {
        sum_old_partitions(history.stream(), frame);
        launch_lone_frame(device, history.stream(), view, arrays,
                          {frame, history.host.mapped, fresh, {}, scratch, rows});
    }
    expected = {view, {}};
    if (released)
        return ending::by_flag_only;
    return waiting ? ending::by_event : ending::by_flag; /* the flag might be either kernel's */
}

void frames_method::answer_in_steps(device_history &history, job_view &view, int64_t first,
                                    int64_t end) {
    expected.reset();
    history.bring(job_samples(plan, view.job));
    device.launch("keep frames", keep_frames,
                  frame_blocks({static_cast<unsigned>(end - transformed), plan.channels}),
                  history.stream(), view, arrays, transformed);
    const key_planes parts = planes_to_fill(view, keys, key_room, plan_rows(&plan),
                                            8ULL * device.properties.multiProcessorCount);
    view.kept.marks = view.job.is_cfar ? marks : nullptr;
    view.planes = view.kept.marks ? planes_across_groups(view, passing_keys) : parts;
    for (int64_t frame = first; frame < end; frame++) {
        sum_old_partitions(history.stream(), frame);
        device.launch("score frame", score, frame_blocks({plan_rows(&plan), parts.count}),
                      history.stream(), view, arrays, frame, parts.bins);
    }
    launch_report(device, history.stream(), view, history.on_device);
}

frames_method::ending frames_method::run(device_history &history, job_view &view) {
    const search_job &job = view.job;
    const auto first = static_cast<int64_t>((job.first + plan.length - 1) / plan.frame);
    const int64_t end = first + job_run_lag_frames(&plan, &job);
    if (stretch != job.begin || are_whitened != job.is_cfar ||
        transformed < oldest_frame(plan, first) || transformed > first) {
        stretch = job.begin;
        are_whitened = job.is_cfar;
        transformed = oldest_frame(plan, first);
        summed = INT64_MIN;
    }
    ending how = ending::by_event;
    const bool in_place = view.ring.bytes == history.on_device.bytes;
    if (is_answered_at_once(plan) && in_place && end == first + 1 && transformed == first)
        how = answer_at_once(history, view, first);
    else
        answer_in_steps(history, view, first, end);
    transformed = static_cast<int64_t>((job.end - job.origin) / plan.frame);
    return how;
}

void frames_method::work_ahead(device_history &history, const job_output &output) {
    cudaStream_t stream = history.behind_waiting();
    if (summed != INT64_MIN)
        sum_old_partitions(stream, transformed);
    if (!device.host.spin || !history.is_a_copy() || device.host.debug || !expected ||
        history.signal.is_full() || expected->held.words ||
        expected->view.job.end != history.newest() ||
        expected->view.job.end - expected->view.job.origin !=
            static_cast<uint64_t>(transformed) * plan.frame)
        return;
    job_view &view = expected->view;
    view.output = output;
    view.job.first += view.job.lags;
    view.job.lags = plan.frame;
    view.job.skew = 0;
    /* If another bank uploaded the last frame, it will upload the next one too. */
    view.job.fresh = view.job.end + (view.job.fresh == view.job.end ? plan.frame : 0);
    view.job.end += plan.frame;
    expected->held = history.signal.issue();
    const position_range fresh = {view.job.fresh, view.job.end};
    launch_lone_frame(device, stream, view, arrays,
                      {transformed, history.host.mapped, fresh, expected->held, scratch, rows});
}
