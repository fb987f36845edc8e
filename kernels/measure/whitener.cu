#include "kernels/measure/whitener.cuh"

#include <utility>

#include "kernels/measure/blanker.cuh"

namespace {

constexpr uint32_t FILTER_BINS = 4; /* in units of M */

struct periodogram_arrays {
    float *powers;               /* [periodogram][channel][M] */
    float *scales, *backgrounds; /* [periodogram][channel] */
};

struct block_filters {
    float *responses; /* [block][channel][4M], where it attenuates */
    bool *attenuates; /* [block][channel] */
    bool are_known;   /* from the last job, with their gains and folded spectra */
};

/* Of the periodogram whose tapered samples lie from point `base` on. One warp calls it. */
DEVICE float background_of(const whitening_plan &plan, const float2 *points, uint32_t base) {
    return probed_background(plan, [&](uint32_t n) {
        return weighted(points[spread(base + n)], __fdividef(1, __ldg(plan.taper + n)));
    });
}

/* Leaves `count` periodograms' samples end to end, blanked and tapered. Impulses are rare, so the
 * samples are tapered as they are read, and that is undone where the blanker may be needed. */
DEVICE void read_periodograms(const job_view &view, const job_extent &extent, int64_t first,
                              uint32_t count, float2 *points, float *backgrounds) {
    __shared__ float onsets[BLOCK_THREADS / WARP];
    const whitening_plan &plan = view.plan.whitening;
    const uint32_t bins = plan.bins, bits = log2_of(bins), warp = threadIdx.x / WARP;
    float peak = 0;
    const int64_t index = periodogram_start(&plan, first);
    for_samples(
        view.ring, span_from(view.job.origin, index, extent.readable, blockIdx.y), count * bins,
        [&](uint32_t n) {
            return periodogram_start(&plan, first + (n >> bits)) - index + (n & (bins - 1));
        },
        [&](uint32_t n, float2 sample) {
            peak = fmaxf(peak, power_of(sample));
            points[spread(n)] = weighted(sample, __ldg(plan.taper + (n & (bins - 1))));
        });
    __syncthreads();
    if (warp < count) {
        const float background = background_of(plan, points, warp * bins);
        if (threadIdx.x % WARP == 0) {
            backgrounds[warp * gridDim.y] = background;
            onsets[warp] = blanker_onset(&plan, background);
        }
    }
    __syncthreads();
    for (uint32_t i = 0, base = 0; i < count; i++, base += bins) {
        if (!__syncthreads_or(peak > onsets[i]))
            continue;
        const int64_t start = periodogram_start(&plan, first + i);
        for (uint32_t n = threadIdx.x; n < bins; n += blockDim.x)
            points[spread(base + n)] =
                weighted(points[spread(base + n)], 1 / __ldg(plan.taper + n));
        blank_points(plan, onsets[i], {start, start + bins}, {start, start + bins}, points, base);
        for (uint32_t n = threadIdx.x; n < bins; n += blockDim.x)
            points[spread(base + n)] = weighted(points[spread(base + n)], __ldg(plan.taper + n));
    }
}

/* Blocks are (group of periodograms, channel). Each periodogram has an equal share of the warps. */
__global__ void __launch_bounds__(BLOCK_THREADS, 3)
    take_periodograms(job_view view, job_extent extent, fft_room room, periodogram_arrays out) {
    __shared__ float of_warps[BLOCK_THREADS / WARP];
    const whitening_plan &plan = view.plan.whitening;
    const uint32_t bins = plan.bins, in_block = room.points / bins, first = blockIdx.x * in_block;
    const uint32_t count = min_u64(in_block, range_count(extent.periodograms) - first);
    float2 *points = room.of_block(blockIdx.y * gridDim.x + blockIdx.x);
    read_periodograms(view, extent, extent.periodograms.first + first, count, points,
                      out.backgrounds + first * gridDim.y + blockIdx.y);
    any_fft<false>(points, count * bins, bins);

    const uint32_t threads = BLOCK_THREADS / in_block, own = threadIdx.x / threads;
    const size_t place = size_t{first + own} * gridDim.y + blockIdx.y;
    float sum = 0;
#pragma unroll 4
    for (uint32_t bin = threadIdx.x % threads; bin < bins && own < count; bin += threads) {
        const float power = power_of(points[spread(own * bins + bits_reversed(bin, bins))]);
        out.powers[place * bins + bin] = power;
        sum += __ldg(plan.shares + (bin >> log2_of(plan.patch))) * rough_log2(power);
    }
    sum = warp_sum(sum);
    if (threadIdx.x % WARP == 0)
        of_warps[threadIdx.x / WARP] = sum;
    __syncthreads();
    if (threadIdx.x % threads != 0 || own >= count)
        return;
    for (uint32_t warp = 1; warp < threads / WARP; warp++)
        sum += of_warps[threadIdx.x / WARP + warp];
    out.scales[place] = loudness_scale(sum / static_cast<float>(plan.patch));
}

/* Whitens one channel of one block of samples, in one thread block. Until filter(), `points` holds
 * floats: [M medians, later the whitened noise][M gains][each patch's highest median, and its
 * share]. */
class block_whitener {
  public:
    DEVICE block_whitener(const job_view &view, const job_extent &extent, float2 *points)
        : view(view), extent(extent), plan(view.plan.whitening), bins(plan.bins),
          block(extent.blocks.first + blockIdx.x), part(block_part(&plan, &extent, block)),
          points(points), noise(&points->x), gains(noise + bins), patches(points + bins) {}

