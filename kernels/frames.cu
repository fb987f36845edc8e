#include "kernels/frames.cuh"

#include <algorithm>
#include <cstring>

#include "kernels/device/fft.cuh"

namespace {

constexpr uint32_t SIZE = 1024, LARGEST_FRAME = SIZE / 2;
constexpr uint32_t FEW_LINES = 4;    /* rows times frequencies that one block does soonest */
constexpr uint32_t PART_SHARERS = 16; /* threads that share the old parts of one point */
constexpr uint64_t MOST_BYTES = 1 << 30;

using fft = block_fft<SIZE>;
constexpr int THREADS = fft::THREADS;

__host__ DEVICE int64_t frame_of(int64_t index, uint32_t frame) {
    return (index - (index < 0 ? frame - 1 : 0)) / frame;
}

/* The first sample of any window that ends in a frame. */
__host__ DEVICE int64_t oldest_sample(const bank_plan &plan, int64_t frame) {
    return frame * plan.frame - (plan.length - 1);
}

DEVICE size_t kept_place(const frame_arrays &arrays, uint32_t channel, int64_t frame) {
    return static_cast<size_t>(channel) * arrays.kept + (frame & (arrays.kept - 1));
}

/* One block keeps a frame's spectrum and energies. */
DEVICE void keep_frame(const fft &transformer, const job_view &view, const frame_arrays &arrays,
                       uint32_t channel, int64_t frame) {
    const search_job &job = view.job;
    const uint32_t length = view.plan.frame;
    float2 points[POINTS];
    read_span(view.ring,
              {job.origin + (frame + 1) * length - SIZE, job.origin + job.first, job.end, channel},
              points);
    accumulate_energy(points, fft::shared<double>());
    const size_t place = kept_place(arrays, channel, frame);
    for (uint32_t i = threadIdx.x; i <= length; i += THREADS)
        arrays.energies[place * (length + 1) + i] = fft::shared<double>()[spread(SIZE - length + i)];
    transformer.run(points);
#pragma unroll
    for (int i = 0; i < POINTS; i++)
        arrays.spectra[place * SIZE + fft::first_output() + i * THREADS] = points[i];
}

/* The weights of the windows that end at this thread's samples of a frame: t, t + THREADS ... */
struct frame_weights {
    static constexpr int COUNT = LARGEST_FRAME / THREADS;
    float of[COUNT];

    DEVICE frame_weights(const bank_plan &plan, const frame_arrays &arrays, uint32_t channel,
                         int64_t frame) {
        const uint32_t length = plan.frame;
        const auto energies = [&](int64_t of_frame) {
            return arrays.energies + kept_place(arrays, channel, of_frame) * (length + 1);
        };
        const int64_t oldest = frame_of(oldest_sample(plan, frame), length);
        const uint32_t into_oldest = oldest_sample(plan, frame) - oldest * length;
        double whole_frames = 0, around = 0;
#pragma unroll 4
        for (int64_t old = oldest + threadIdx.x % WARP; old < frame; old += WARP) {
            whole_frames += energies(old)[length] - energies(old)[0];
            around += energies(old)[length];
        }
        const double *newest = energies(frame), *first = energies(oldest);
        const double *second = energies(oldest < frame ? oldest + 1 : oldest);
        whole_frames = warp_sum(whole_frames);
        around = warp_sum(around) + newest[length];
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            const uint32_t last = min(threadIdx.x + i * THREADS, length - 1);
            const uint32_t start = into_oldest + last;
            const double left_behind = first[min(start, length)] - first[0] +
                                       (second[max(start, length) - length] - second[0]);
            of[i] = weight_of(whole_frames + (newest[last + 1] - newest[0]) - left_behind, around, 1);
        }
    }
};

DEVICE const float2 *parts_of(const bank_plan &plan, const frame_arrays &arrays, uint32_t row,
                              uint32_t bin) {
    const size_t number = row % plan.references * arrays.walk.classes + bin % arrays.walk.classes;
    return arrays.references + number * arrays.parts * SIZE;
}

