#include "kernels/cross/cross_map.cuh"

#include "kernels/measure/report.cuh"

/* `work` holds two sets of FFTs at a time:
 *
 *     for the residual  [segment][filter_size] of the reference channel, and the same filtered
 *     for the map       [batch][size] of the block, and the same of the residual
 *
 * Every FFT is forward: FFT(conj(x)) = conj(IFFT(x)). */

namespace {

constexpr unsigned THREADS = 256, TILE = 32, LAGS_EACH = 32;

DEVICE size_t thread_number() {
    return size_t{blockIdx.x} * THREADS + threadIdx.x;
}

/* Returns 0 for a sample that is outside `begin` ... `end`, or not finite. */
DEVICE float2 sample_at(const sample_ring &ring, uint32_t channel, uint64_t position,
                        uint64_t begin, uint64_t end) {
    float2 sample = {};
    if (position >= begin && position < end)
        with_values(ring, [&](const auto *values) {
            sample = scaled(values[value_place(ring, position, channel)]);
        });
    return is_finite(sample) ? oriented(ring, sample) : float2{};
}

/* exp(j 2 pi frequency count) */
DEVICE float2 phasor_after(double frequency, int64_t count) {
    const double turns = frequency * static_cast<double>(count);
    return phasor(static_cast<float>(rint(turns) - turns));
}

/* The whole block calls this, and its first thread gets the sum. */
template <class T>
DEVICE T block_sum(T value) {
    __shared__ T of_warps[THREADS / WARP];
    value = warp_sum(value);
    __syncthreads();
    if (threadIdx.x % WARP == 0)
        of_warps[threadIdx.x / WARP] = value;
    __syncthreads();
    return warp_sum(threadIdx.x < THREADS / WARP ? of_warps[threadIdx.x] : 0);
}

/* A block of threads for each batch. */
__global__ void read_own(cross_plan plan, cross_job job, sample_ring ring, float2 *block,
                         batch_energy *energies) {
    const uint32_t start = blockIdx.x * plan.batch, count = cross_batch_length(&plan, blockIdx.x);
    double energy = 0;
    for (uint32_t k = start + threadIdx.x; k < start + count; k += THREADS) {
        block[k] = sample_at(ring, plan.channel, job.block + k, 0, UINT64_MAX);
        energy += power_of(block[k]);
    }
    energy = block_sum(energy);
    if (threadIdx.x == 0)
        energies[blockIdx.x].raw = energy;
}

/* Makes the block its own residual, and gives the host its ends. */
__global__ void copy_own(cross_plan plan, cross_job job, const float2 *block, float2 *residual,
                         float2 *ends) {
    const size_t i = thread_number();
    if (i < cross_span(&plan))
        residual[i] = job.block + i >= job.from && job.block + i < job.to ? block[i] : float2{};
    if (i < size_t{2} * plan.ends)
        ends[i] = block[i < plan.ends ? i : plan.length - 2 * plan.ends + i];
}

__global__ void read_other(cross_plan plan, cross_job job, sample_ring ring, float2 *residual) {
    const size_t i = thread_number();
    if (i < cross_span(&plan))
        residual[i] = sample_at(ring, job.channel, cross_first(&job) + i, job.from, job.to);
}

__global__ void read_segments(cross_plan plan, cross_job job, sample_ring ring, float2 *segments) {
    const size_t i = thread_number();
    const uint64_t start = cross_segment_start(&plan, &job, i >> log2_of(plan.filter_size));
    segments[i] =
        sample_at(ring, plan.channel, start + (i & (plan.filter_size - 1)), job.begin, job.end);
}

__global__ void apply_response(cross_plan plan, const float2 *spectra, const float2 *response,
                               float2 *out) {
    const size_t i = thread_number();
    out[i] = conjugate(times(spectra[i], response[i & (plan.filter_size - 1)]));
}

__global__ void take_filtered(cross_plan plan, cross_job job, const float2 *filtered,
                              double frequency, float2 *residual) {
    const auto i = static_cast<uint32_t>(thread_number());
    const uint64_t position = cross_first(&job) + i;
    if (i >= cross_span(&plan) || position < job.from || position >= job.to)
        return;
    const uint32_t hop = cross_hop(&plan);
    const float2 output = filtered[size_t{i / hop} * plan.filter_size + plan.taps - 1 + i % hop];
    const float2 taken =
        times(conjugate(output), phasor_after(frequency, job.first_lag + int64_t{i}));
    residual[i] = {residual[i].x - taken.x, residual[i].y - taken.y};
}

/* A block for each batch. */
__global__ void read_batches(cross_plan plan, cross_job job, const float2 *block,
                             const float2 *residual, float2 *work, batch_energy *energies) {
    const uint32_t start = blockIdx.x * plan.batch, count = cross_batch_length(&plan, blockIdx.x);
    float2 *of_block = work + size_t{blockIdx.x} * plan.size;
    float2 *of_residual = of_block + size_t{plan.batches} * plan.size;
    power_sums own = {}, left = {};
    for (uint32_t k = threadIdx.x; k < plan.size; k += THREADS) {
        const float2 sample = k < count ? block[start + k] : float2{};
        const float2 remaining = k < count + plan.lags - 1 ? residual[start + k] : float2{};
        of_block[k] = job.centre == 0 ? sample : times(sample, phasor_after(job.centre, start + k));
        of_residual[k] = remaining;
        const double power = power_of(sample), power_left = power_of(remaining);
        own = {own.energy + power, own.squares + power * power};
        left.energy += k < count ? power_left : 0;
        left.squares += k < count || blockIdx.x == plan.batches - 1 ? power_left * power_left : 0;
    }
    own = {block_sum(own.energy), block_sum(own.squares)};
    left = {block_sum(left.energy), block_sum(left.squares)};
    if (threadIdx.x == 0) {
        if (job.channel == plan.channel)
            energies[blockIdx.x].block = own;
        energies[blockIdx.x].residual = left;
    }
}

__global__ void multiply_batches(cross_plan plan, float scale, float2 *work) {
    const size_t i = thread_number(), count = size_t{plan.batches} * plan.size;
    if (i >= count)
        return;
    const float2 product = times(conjugate(work[count + i]), work[i]);
    work[i] = {product.x * scale, product.y * scale};
}

/* From [batch][lag] to [lag][bin], with zeros after the batches. A block moves 32 x 32 cells. */
__global__ void transpose(cross_plan plan, const float2 *work, float2 *map) {
    __shared__ float2 tile[TILE][TILE + 1];
    const uint32_t across = plan.bins / TILE;
    const uint32_t lag = blockIdx.x / across * TILE, batch = blockIdx.x % across * TILE;
    const uint32_t column = threadIdx.x % TILE;
    for (uint32_t row = threadIdx.x / TILE; row < TILE; row += THREADS / TILE)
        tile[row][column] = batch + row < plan.batches && lag + column < plan.lags
                                ? conjugate(work[size_t{batch + row} * plan.size + lag + column])
                                : float2{};
    __syncthreads();
    for (uint32_t row = threadIdx.x / TILE; row < TILE; row += THREADS / TILE)
        if (lag + row < plan.lags)
            map[size_t{lag + row} * plan.bins + batch + column] = tile[column][row];
}

/* A block for each lag. Non-negative floats sort as their bits do; the first row wins a tie. */
__global__ void summarise_lags(cross_plan plan, const float2 *map, const float2 *residual,
                               lag_summary *out) {
    __shared__ unsigned long long best;
    __shared__ int top;
    if (threadIdx.x == 0)
        best = top = 0;
    float sum = 0, highest = 0;
    unsigned long long own = 0;
    for (uint32_t bin = threadIdx.x; bin < plan.bins; bin += THREADS) {
        const float power = power_of(map[size_t{blockIdx.x} * plan.bins + bin]);
        const uint32_t row = (bin - plan.first_bin) & (plan.bins - 1);
        sum += power;
        highest = fmaxf(highest, power);
        if (row < plan.rows && power >= 0)
            own = max(own, static_cast<unsigned long long>(__float_as_uint(power)) << 32 | ~row);
    }
    sum = block_sum(sum);
    for (unsigned apart = WARP / 2; apart > 0; apart /= 2)
        own = max(own, __shfl_xor_sync(WHOLE_WARP, own, apart));
    const int warp_top = warp_max(__float_as_int(highest));
    if (threadIdx.x % WARP == 0) {
        atomicMax(&best, own);
        atomicMax(&top, warp_top);
    }
    __syncthreads();
    if (threadIdx.x == 0)
        out[blockIdx.x] = {__uint_as_float(best >> 32), best ? ~static_cast<uint32_t>(best) : 0,
                           sum, __int_as_float(top),
                           power_of(residual[blockIdx.x + plan.length]) -
                               power_of(residual[blockIdx.x])};
}

/* A thread for each bin of a few lags. */
__global__ void sum_bins(cross_plan plan, const float2 *map, float *sums) {
    const size_t i = thread_number(), first = (i >> log2_of(plan.bins)) * LAGS_EACH;
    const uint32_t bin = i & (plan.bins - 1);
    float sum = 0;
    for (size_t lag = first; lag < min_u64(first + LAGS_EACH, plan.lags); lag++)
        sum += power_of(map[lag * plan.bins + bin]);
    atomicAdd(sums + bin, sum);
}

/* Blocks are (cells, area). */
__global__ void copy_areas(cross_plan plan, const float2 *map, const map_area *areas, float2 *out) {
    const map_area area = areas[blockIdx.y];
    const size_t i = thread_number(), count = size_t{area.lags} * area.bins;
    if (i < count)
        out[blockIdx.y * count + i] = map[(area.lag + i / area.bins) * plan.bins +
                                          ((area.bin + i % area.bins) & (plan.bins - 1))];
}

gpu::launch_shape threads_for(size_t count) {
    return {blocks_for(count, THREADS), THREADS};
}

} // namespace

