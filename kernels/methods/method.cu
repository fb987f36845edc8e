#include "kernels/methods/method.cuh"

namespace {

/* A job is long enough to hide its launches, and its arrays stay in the second-level cache. */
constexpr uint64_t JOB_SAMPLES = 768 << 10;
/* A screened job touches few of its keys, so it can have more: SCREENED_KEYS over all slots, in at
 * most 1 / PART_OF_MEMORY of the card's memory. */
constexpr uint64_t SCREENED_KEYS = 64 << 20, PART_OF_MEMORY = 128;
/* A job's other arrays take several times the memory of a key for each sample. */
constexpr uint64_t SAMPLE_KEYS = 4;
/* Whitening adds six launches. A job of this few row FFTs must be twice as long to hide them. */
constexpr uint64_t LIGHT_ROW_FFTS = 4;
/* A job's spectra have at most so many points for each of JOB_SAMPLES. A period that is far shorter
 * than its FFT would otherwise fill a small card. */
constexpr double MOST_OVERHEAD = 4;

uint64_t least_planes(const bank_plan &plan, bool whitened) {
    return max_u64(divide_up(plan.grid.count, PLANE_BINS), whitened ? plan_groups(&plan) : 1);
}

/* The memory that one lag's CFAR thresholds take, in keys. */
uint64_t threshold_keys(const bank_plan &plan) {
    return plan_groups(&plan) > 1 ? sizeof(step_threshold) / sizeof(uint32_t) * plan_rows(&plan) *
                                        plan_groups(&plan) / step_lags(&plan.whitening)
                                  : 0;
}

} // namespace

uploaded_references::uploaded_references(gpu &device, const bank_plan &plan, bank_shape &shape,
                                         uint32_t most_slots)
    : waveforms(device.device_memory.take<float2>(size_t{plan.references} * plan.length,
                                                  shape.device_bytes)),
      setup{device, plan, waveforms.get(), stream.get(), shape, most_slots} {
    queue_copy(waveforms.get(), plan.waveforms, sizeof(float2) * plan.references * plan.length,
               stream.get(), "uploading the references");
}

job_limit method_setup::set_limits(screened_segments segments, uint32_t arrays,
                                   bool spans_groups) const {
    const uint64_t spare = min_u64(SCREENED_KEYS, device.properties.totalGlobalMem /
                                                      PART_OF_MEMORY / sizeof(uint32_t)) *
                           device.bank_slots() / BACKEND_MAX_SLOTS;
    const uint64_t keys = max_u64(
        JOB_KEYS, min_u64(spare / arrays, 2 * JOB_KEYS * segments.stride * plan_groups(&plan)));
    const bool is_light =
        plan.period_samples == 0 && uint64_t{plan.references} * plan.grid.count <= LIGHT_ROW_FFTS;
    const double overhead = segment_overhead(&plan, segments.size, segments.hop);
    const auto samples = static_cast<uint64_t>(JOB_SAMPLES * fmin(MOST_OVERHEAD / overhead, 1)) *
                         (is_light && plan.whitening.at_once ? 2 : 1);
    for (const bool whitened : {false, true}) {
        const uint64_t keys_per_lag =
            max_u64(plan_rows(&plan) * least_planes(plan, whitened && !spans_groups),
                    whitened && segments.stride > 0 ? threshold_keys(plan) : 0);
        const uint64_t alone = min_u64(samples / plan.channels, keys * plan.periods / keys_per_lag);
        /* Each job measures the spectrum again, so many channels must not shorten it too far. */
        const uint64_t least =
            plan.channels > 1 && plan.whitening.at_once
                ? min_u64(2 * whitening_behind(&plan),
                          spare / arrays / max_u64(keys_per_lag, SAMPLE_KEYS * plan.channels))
                : 0;
        (whitened ? shape.whitened_limit : shape.limit) =
            segment_job_limit(&plan, segments.hop, device.job_share(max_u64(alone, least)));
    }
    return shape.limit;
}

size_t method_setup::least_keys(bool spans_groups) const {
    return plan_rows(&plan) *
           max_u64(least_planes(plan, false) * shape.limit.runs * shape.limit.lags,
                   least_planes(plan, !spans_groups) * shape.whitened_limit.runs *
                       shape.whitened_limit.lags);
}

key_planes planes_for(const job_view &view, uint32_t *keys, size_t count) {
    const uint32_t bins = std::min(job_plane_bins(&view.plan, &view.job, count), PLANE_BINS);
    return {keys, blocks_for(view.plan.grid.count, bins), bins,
            static_cast<size_t>(plan_rows(&view.plan)) * view.job.runs * view.job.lags};
}

key_planes planes_across_groups(const job_view &view, uint32_t *keys) {
    return {keys, blocks_for(view.plan.grid.count, PLANE_BINS), PLANE_BINS,
            planes_for(view, keys).size};
}

key_planes planes_to_fill(const job_view &view, uint32_t *keys, size_t room, size_t strips,
                          size_t blocks) {
    return planes_for(view, keys,
                      min_u64(divide_up(blocks, strips), room / planes_for(view, keys).size));
}