    DEVICE float find_onset(periodogram_arrays from) const {
        const number_range used = block_periodograms(&plan, extent.readable, block);
        const int count = static_cast<int>(range_count(used)), lane = threadIdx.x % WARP;
        const size_t place =
            (used.first - extent.periodograms.first + lane) * gridDim.y + blockIdx.y;
        const float own =
            lane < count ? __ldg(from.backgrounds + place) : median_filler(lane - count);
        return blanker_onset(&plan, ranked_of_lanes(own, PERIODOGRAMS / 2));
    }

    /* Returns whether any gain is under 1. */
    DEVICE bool choose_gains(periodogram_arrays from) const {
        __shared__ median_law law;
        const number_range used = block_periodograms(&plan, extent.readable, block);
        const int count = static_cast<int>(range_count(used)), lane = threadIdx.x % WARP;
        const size_t first = (used.first - extent.periodograms.first) * gridDim.y + blockIdx.y;
        const float own = lane < count ? __ldg(from.scales + first + lane * gridDim.y) : 1;
        float scales[PERIODOGRAMS];
#pragma unroll
        for (int i = 0; i < PERIODOGRAMS; i++)
            scales[i] = __shfl_sync(WHOLE_WARP, own, i);
        if (count == PERIODOGRAMS) /* a constant spares the loop its tests */
            take_medians(from.powers + first * bins, scales, PERIODOGRAMS);
        else
            take_medians(from.powers + first * bins, scales, count);
        if (threadIdx.x == 0) /* find_quiet() has the barriers */
            law = median_law_of(count, scales);
        const float quiet = find_quiet();
        bool is_attenuated = false;
        for (uint32_t k = threadIdx.x; k < bins; k += blockDim.x) {
            const float gain = gains[k] = gain_of(noise[k], quiet, law.onset);
            noise[k] *= gain * gain * law.to_power;
            is_attenuated |= gain < 1;
        }
        return __syncthreads_or(is_attenuated);
    }

    DEVICE void fold(float *out) const {
        const uint32_t coarse = min(bins, plan.snapshot), each = bins / coarse;
        for (uint32_t bin = threadIdx.x; bin < coarse; bin += blockDim.x) {
            float sums[FOLDED_SPECTRA] = {};
            for (uint32_t i = 0; i < each; i++) {
                const uint32_t k = (bin * each + ((i + bin) & (each - 1)) - each / 2) & (bins - 1);
                const float square = gains[k] * gains[k];
                sums[FOLDED_GAINS] += gains[k];
                sums[FOLDED_SQUARES] += square;
                sums[FOLDED_NOISE] += noise[k];
                sums[FOLDED_REMOVED] += square < 1 ? noise[k] / square - noise[k] : 0;
            }
            for (uint32_t i = 0; i < FOLDED_SPECTRA; i++)
                out[i * coarse + bin] = sums[i] / static_cast<float>(each);
        }
    }