cross_map::cross_map(gpu &device, const cross_plan &plan, cross_shape &shape)
    : device(device), plan(plan), of_segments(device, plan.filter_size, {cross_segments(&plan)},
                                              stream.get(), taken.device_bytes),
      of_batches(device, plan.size, {plan.batches}, stream.get(), taken.device_bytes),
      across(device, plan.bins, {plan.lags}, stream.get(), taken.device_bytes) {
    load_non_finite_count(device);
    shape = taken;
}

/* Another bank may reuse the memory at once, so no kernel may still be using it. */
cross_map::~cross_map() {
    (void)cudaStreamSynchronize(stream.get());
}

/* Queues a scan's upload and DC removal, and returns the ring that its kernels are to read. */
sample_ring cross_map::prepare(searched_input &input, const cross_job &job) {
    input.history.bring({min_u64(job.begin, job.fresh), job.end});
    if (input.dc)
        input.history.bring({dc_checkpoint(job.stretch, job.begin), job.end});
    input.order_before(stream.get());
    const sample_ring &ring = input.history.on_device;
    launch_non_finite_count(device, stream.get(), ring, job.fresh, job.end, non_finite);
    if (!input.dc)
        return ring;
    const uint64_t capacity = power_of_two_from(plan.most_read);
    if (!less_dc)
        less_dc = device.device_memory.take<float2>(capacity * ring.channels, taken.device_bytes);
    const sample_ring centred = ring_of(less_dc.get(), capacity, ring.channels);
    if (less_dc_range.begin != job.begin || less_dc_range.end != job.end)
        input.dc->subtract(stream.get(), job.stretch, {job.begin, job.end}, centred);
    less_dc_range = {job.begin, job.end};
    return centred;
}

