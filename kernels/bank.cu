#include "kernels/bank.cuh"

namespace {

using ending = frames_method::ending;

/* An event query takes 1 us, so a job that ends by a flag is queried only to detect a fault. */
constexpr uint32_t POLLS_PER_QUERY = 256;
/* Jobs that skip the screen after it keeps over a third of the row FFTs, and so saves nothing. */
constexpr uint32_t UNSCREENED_JOBS = 15;

} // namespace

cuda_bank::cuda_bank(gpu &device, const bank_plan &plan, gpu_stages &on_scores, bank_shape &shape)
    : device(device), plan(plan) {
    const uploaded_references references(device, plan, shape, device.bank_slots());
    load_report(device);
    batches = make_batch_method(references.setup);
    if (plan.staged_names) /* the frames method would wait for score stages */
        stages = std::make_unique<score_stages>(references.setup, on_scores);
    else if (!device.host.force_cufft)
        frames = frames_method::make(references.setup, batches->is_fused());

    this->shape = shape;
    const size_t lag_frames = job_limit_lag_frames(&plan, shape.limit);
    slots.resize(shape.slots);
    for (job_slot &slot : slots) {
        slot.lag_frames =
            device.mapped_memory.take<lag_frame_summary>(lag_frames, this->shape.host_bytes);
        slot.status = device.mapped_memory.take<job_status>(1, this->shape.host_bytes);
        slot.claims = device.device_memory.take<uint32_t>(1, this->shape.device_bytes);
        make_room(slot, plan.screen
                            ? std::min<size_t>(lag_frames, divide_up(JOB_KEYS / 4, plan.frame))
                            : lag_frames);
    }
    if (plan.whitening.at_once)
        allow_whitening();
    references.finish();
    shape = this->shape;
}

void cuda_bank::make_room(job_slot &slot, size_t lag_frames) {
    slot.room = lag_frames;
    slot.candidates = device.mapped_memory.take<candidate_cell>(
        lag_frames * plan_lag_frame_candidates(&plan), shape.host_bytes);
    if (whitening)
        slot.thresholds =
            device.mapped_memory.take<float>(lag_frames * plan.frame, shape.host_bytes);
}

void cuda_bank::allow_whitening() {
    whitening.emplace(device, plan, shape);
    for (job_slot &slot : slots)
        slot.thresholds =
            device.mapped_memory.take<float>(size_t{slot.room} * plan.frame, shape.host_bytes);
}

/* The next bank may be given this one's memory, so no kernel may still be using it. */
cuda_bank::~cuda_bank() {
    for (const job_slot &slot : slots)
        (void)cudaEventSynchronize(slot.finished.get());
    (void)cudaEventSynchronize(rested.get());
}

/* Queues a job's upload and DC removal, and returns the ring that its kernels are to read. */
sample_ring cuda_bank::prepare(searched_input &input, uint32_t slot, cudaStream_t stream,
                               const search_job &job) {
    input.history.bring(job_samples(plan, job));
    input.order_before(stream);
    if (!input.dc)
        return input.history.on_device;
    const size_t around = plan.whitening.bins > 0
                              ? whitening_behind(&plan) + whitening_start(&plan.whitening) +
                                    whitening_ahead(&plan.whitening)
                              : 0;
    while (less_dc.size() < slots.size())
        less_dc.emplace_back(device, *input.dc, job_limit_samples(&plan, shape.limit) + around,
                             shape.device_bytes);
    return less_dc[slot].fill(stream, plan, job);
}