    /* Leaves the response on 4M bins, in the forward transform's order, scaled for the inverse. */
    DEVICE void design_filter(float *smoothed, float *response) const {
        const uint32_t size = FILTER_BINS * bins;
        for (uint32_t k = threadIdx.x; k < bins; k += blockDim.x)
            smoothed[k] = smoothed_gain(gains, bins, k);
        __syncthreads();
        const float scale = 1 / (static_cast<float>(bins) * static_cast<float>(size));
        for (uint32_t n = threadIdx.x; n < bins; n += blockDim.x)
            points[spread(n)] = {smoothed[bits_reversed(n, bins)] * scale, 0};
        any_fft<true>(points, bins, bins);
        for (uint32_t n = bins + threadIdx.x; n < size; n += blockDim.x)
            points[spread(n)] = n > size - bins / 2 ? points[spread(n & (bins - 1))] : float2{};
        __syncthreads();
        for (uint32_t n = bins / 2 + threadIdx.x; n < bins; n += blockDim.x)
            points[spread(n)] = {};
        any_fft<false>(points, size, size);
        for (uint32_t n = threadIdx.x; n < size; n += blockDim.x)
            response[n] = points[spread(n)].x;
    }

    /* Each thread reads and writes the same points and responses in every step. */
    DEVICE void filter(float onset, const float *response, const sample_ring &out) const {
        const uint32_t size = FILTER_BINS * bins;
        read_blanked(onset, filter_input(&plan, part));
        any_fft<false>(points, size, size);
        for (uint32_t n = threadIdx.x; n < size; n += blockDim.x) {
            const float2 value = points[spread(n)];
            points[spread(n)] = {value.x * response[n], value.y * response[n]};
        }
        any_fft<true>(points, size, size);
        write(out);
    }

    /* For a block that is not filtered. Returns whether it blanked a sample. */
    DEVICE bool copy(float onset, const sample_ring &out) const {
        float peak = 0;
        for_samples(view.ring, span_from(view.job.origin, part.first, part, blockIdx.y),
                    range_count(part), [&](uint32_t n, float2 sample) {
                        peak = fmaxf(peak, power_of(sample));
                        sample_of(out, n) = sample;
                    });
        if (!__syncthreads_or(peak > onset) || !read_blanked(onset, part))
            return false;
        write(out);
        return true;
    }

  private:
    DEVICE void take_medians(const float *powers, const float (&scales)[PERIODOGRAMS],
                             int count) const {
        const uint32_t pitch = gridDim.y * bins;
        for (uint32_t k = threadIdx.x; k < bins; k += blockDim.x) {
            float values[PERIODOGRAMS];
            const float *next = powers + k;
#pragma unroll
            for (int i = 0; i < PERIODOGRAMS; i++, next += pitch)
                values[i] = i < count ? __ldg(next) * scales[i] : median_filler(i - count);
            noise[k] = median_of(values);
        }
    }

    /* Reads the filter's input into the points, and blanks those of it at the indices `inner`.
     * Returns whether that changed any. */
    DEVICE bool read_blanked(float onset, number_range inner) const {
        const number_range wider = filter_input(&plan, part);
        const sample_span span = span_from(view.job.origin, wider.first,
                                           range_overlap(wider, extent.readable), blockIdx.y);
        float peak = 0;
        for_samples(view.ring, span, FILTER_BINS * bins, [&](uint32_t n, float2 sample) {
            peak = fmaxf(peak, power_of(sample));
            points[spread(n)] = sample;
        });
        return __syncthreads_or(peak > onset) && blank_points(plan, onset, wider, inner, points, 0);
    }

    DEVICE void write(const sample_ring &out) const {
        for (uint32_t n = threadIdx.x; n < range_count(part); n += blockDim.x)
            sample_of(out, n) = points[spread(bins / 2 + n)];
    }

    DEVICE float2 &sample_of(const sample_ring &ring, uint32_t n) const {
        const uint32_t place = (static_cast<uint32_t>(view.job.origin + part.first) + n) &
                               static_cast<uint32_t>(ring.capacity - 1);
        return reinterpret_cast<float2 *>(ring.bytes)[size_t{place} * ring.channels + blockIdx.y];
    }

    /* The lower quartile of the patches' levels. Non-negative floats sort as their bits do. */
    DEVICE float find_quiet() const {
        __shared__ unsigned quartile, highest;
        const uint32_t count = bins / plan.patch;
        if (threadIdx.x == 0)
            quartile = highest = 0;
        __syncthreads();
        for (uint32_t i = threadIdx.x; i < count; i += blockDim.x) {
            float level = 0;
            for (uint32_t k = 0; k < plan.patch; k++)
                level = fmaxf(level, noise[i * plan.patch + ((k + i) & (plan.patch - 1))]);
            patches[i] = {level, __ldg(plan.shares + i)};
            atomicMax(&highest, __float_as_uint(level));
        }
        __syncthreads();
        for (uint32_t i = threadIdx.x; i < count; i += blockDim.x) {
            const float level = patches[i].x;
            float under = 0;
#pragma unroll 8
            for (uint32_t other = 0; other < count; other++) {
                const float2 patch = patches[other];
                under += patch.x >= level ? 0 : patch.y;
            }
            if (under < QUIET_SHARE)
                atomicMax(&quartile, __float_as_uint(level) & ~(LEVEL_LAST_BIT - 1));
        }
        __syncthreads();
        return quiet_level(__uint_as_float(quartile), __uint_as_float(highest));
    }

