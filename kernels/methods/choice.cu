/* Chooses a bank's method, FFT size and screen, by a model of the card. Costs are per lag of a row
 * FFT, in units of the time per point of a 4,096-point FFT on chip. */
#include "kernels/methods/off_chip.cuh"
#include "kernels/partitioned/partitioned_screen.cuh"

namespace {

constexpr uint32_t SMALLEST_SIZE = 1024, LARGEST_FUSED = 16384;
constexpr double POINT_INSTRUCTIONS = 70; /* with the slots that its stalls leave empty */
constexpr double LONE_ROW_FFT = 1.7; /* a kept row FFT shares neither its reference nor its keys */

/* A lone block leaves its multiprocessor idle at each barrier, and one with under 128 registers for
 * each thread spills. */
double on_chip(const gpu &device, uint32_t size) {
    const cudaDeviceProp &card = device.properties;
    const size_t blocks = min_u64(card.regsPerMultiprocessor / (size / POINTS * 128),
                                  card.sharedMemPerMultiprocessor / (size * sizeof(float2)));
    return fmax(log2(size) / 12, 1) * (blocks < 2 ? 1.2 : 1) * (blocks < 1 ? 1.3 : 1);
}

/* The cost of moving one byte to or from GPU memory. */
double byte_cost(const gpu &device) {
    const cudaDeviceProp &card = device.properties;
    const double lanes = card.major > 8 || (card.major == 8 && card.minor > 0) ? 128 : 64;
    const double points = card.multiProcessorCount * lanes *
                          device.attribute(cudaDevAttrClockRate) / POINT_INSTRUCTIONS;
    const double bytes = card.memoryBusWidth / 4.0 * device.attribute(cudaDevAttrMemoryClockRate);
    return points / bytes;
}

/* A split writes each point to memory and reads it back. cuFFT's way does that three times, and
 * reads both spectra too. */
double off_chip(const gpu &device, bool splits) {
    return 1 + sizeof(float2) * (splits ? 2 : 7) * byte_cost(device);
}

/* The size with the fewest points for each lag. Doubling it must save a fifth of them, as it also
 * doubles the memory and the least work of a job. */
uint32_t size_off_chip(const bank_plan &plan) {
    const auto overhead = [&](uint64_t size) {
        return segment_overhead(&plan, size, segment_hop(&plan, size));
    };
    uint64_t size = power_of_two_from(max_u64(plan.length + 1, SMALLEST_SIZE));
    while (overhead(2 * size) < 0.8 * overhead(size))
        size *= 2;
    return plan.fft_size ? plan.fft_size : size;
}

struct option {
    screened_segments segments;
    decltype(&make_cufft_method) make;
    double point; /* the cost of one point of a row FFT */
    double cost;
};

option unscreened(const gpu &device, const bank_plan &plan, uint32_t size, bool may_fuse) {
    const uint32_t fused = may_fuse ? fused_hop(device, plan, size) : 0,
                   hop = fused ? fused : segment_hop(&plan, size);
    const bool split = can_split(device, size) && plan.grid.count > 1;
    const double point = fused ? on_chip(device, size) : off_chip(device, split);
    const auto make = fused ? make_fused_method : split ? make_split_method : make_cufft_method;
    return {{size, hop, 0, false, false}, make, point, point * segment_overhead(&plan, size, hop)};
}

/* A segment's forward FFT, with its weights, costs about three row FFTs. */
option screened(const bank_plan &plan, option plain, uint32_t stride) {
    screened_segments &of = plain.segments;
    of.stride = stride;
    of.at_floor =
        plain.make == make_fused_method && plan_groups(&plan) > 1 && floor_is_white(&plan);
    if (plain.make == make_cufft_method) /* which cannot take a list of row FFTs */
        plain.make = make_split_method;
    const double kept = screen_kept(&plan, screen_shape_of(&plan, of.size, stride),
                                    plan.whitening.at_once, plan.screen->statistic, of.hop);
    const double forward =
        3 * plain.point * plan_code_dopplers(&plan) / plan.references / plan.grid.count;
    plain.cost = (gpu_screen::cost(plan, of) + kept * LONE_ROW_FFT * plain.point + forward) *
                 segment_overhead(&plan, of.size, of.hop);
    return plain;
}

option screened_in_partitions(const gpu &device, const bank_plan &plan, uint32_t size) {
    const screened_segments of = {size, segment_hop(&plan, size), 1, true, false};
    const double point = off_chip(device, true);
    const double kept = screen_kept(&plan, partitioned_screen::shape(plan), plan.whitening.at_once,
                                    plan.screen->statistic, of.hop);
    const double forward = 3.0 * plan_code_dopplers(&plan) / plan.references / plan.grid.count;
    return {of, make_split_method, point,
            partitioned_screen::cost(device, plan, of.hop, byte_cost(device)) +
                (kept + forward) * point * segment_overhead(&plan, size, of.hop)};
}

} // namespace

owned_method make_batch_method(const method_setup &setup) {
    const gpu &device = setup.device;
    const bank_plan &plan = setup.plan;
    const bool tuned = !device.host.force_cufft,
               screens = tuned && plan.screen && row_fft_screen::runs_here(device);
    option best = unscreened(device, plan, size_off_chip(plan), false), best_screened = best;
    best.cost = plan.fft_size ? DBL_MAX : best.cost;
    best_screened.cost = INFINITY;
    const auto consider = [&](const option &behind) {
        best_screened = behind.cost < best_screened.cost ? behind : best_screened;
    };
    for (const uint32_t size : {best.segments.size, plan.fft_size ? 0 : 2 * best.segments.size})
        if (screens && plan.length > WARP_POINTS && can_split(device, size))
            consider(screened_in_partitions(device, plan, size));
    const uint64_t largest =
        plan.fft_size ? plan.fft_size : max_u64(LARGEST_FUSED, 8 * power_of_two_from(plan.length));
    for (uint64_t size =
             max_u64(plan.fft_size, max_u64(SMALLEST_SIZE, power_of_two_from(plan.length + 1)));
         tuned && size <= largest; size *= 2) {
        const option plain = unscreened(device, plan, size, true);
        const bool fused = plain.make == make_fused_method;
        best = fused && plain.cost < best.cost ? plain : best;
        const bool takes_lists = fused || (plan.periods == 1 && can_split(device, size));
        for (uint32_t stride = 1; screens && takes_lists && stride < 1U << SCREEN_STRIDES &&
                                  size / stride >= WARP_POINTS;
             stride *= 2)
            consider(screened(plan, plain, stride));
    }
    /* A screen must save a fifth, to be worth its launches and its memory. */
    if (best_screened.cost <
        0.8 * best.point * segment_overhead(&plan, best.segments.size, best.segments.hop))
        best = best_screened;
    return best.make(setup, best.segments);
}