void cross_map::make_residual(const sample_ring &ring, const cross_job &job) {
    cudaStream_t on = stream.get();
    const gpu::launch_shape each_sample = threads_for(cross_span(&plan));
    device.launch("read channel", read_other, each_sample, on, plan, job, ring, residual);
    if (job.filters == 0)
        return;
    const size_t bytes = sizeof(float2) * job.filters * plan.filter_size;
    memcpy(given_responses, job.responses, bytes);
    queue_copy(responses, given_responses, bytes, on, "uploading the filters");
    const size_t segments = cross_segments(&plan), points = segments * plan.filter_size;
    float2 *spectra = work, *filtered = spectra + points;
    device.launch("read segments", read_segments, threads_for(points), on, plan, job, ring,
                  spectra);
    of_segments.run(spectra, segments);
    for (size_t i = 0; i < job.filters; i++) {
        device.launch("filter", apply_response, threads_for(points), on, plan, spectra,
                      responses + i * plan.filter_size, filtered);
        of_segments.run(filtered, segments);
        device.launch("cancel", take_filtered, each_sample, on, plan, job, filtered,
                      job.frequencies[i], residual);
    }
}

void cross_map::make_map(const cross_job &job) {
    cudaStream_t on = stream.get();
    device.launch("read batches", read_batches, {plan.batches, THREADS}, on, plan, job, block,
                  residual, work, energies);
    of_batches.run(work, size_t{2} * plan.batches);
    device.launch("multiply", multiply_batches, threads_for(size_t{plan.batches} * plan.size), on,
                  plan, job.scale / static_cast<float>(plan.size), work);
    of_batches.run(work, plan.batches);
    device.launch("transpose", transpose,
                  {blocks_for(plan.lags, TILE) * (plan.bins / TILE), THREADS}, on, plan, work, map);
    across.run(map, plan.lags);
}