    const job_view &view;
    const job_extent &extent;
    const whitening_plan &plan;
    const uint32_t bins;
    const int64_t block;
    const number_range part;
    float2 *points;
    float *noise, *gains;
    float2 *patches;
};

/* Blocks are (block of samples, channel), here and below. */
__global__ void __launch_bounds__(BLOCK_THREADS, 3)
    whiten_blocks(job_view view, job_extent extent, fft_room room, periodogram_arrays periodograms,
                  block_filters filters, whitened_arrays out) {
    const whitening_plan &plan = view.plan.whitening;
    const size_t place = blockIdx.x * gridDim.y + blockIdx.y;
    const block_whitener own(view, extent, room.of_block(place));
    const float onset = own.find_onset(periodograms);
    const bool is_attenuated =
        filters.are_known ? filters.attenuates[place] : own.choose_gains(periodograms);
    float *gains = out.gains + place * plan.bins,
          *response = filters.responses + place * room.points;
    if (!filters.are_known) {
        own.fold(out.folded + place * FOLDED_SPECTRA * min(plan.bins, plan.snapshot));
        if (is_attenuated)
            own.design_filter(gains, response);
        if (threadIdx.x == 0)
            filters.attenuates[place] = is_attenuated;
    }
    if (is_attenuated)
        own.filter(onset, response, out.samples);
    const bool is_blanked = !is_attenuated && own.copy(onset, out.samples);
    for (uint32_t k = threadIdx.x; is_blanked && k < plan.bins; k += blockDim.x)
        gains[k] = 1;
    if (threadIdx.x == 0) {
        out.is_changed[place] = is_attenuated || is_blanked;
        out.is_wanted[place] = plan.returns_all;
        out.hides_copies[place] = false;
    }
}

__global__ void __launch_bounds__(BLOCK_THREADS)
    copy_whitened_blocks(job_view view, job_extent extent, whitened_arrays from,
                         whitened_arrays to) {
    const whitening_plan &plan = view.plan.whitening;
    const size_t place = blockIdx.x * gridDim.y + blockIdx.y;
    const bool sends = from.is_changed[place] && from.is_wanted[place];
    if (threadIdx.x == 0) {
        to.is_wanted[place] = sends;
        to.hides_copies[place] = from.hides_copies[place];
    }
    if (!sends)
        return;
    for (uint32_t k = threadIdx.x; k < plan.bins; k += blockDim.x)
        to.gains[place * plan.bins + k] = from.gains[place * plan.bins + k];
    const number_range part = block_part(&plan, &extent, extent.blocks.first + blockIdx.x);
    for (int64_t index = part.first + threadIdx.x; index < part.end; index += blockDim.x) {
        const size_t value = value_place(from.samples, view.job.origin + index, blockIdx.y);
        reinterpret_cast<float2 *>(to.samples.bytes)[value] =
            reinterpret_cast<const float2 *>(from.samples.bytes)[value];
    }
}

constexpr size_t LEAST_LENT = 16; /* blocks, so that a lone frame never waits for memory */
constexpr size_t MOST_LOANS = 4;  /* from one slot */

dim3 blocks_of(const job_view &view, const job_extent &extent) {
    return {static_cast<unsigned>(range_count(extent.blocks)), view.plan.channels};
}

} // namespace

