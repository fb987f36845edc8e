/* The device code that the frames method's kernels share. methods/frames.cuh has the formula. */
#ifndef KERNELS_DEVICE_FRAME_CUH
#define KERNELS_DEVICE_FRAME_CUH

#include "kernels/device/candidates.cuh"
#include "kernels/device/fft.cuh"

constexpr uint32_t FRAME_FFT = 1024, LARGEST_FRAME = FRAME_FFT / 2;
using frame_fft = block_fft<FRAME_FFT>;
constexpr int FRAME_THREADS = frame_fft::THREADS;

struct frame_arrays {
    const float2 *references; /* [reference][class][partition][point] */
    float2 *spectra;          /* [channel][frame % kept][point] */
    double *energies;       /* [channel][frame % kept][i]: FFT input before the frame's sample i */
    float2 *old_partitions; /* [row][bin][point]: the sum made in advance */
    uint32_t partitions, stride, kept;
    grid_walk walk;

    DEVICE size_t place_of(uint32_t channel, int64_t frame) const {
        return static_cast<size_t>(channel) * kept + (frame & (kept - 1));
    }

    DEVICE const float2 *partitions_of(uint32_t reference, uint32_t bin) const {
        const size_t number = reference * walk.classes + bin % walk.classes;
        return references + number * partitions * FRAME_FFT;
    }
};

/* One frame's spectrum and energies, where they are kept or in shared memory. */
struct frame_record {
    float2 *spectrum;
    double *energies;
};

DEVICE frame_record kept_record(const bank_plan &plan, const frame_arrays &arrays, uint32_t channel,
                                int64_t frame) {
    const size_t place = arrays.place_of(channel, frame);
    return {arrays.spectra + place * FRAME_FFT, arrays.energies + place * (plan.frame + 1)};
}

/* The first sample of any window that ends in a frame, which may be before index 0. */
__host__ DEVICE int64_t oldest_sample(const bank_plan &plan, int64_t frame) {
    return frame * plan.frame - (plan.length - 1);
}

__host__ DEVICE int64_t oldest_frame(const bank_plan &plan, int64_t frame) {
    return frame - (plan.length + plan.frame - 2) / plan.frame;
}

/* Makes a frame's record. Returns how many of this thread's fresh samples were not finite. */
DEVICE unsigned record_frame(const frame_fft &transformer, const job_view &view, uint32_t channel,
                             int64_t frame, frame_record out) {
    const search_job &job = view.job;
    const uint32_t length = view.plan.frame;
    const uint64_t start = job.origin + (frame + 1) * length - FRAME_FFT;
    float2 points[POINTS];
    const unsigned not_finite =
        read_span(view.ring, {start, job.origin + job.first, job.end, channel}, points);
    const double *before = frame_fft::shared<double>();
    accumulate_energy(points, frame_fft::shared<double>());
#pragma unroll
    for (uint32_t i = threadIdx.x; i < LARGEST_FRAME + FRAME_THREADS; i += FRAME_THREADS)
        if (i <= length)
            out.energies[i] = before[spread(FRAME_FFT - length + i)];
    transformer.run(points);
#pragma unroll
    for (int i = 0; i < POINTS; i++)
        out.spectrum[frame_fft::first_output() + i * FRAME_THREADS] = points[i];
    const uint32_t stale = min_u64(job.fresh - min_u64(job.fresh, start), FRAME_FFT);
    return __popc(not_finite >> (stale + FRAME_THREADS - 1 - threadIdx.x) / FRAME_THREADS);
}

/* Leaves the keys of |c|^2 in shared memory, for one row and some frequencies of the plane that
 * starts at `lowest`. */