/* One block scores the windows that end in a frame, for one row and plane. */
DEVICE void score_frame(const fft &transformer, const job_view &view, const frame_arrays &arrays,
                        uint32_t row, uint32_t plane, int64_t frame) {
    const bank_plan &plan = view.plan;
    const uint32_t channel = row / plan.references, first = plane * view.planes.bins;
    const float2 *spectrum = arrays.spectra + kept_place(arrays, channel, frame) * SIZE;
    const frame_weights weights(plan, arrays, channel, frame);
    uint32_t powers[POINTS] = {};
    for (uint32_t bin = first; bin < min(first + view.planes.bins, plan.grid.count); bin++) {
        const float2 *newest_part = parts_of(plan, arrays, row, bin);
        const float2 *old = arrays.old_parts + (static_cast<size_t>(row) * plan.grid.count + bin) * SIZE;
        const uint32_t shift = grid_walk_shift(arrays.walk, bin, SIZE);
        float2 points[POINTS];
#pragma unroll
        for (int i = 0; i < POINTS; i++) {
            const uint32_t m = threadIdx.x + i * THREADS;
            points[i] = add_product(old[m], conjugate(spectrum[(m + shift) % SIZE]), newest_part[m]);
        }
        transformer.run(points);
#pragma unroll
        for (int i = 0; i < POINTS; i++)
            powers[i] = max(powers[i], key_of(power_of(points[i]), bin - first));
    }
    fft::in_order(powers); /* which leaves them in shared memory too */

    const uint32_t first_output = SIZE + 1 - (arrays.stride + 1) * plan.frame;
    const int64_t first_lag = oldest_sample(plan, frame) - static_cast<int64_t>(view.job.first);
    uint32_t *keys = view.planes.keys + plane * view.planes.size + static_cast<size_t>(row) * view.job.lags;
#pragma unroll
    for (int i = 0; i < frame_weights::COUNT; i++) {
        const uint32_t last = threadIdx.x + i * THREADS;
        if (last < plan.frame && first_lag + last >= 0 && first_lag + last < view.job.lags) {
            const uint32_t power = fft::shared<uint32_t>()[spread(first_output + last)];
            keys[first_lag + last] =
                key_of(__saturatef(key_score(power) * weights.of[i]), key_bin(power));
        }
    }
}

/* Blocks are (frame, channel). */
__global__ void __launch_bounds__(THREADS) keep(job_view view, frame_arrays arrays, int64_t first) {
    keep_frame(fft(), view, arrays, blockIdx.y, first + blockIdx.x);
}

/* Blocks are (row, plane). */
__global__ void __launch_bounds__(THREADS) score(job_view view, frame_arrays arrays, int64_t frame) {
    score_frame(fft(), view, arrays, blockIdx.x, blockIdx.y, frame);
}

/* Blocks are (row and bin, warp's worth of points). A shifted spectrum's phase counts from its own
 * first sample, so each part is turned back to the newest one's. */
__global__ void __launch_bounds__(WARP *PART_SHARERS)
    sum_parts(bank_plan plan, frame_arrays arrays, int64_t frame) {
    __shared__ float2 shares[PART_SHARERS][WARP];
    const uint32_t row = blockIdx.x / plan.grid.count, bin = blockIdx.x % plan.grid.count;
    const uint32_t m = blockIdx.y * WARP + threadIdx.x;
    const uint32_t shift = grid_walk_shift(arrays.walk, bin, SIZE);
    const float2 *parts = parts_of(plan, arrays, row, bin) + m;
    float2 sum = {};
#pragma unroll 4
    for (uint32_t part = 1 + threadIdx.y; part < arrays.parts; part += PART_SHARERS) {
        const size_t place = kept_place(arrays, row / plan.references, frame - part * arrays.stride);
        const uint32_t turn = part * arrays.stride * plan.frame * shift % SIZE;
        const float2 product = times(conjugate(arrays.spectra[place * SIZE + (m + shift) % SIZE]),
                                     parts[static_cast<size_t>(part) * SIZE]);
        sum = add_product(sum, product, phasor(static_cast<float>(turn) / SIZE));
    }
    shares[threadIdx.y][threadIdx.x] = sum;
    __syncthreads();
    if (threadIdx.y > 0)
        return;
    for (uint32_t other = 1; other < PART_SHARERS; other++)
        sum = {sum.x + shares[other][threadIdx.x].x, sum.y + shares[other][threadIdx.x].y};
    arrays.old_parts[static_cast<size_t>(blockIdx.x) * SIZE + m] = sum;
}