gpu_whitener::gpu_whitener(gpu &device, const bank_plan &plan, whitening_room room,
                           bank_shape &shape)
    : device(device), capacity(power_of_two_from(room.samples)), channels(plan.channels),
      places(room.blocks * plan.channels), bins(plan.whitening.bins),
      for_periodograms(device, take_periodograms, std::max(plan.whitening.bins, BLOCK_POINTS),
                       room.periodograms * plan.channels, shape.device_bytes),
      for_filters(device, whiten_blocks, FILTER_BINS * plan.whitening.bins,
                  room.blocks * plan.channels, shape.device_bytes),
      pool(device.device_memory, shape.device_bytes),
      mapped(device.mapped_memory, shape.host_bytes) {
    device.load(copy_whitened_blocks);
    periodograms = pool.take<float>(room.periodograms * plan.channels * bins);
    scales = pool.take<float>(room.periodograms * plan.channels);
    backgrounds = pool.take<float>(room.periodograms * plan.channels);
    responses = pool.take<float>(places * FILTER_BINS * bins);
    attenuates = pool.take<bool>(places);
    made.folded =
        pool.take<float>(places * FOLDED_SPECTRA * min_u64(bins, plan.whitening.snapshot));
    made.is_changed = pool.take<bool>(2 * places);
    made.is_wanted = made.is_changed + places;
    made.hides_copies = pool.take<bool>(places);
    sent.hides_copies = mapped.take<bool>(places);
    sent.is_wanted = mapped.take<bool>(places);
    use(take_lendable(shape.device_bytes, shape.host_bytes));
}

gpu_whitener::lendable gpu_whitener::take_lendable(uint64_t &device_bytes,
                                                   uint64_t &host_bytes) const {
    return {device.device_memory.take<float2>(capacity * channels, device_bytes),
            device.mapped_memory.take<float2>(capacity * channels, host_bytes),
            device.device_memory.take<float>(places * bins, device_bytes),
            device.mapped_memory.take<float>(places * bins, host_bytes)};
}

void gpu_whitener::use(lendable arrays) {
    in_use = std::move(arrays);
    made.samples = ring_of(in_use.samples.get(), capacity, channels);
    sent.samples = ring_of(in_use.sent_samples.get(), capacity, channels);
    made.gains = in_use.gains.get();
    sent.gains = in_use.sent_gains.get();
    last_source = {};
}

const whitened_arrays &gpu_whitener::run(cudaStream_t stream, const job_view &view,
                                         const job_extent &extent) {
    const unsigned fft_blocks =
        blocks_for(range_count(extent.periodograms) * bins, for_periodograms.room.points);
    const periodogram_arrays taken = {periodograms, scales, backgrounds};
    const filter_source source = {view.job.origin,           view.job.begin,
                                  extent.blocks.first,       extent.blocks.end,
                                  extent.periodograms.first, extent.periodograms.end};
    const bool are_known = std::exchange(last_source, source) == source;
    if (fft_blocks > 0 && !are_known)
        device.launch(
            "periodograms", take_periodograms,
            {{fft_blocks, view.plan.channels}, BLOCK_THREADS, for_periodograms.shared_bytes()},
            stream, view, extent, for_periodograms.room, taken);
    device.launch("whiten blocks", whiten_blocks,
                  {blocks_of(view, extent), BLOCK_THREADS, for_filters.shared_bytes()}, stream,
                  view, extent, for_filters.room, taken,
                  block_filters{responses, attenuates, are_known}, made);
    return made;
}

void gpu_whitener::send_whitened_blocks(cudaStream_t stream, const job_view &view,
                                        const job_extent &extent) const {
    device.launch("send whitened blocks", copy_whitened_blocks,
                  {blocks_of(view, extent), BLOCK_THREADS}, stream, view, extent, made, sent);
}

/* Arrays that are under a quarter full are not worth their memory. Several channels are
 * interleaved, and the core must copy each one out. */
void gpu_whitener::show(const bank_plan &plan, const search_job &job, search_result &result) {
    result.has_whitened_block = sent.is_wanted;
    result.hides_copies = sent.hides_copies;
    result.gains = sent.gains;
    result.whitened = sent.samples;
    while (!lent.empty() && lent.front().end <= job.oldest_needed)
        lent.pop_front();
    if (!job.is_cfar || channels > 1 || lent.size() == MOST_LOANS)
        return;
    const job_extent extent = job_extent_of(&plan, &job);
    const size_t full =
        std::count(sent.is_wanted, sent.is_wanted + range_count(extent.blocks), true);
    if (full < std::max<size_t>(places / 4, LEAST_LENT))
        return;
    try {
        uint64_t uncounted = 0;
        lendable next = take_lendable(uncounted, uncounted);
        result.device_whitened = made.samples.bytes;
        result.device_gains = made.gains;
        in_use.end = job.origin + block_part(&plan.whitening, &extent, extent.blocks.end - 1).end;
        lent.push_back(std::move(in_use));
        use(std::move(next));
    } catch (const out_of_memory &) { // NOLINT(bugprone-empty-catch): the core copies them instead
    }
}