DEVICE void correlate_frame(const frame_fft &transformer, const bank_plan &plan,
                            const frame_arrays &arrays, const float2 *spectrum, uint32_t row,
                            uint2 bins, uint32_t lowest) {
    uint32_t powers[POINTS] = {};
    for (uint32_t bin = bins.x; bin < bins.y; bin++) {
        const float2 *newest = arrays.partitions_of(row % plan.references, bin);
        const float2 *old =
            arrays.old_partitions + (static_cast<size_t>(row) * plan.grid.count + bin) * FRAME_FFT;
        const uint32_t shift = grid_walk_shift(arrays.walk, bin, FRAME_FFT);
        float2 points[POINTS];
#pragma unroll
        for (int i = 0; i < POINTS; i++) {
            const uint32_t m = threadIdx.x + i * FRAME_THREADS;
            points[i] =
                add_product(old[m], conjugate(spectrum[(m + shift) % FRAME_FFT]), newest[m]);
        }
        transformer.run(points);
#pragma unroll
        for (int i = 0; i < POINTS; i++)
            powers[i] = max(powers[i], key_of(power_of(points[i]), bin - lowest));
    }
    frame_fft::in_order(powers);
}

/* After correlate_frame(), calls use(i, lag, key) for the job's windows that end at this thread's
 * samples of the frame: threadIdx.x + i * FRAME_THREADS. */
template <class Use>
DEVICE void for_windows(const job_view &view, const frame_arrays &arrays, int64_t frame, Use use) {
    const uint32_t first_output = FRAME_FFT + 1 - (arrays.stride + 1) * view.plan.frame;
    const auto first_lag = static_cast<uint32_t>(oldest_sample(view.plan, frame) - view.job.first);
#pragma unroll
    for (uint32_t i = 0; i < LARGEST_FRAME / FRAME_THREADS; i++) {
        const uint32_t last = threadIdx.x + i * FRAME_THREADS;
        const uint32_t lag = first_lag + last; /* which wraps round if it is before the job */
        if (last < view.plan.frame && lag < view.job.lags)
            use(i, lag, frame_fft::shared<uint32_t>()[spread((first_output + last) % FRAME_FFT)]);
    }
}

/* The windows that end at this thread's samples of a frame. */
class frame_windows {
  public:
    static constexpr int COUNT = LARGEST_FRAME / FRAME_THREADS;
    float weights[COUNT];

    /* Sums the energy in earlier frames, which can be done before this frame arrives. */
    DEVICE frame_windows(const bank_plan &plan, const frame_arrays &arrays, uint32_t channel,
                         int64_t frame) {
        const uint32_t length = plan.frame;
        const auto energies = [&](int64_t of) {
            return kept_record(plan, arrays, channel, of).energies;
        };
        const int64_t oldest = oldest_frame(plan, frame);
        double whole_frames = 0;
#pragma unroll 4
        for (int64_t old = oldest + threadIdx.x % WARP; old < frame; old += WARP) {
            whole_frames += energies(old)[length] - energies(old)[0];
            around += energies(old)[length];
        }
        whole_frames = warp_sum(whole_frames);
        around = warp_sum(around);
        const uint32_t into_oldest = oldest_sample(plan, frame) - oldest * length;
        const double *first = energies(oldest), *second = energies(min(oldest + 1, frame - 1));
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            const uint32_t start = into_oldest + last_sample(plan, i);
            const uint32_t into_second = oldest + 1 < frame ? max(start, length) - length : 0;
            earlier[i] = whole_frames - (first[min(start, length)] - first[0]) -
                         (second[into_second] - second[0]);
        }
    }

    DEVICE void set_weights(const bank_plan &plan, const double *newest) {
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            const uint32_t end = last_sample(plan, i) + 1, start = end - min(end, plan.length);
            weights[i] = weight_of(earlier[i] + (newest[end] - newest[start]),
                                   around + newest[plan.frame], 1);
        }
    }

    /* Writes the keys of the scores, after correlate_frame() and set_weights(). */
    DEVICE void write_keys(const job_view &view, const frame_arrays &arrays, int64_t frame,
                           uint32_t *keys) const {
        for_windows(view, arrays, frame, [&](int i, uint32_t lag, uint32_t power) {
            keys[lag] = key_normalised(power, weights[i]);
        });
    }

  private:
    static DEVICE uint32_t last_sample(const bank_plan &plan, int i) {
        return min(threadIdx.x + i * FRAME_THREADS, plan.frame - 1);
    }

    double earlier[COUNT], around = 0;
};

#endif