/* Reads up to a frame of new samples over the bus, in whole 16-byte words. A word's bytes beyond
 * the samples are either what the device has already, or will be read again. */
struct frame_fetch {
    static constexpr int WORDS = LARGEST_FRAME * sizeof(float2) / sizeof(uint4) / THREADS + 1;
    uint4 words[WORDS];
    uint64_t first, end, mask;

    DEVICE frame_fetch(const sample_ring &host, position_range range) {
        const size_t bytes = ring_sample_bytes(&host);
        first = range.begin * bytes / sizeof(uint4) + threadIdx.x;
        end = divide_up(range.end * bytes, sizeof(uint4));
        mask = host.capacity * bytes / sizeof(uint4) - 1;
#pragma unroll
        for (int i = 0; i < WORDS; i++)
            if (first + i * THREADS < end)
                words[i] = __ldcv(reinterpret_cast<const uint4 *>(host.bytes) +
                                  ((first + i * THREADS) & mask));
    }

    DEVICE void store(const sample_ring &device) const {
#pragma unroll
        for (int i = 0; i < WORDS; i++)
            if (first + i * THREADS < end)
                reinterpret_cast<uint4 *>(device.bytes)[(first + i * THREADS) & mask] = words[i];
    }
};

/* A whole job of one frame and one channel, from the host's ring to the host's flag. */
__global__ void __launch_bounds__(THREADS)
    answer(job_view view, frame_arrays arrays, int64_t frame, sample_ring host, position_range fresh) {
    const frame_fetch fetched(host, fresh);
    const fft transformer; /* its twiddles are worked out while the samples cross the bus */
    fetched.store(view.ring);
    __syncthreads();
    keep_frame(transformer, view, arrays, 0, frame);
    __syncthreads();
    for (uint32_t row = 0; row < view.plan.references; row++)
        score_frame(transformer, view, arrays, row, 0, frame);
    __syncthreads();
    for (uint32_t row = threadIdx.x / WARP; row < view.plan.references; row += THREADS / WARP) {
        const tile_summary summary = report_tile(view, row);
        if (threadIdx.x % WARP == 0)
            view.output.tiles[row] = summary;
    }
    count_non_finite(view);
    __syncthreads();
    if (threadIdx.x == 0) {
        __threadfence_system();
        *static_cast<volatile uint32_t *>(&view.output.status->done) = 1;
    }
}

bool has_few_lines(const bank_plan &plan) {
    return plan.channels == 1 && static_cast<uint64_t>(plan.references) * plan.grid.count <= FEW_LINES;
}

/* A longer backlog is cheaper as one batch. */
uint32_t most_frames_for(const bank_plan &plan) {
    return std::clamp(plan.length / 8192, 1U, 8U);
}

struct frame_layout {
    frame_arrays arrays{};
    size_t references, spectra, energies, old_parts; /* counts of each array's items */

    explicit frame_layout(const bank_plan &plan) {
        arrays.stride = (SIZE + 1) / plan.frame - 1;
        arrays.parts = divide_up(plan.length, static_cast<uint64_t>(arrays.stride) * plan.frame);
        arrays.kept = power_of_two_from(divide_up(plan.length, plan.frame) + most_frames_for(plan));
        arrays.walk = grid_walk_for(&plan.grid, SIZE);
        references = static_cast<size_t>(plan.references) * arrays.walk.classes * arrays.parts * SIZE;
        spectra = static_cast<size_t>(plan.channels) * arrays.kept * SIZE;
        energies = static_cast<size_t>(plan.channels) * arrays.kept * (plan.frame + 1);
        old_parts = static_cast<size_t>(plan_rows(&plan)) * plan.grid.count * SIZE;
    }

    uint64_t bytes() const {
        return (references + spectra + old_parts) * sizeof(float2) + energies * sizeof(double);
    }
};

gpu::launch_shape fft_blocks(dim3 blocks) {
    return {blocks, THREADS, fft::SHARED_BYTES};
}

} // namespace