void cuda_bank::run_batch(searched_input &input, uint32_t slot, job_view &view) {
    job_slot &own = slots[slot];
    const bool whitened = view.job.is_cfar;
    cudaStream_t stream = batches->stream(slot), early = batches->early_stream(slot);
    view.ring = prepare(input, slot, early, view.job);
    if (job_lag_frames(&plan, &view.job) > own.room)
        view.output.claims = own.claims.get();
    view.kept.most = unscreened > 0 ? 0 : most_kept;
    unscreened -= unscreened > 0;
    if (whitened && whitening)
        whitening->before(slot, early, view, batches->defers_thresholds());
    if (early != stream)
        order_behind(stream, early, own.finished.get());
    batches->score(slot, view);
    if (stages)
        stages->run(slot, stream, view);
    launch_report(device, stream, view, input.history.on_device);
    if (whitened && whitening)
        whitening->after(slot, stream, view);
    own.kept = view.kept;
    record(own.finished.get(), stream);
}

/* All of it runs on the upload's stream, which spares the wait from one stream to another. */
void cuda_bank::run_frames(searched_input &input, uint32_t slot, job_view &view) {
    device_history &history = input.history;
    job_slot &own = slots[slot];
    const bool whitened = view.job.is_cfar;
    if (input.dc)
        view.ring = prepare(input, slot, history.stream(), view.job);
    else if (whitened)
        history.bring(job_samples(plan, view.job));
    if (whitened && whitening)
        whitening->before(slot, history.stream(), view);
    own.ending = frames->run(history, view);
    if (whitened && whitening)
        whitening->after(slot, history.stream(), view);
    if (own.ending != ending::by_flag_only)
        record(own.finished.get(), history.behind_waiting());
}

void cuda_bank::start(searched_input &input, uint32_t slot, const search_job &job) {
    if (job.is_cfar && !whitening)
        allow_whitening();
    job_slot &own = slots[slot];
    own.status[0] = {};
    own.job = job;
    own.kept = {};
    own.polls = 0;
    own.ending = ending::by_event;
    next_slot = (slot + 1) % slots.size();
    job_view view = {plan, job, input.history.on_device, {}, own.output(), {}, {}};
    if (frames && frames->takes(job) && job_lag_frames(&plan, &job) <= own.room)
        run_frames(input, slot, view);
    else
        run_batch(input, slot, view);
}

bool cuda_bank::has_finished(job_slot &slot) const {
    if (slot.ending != ending::by_event) {
        if (__atomic_load_n(&slot.status[0].done, __ATOMIC_ACQUIRE))
            return true;
        if (++slot.polls % POLLS_PER_QUERY != 0)
            return false;
    }
    return is_complete((slot.ending == ending::by_flag_only ? rested : slot.finished).get(),
                       device.host.debug ? "a job"
                                         : "a job (set cuda.debug = true to name the step)");
}

/* Sizes later jobs by a finished one. Returns false if its candidates or its kept row FFTs
 * overflowed, so that it must run again. */
bool cuda_bank::had_room(job_slot &slot) {
    const job_status status = slot.status[0];
    if (status.overflowed)
        make_room(slot, std::min(job_limit_lag_frames(&plan, shape.limit), size_t{4} * slot.room));
    if (slot.kept.count != nullptr) {
        most_kept = std::max(2 * status.kept + 1, most_kept - most_kept / 16);
        unscreened = status.kept > slot.kept.items / 3 ? UNSCREENED_JOBS : unscreened;
    }
    return !status.overflowed && (!slot.kept.count || status.kept <= slot.kept.most);
}

int cuda_bank::collect(searched_input &input, uint32_t slot, search_result &result) {
    job_slot &own = slots[slot];
    if (!has_finished(own))
        return BACKEND_BUSY;
    if (!had_room(own)) {
        const uint32_t next = next_slot;
        start(input, slot, own.job);
        next_slot = next;
        return BACKEND_AGAIN;
    }
    result = {};
    result.lag_frames = own.lag_frames.get();
    result.candidates = own.candidates.get();
    result.non_finite = own.status[0].non_finite;
    result.thresholds = own.thresholds.get();
    if (whitening)
        whitening->show(slot, plan, own.job, result);
    return PEAKTAG_OK;
}

void cuda_bank::rest(device_history &history) {
    if (!frames)
        return;
    frames->work_ahead(history, slots[next_slot].output());
    record(rested.get(), history.behind_waiting());
}
