#include "kernels/bank.cuh"

#include "kernels/methods/choice.cuh"

namespace {

using ending = frames_method::ending;

/* Asking CUDA takes a microsecond, so a flagged job is asked about only to learn of a fault. */
constexpr uint32_t POLLS_PER_QUERY = 256;

} // namespace

cuda_bank::cuda_bank(gpu &device, const bank_plan &plan, gpu_stages &on_scores, bank_shape &shape)
    : device(device), plan(plan) {
    const uploaded_references references(device, plan, shape, BACKEND_MAX_SLOTS);
    load_report(device);
    batches = make_batch_method(references.setup);
    if (plan.staged_names) /* the frames method would make the next frame wait for them */
        stages = std::make_unique<score_stages>(references.setup, on_scores);
    else if (!device.host.force_cufft)
        frames = frames_method::make(references.setup, batches->is_fused());

    const size_t tiles = job_limit_tiles(&plan, shape.limit);
    memory_store &mapped = device.mapped_memory;
    for (uint32_t slot = 0; slot < shape.slots; slot++)
        slots.push_back({mapped.take<tile_summary>(tiles, shape.host_bytes),
                         mapped.take<search_hit>(tiles * plan_tile_hits(&plan), shape.host_bytes),
                         mapped.take<job_status>(1, shape.host_bytes),
                         make_event(),
                         {},
                         0});
    if (plan.weighing.at_once)
        weighing.emplace(device, plan, shape);
    references.finish();
    this->shape = shape;
}

/* The next bank may be given this one's memory, so no kernel may still be using it. */
cuda_bank::~cuda_bank() {
    for (const job_slot &slot : slots)
        (void)cudaEventSynchronize(slot.finished.get());
    (void)cudaEventSynchronize(rested.get());
}

/* Queues all that comes before a job's own kernels, and says where they are to read. */
sample_ring cuda_bank::prepare(searched_input &input, uint32_t slot, cudaStream_t stream,
                               const search_job &job) {
    input.history.bring(job_samples(plan, job));
    input.order_before(stream);
    if (!input.dc)
        return input.history.on_device;
    const size_t around = plan.weighing.bins > 0
                              ? weighing_behind(&plan) + weighing_start(&plan.weighing) +
                                    weighing_ahead(&plan.weighing)
                              : 0;
    while (less_dc.size() < slots.size())
        less_dc.emplace_back(device, *input.dc, job_limit_samples(&plan, shape.limit) + around,
                             shape.device_bytes);
    return less_dc[slot].fill(stream, plan, job);
}

void cuda_bank::start(searched_input &input, uint32_t slot, const search_job &job) {
    device_history &history = input.history;
    const bool weighed = job_is_weighed(&job);
    job_slot &own = slots[slot];
    own.status[0] = {};
    own.polls = 0;
    own.ending = ending::by_event;
    next_slot = (slot + 1) % slots.size();
    job_view view = {plan, job, history.on_device, {}, own.output(), {}};
    cudaStream_t stream = nullptr;
    if (frames && !weighed && frames->takes(job)) {
        if (input.dc)
            view.ring = prepare(input, slot, history.stream(), job);
        own.ending = frames->run(history, view);
        stream = history.behind_waiting();
    } else {
        stream = batches->stream(slot);
        view.ring = prepare(input, slot, stream, job);
        if (weighed && !weighing)
            weighing.emplace(device, plan, shape);
        if (weighed)
            weighing->before(slot, stream, view);
        batches->score(slot, view);
        if (stages)
            stages->run(slot, stream, view);
        launch_report(device, stream, view, history.on_device);
        if (weighed)
            weighing->after(slot, stream, view);
    }
    if (own.ending != ending::by_flag_only)
        record(own.finished.get(), stream);
}

bool cuda_bank::has_finished(job_slot &slot) const {
    if (slot.ending != ending::by_event) {
        if (__atomic_load_n(&slot.status[0].done, __ATOMIC_ACQUIRE))
            return true;
        if (++slot.polls % POLLS_PER_QUERY != 0)
            return false;
    }
    const cudaError_t status =
        cudaEventQuery((slot.ending == ending::by_flag_only ? rested : slot.finished).get());
    if (status != cudaErrorNotReady)
        check(status,
              device.host.debug ? "a job" : "a job (set cuda.debug = true to name the step)");
    return status == cudaSuccess;
}

bool cuda_bank::collect(uint32_t slot, search_result &result) {
    job_slot &own = slots[slot];
    if (!has_finished(own))
        return false;
    result = {own.tiles.get(), own.hits.get(), own.status[0].non_finite, {}, {}, {}, {}};
    if (weighing)
        weighing->show(slot, result);
    return true;
}

void cuda_bank::rest(device_history &history) {
    if (!frames)
        return;
    frames->work_ahead(history, slots[next_slot].output());
    record(rested.get(), history.behind_waiting());
}