std::unique_ptr<frames_method> frames_method::make(const method_setup &setup, bool beside_fused) {
    const bank_plan &plan = setup.plan;
    const uint64_t budget = min_u64(MOST_BYTES, setup.device.properties.totalGlobalMem / 16);
    if (plan.period > 0 || plan.frame > LARGEST_FRAME || (beside_fused && !has_few_lines(plan)) ||
        frame_layout(plan).bytes() > budget)
        return nullptr;
    return std::make_unique<frames_method>(setup);
}

frames_method::frames_method(const method_setup &setup)
    : device(setup.device), plan(setup.plan), most_frames(most_frames_for(plan)) {
    device.load(keep);
    device.load(score);
    device.load(sum_parts);
    device.load(answer);
    const frame_layout layout(plan);
    references = setup.take<float2>(layout.references);
    spectra = setup.take<float2>(layout.spectra);
    energies = setup.take<double>(layout.energies);
    old_parts = setup.take<float2>(layout.old_parts);
    key_room = layout.old_parts / SIZE * most_frames * plan.frame;
    keys = setup.take<uint32_t>(key_room);
    arrays = layout.arrays;
    arrays.references = references.get();
    arrays.spectra = spectra.get();
    arrays.energies = energies.get();
    arrays.old_parts = old_parts.get();
    device.launch("transform references", transform_references<SIZE>,
                  fft_blocks(layout.references / SIZE), setup.stream, setup.mixed_for(SIZE),
                  arrays.parts, arrays.stride * plan.frame, references.get());
    const size_t used = strlen(setup.shape.method);
    (void)snprintf(setup.shape.method + used, sizeof setup.shape.method - used,
                   "; a lone frame: %u part%s, FFT %u", arrays.parts, arrays.parts == 1 ? "" : "s",
                   SIZE);
}

bool frames_method::takes(const search_job &job) const {
    return job_run_tiles(&plan, &job) <= most_frames;
}

void frames_method::catch_up(const device_history &history, const job_view &view, int64_t end) {
    if (transformed < end)
        device.launch("keep frames", keep,
                      fft_blocks({static_cast<unsigned>(end - transformed), plan.channels}),
                      history.stream(), view, arrays, transformed);
}

void frames_method::sum_old_parts(const device_history &history, int64_t frame) {
    const bool still_zero = arrays.parts == 1 && summed != INT64_MIN;
    if (summed != frame && !still_zero)
        device.launch("sum old parts", sum_parts,
                      {{plan_rows(&plan) * plan.grid.count, SIZE / WARP}, {WARP, PART_SHARERS}},
                      history.stream(), plan, arrays, frame);
    summed = frame;
}

bool frames_method::run(device_history &history, job_view &view) {
    const search_job &job = view.job;
    const auto first = static_cast<int64_t>((job.first + plan.length - 1) / plan.frame);
    const int64_t end = first + job_run_tiles(&plan, &job);
    const int64_t oldest = frame_of(oldest_sample(plan, first), plan.frame);
    if (stretch != job.begin || transformed < oldest) {
        stretch = job.begin;
        transformed = oldest;
        summed = INT64_MIN;
    }

    const bool at_once = has_few_lines(plan) && end == first + 1 && transformed == first;
    if (at_once) {
        const position_range fresh = history.leave_to_kernel(job_samples(plan, job), plan.frame);
        view.planes = planes_for(view, keys.get(), plan.grid.count);
        sum_old_parts(history, first);
        device.launch("answer frame", answer, fft_blocks(1), history.stream(), view, arrays, first,
                      history.mapped, fresh);
    } else {
        history.bring(job_samples(plan, job));
        catch_up(history, view, end);
        view.planes = planes_to_fill(view, keys.get(), key_room, plan_rows(&plan),
                                     8ULL * device.properties.multiProcessorCount);
        for (int64_t frame = first; frame < end; frame++) {
            sum_old_parts(history, frame);
            device.launch("score frame", score, fft_blocks({plan_rows(&plan), view.planes.count}),
                          history.stream(), view, arrays, frame);
        }
        launch_report(device, history.stream(), view);
    }
    transformed = static_cast<int64_t>((job.end - job.origin) / plan.frame);
    return at_once;
}

void frames_method::work_ahead(const device_history &history) {
    if (summed != INT64_MIN)
        sum_old_parts(history, transformed);
}