void cross_map::scan(searched_input &input, const cross_job &job) {
    const sample_ring ring = prepare(input, job);
    if (job.channel == plan.channel) {
        device.launch("read block", read_own, {plan.batches, THREADS}, stream.get(), plan, job,
                      ring, block, energies);
        notch.measure(block, plan.length, true);
    } else {
        make_residual(ring, job);
        const uint32_t from = cross_before(&plan, &job, job.from);
        notch.measure(residual + from, cross_before(&plan, &job, job.to) - from, false);
    }
    scanned = job;
    finish_scan();
}

void cross_map::finish_scan() {
    cudaStream_t on = stream.get();
    if (is_notching)
        notch.apply();
    if (scanned.channel == plan.channel)
        device.launch("copy block", copy_own, threads_for(cross_span(&plan)), on, plan, scanned,
                      block, residual, ends);
    make_map(scanned);
    device.launch("summarise", summarise_lags, {plan.lags, THREADS}, on, plan, map, residual, lags);
    queue_zeros(sums, plan.bins, on, "summing the bins");
    device.launch("sum bins", sum_bins, threads_for(divide_up(plan.lags, LAGS_EACH) * plan.bins),
                  on, plan, map, sums);
    queue_copy(bin_sums, sums, plan.bins * sizeof(float), on, "summing the bins");
    record(finished.get(), on);
}

void cross_map::peek(const map_area *wanted, uint32_t count) {
    const size_t each = size_t{wanted->lags} * wanted->bins;
    if (each * count > cell_room) {
        cell_room = power_of_two_from(each * count);
        cells = device.mapped_memory.take<float2>(cell_room, taken.host_bytes);
    }
    std::copy_n(wanted, count, areas);
    device.launch("peek", copy_areas, {{blocks_for(each, THREADS), count}, THREADS}, stream.get(),
                  plan, map, areas, cells.get());
    record(finished.get(), stream.get());
}

int cross_map::collect(cross_result &result) {
    if (!is_complete(finished.get(), "a live reference's block"))
        return BACKEND_BUSY;
    const bool was_notched = is_notching;
    is_notching = notch.is_needed();
    if (is_notching && !was_notched) {
        finish_scan();
        return BACKEND_BUSY;
    }
    result = {lags,          bin_sums,
              energies,      {&ends->x, &ends[plan.ends].x},
              non_finite[0], reinterpret_cast<const float *>(cells.get())};
    return PEAKTAG_OK;
}
