#include "kernels/confirm/confirmer.cuh"

#include "kernels/confirm/parcel.cuh"

namespace {

/* What a batch sends, and what it gets back, are each limited to this share of the card's memory,
 * and to so many bytes. The blocks' scratch may be SCRATCH_SHARES times that. */
constexpr size_t SHARES_OF_MEMORY = 128, SCRATCH_SHARES = 4, MOST_BYTES = size_t{1} << 27;

/* With more, a block would have to wait for a whole multiprocessor. */
constexpr size_t MOST_SHARED = 72 << 10;

constexpr uint32_t LEAST_POINTS_EACH = 8, MOST_POINTS_EACH = 128; /* for a thread */

size_t most_bytes(const gpu &device) {
    return min_u64(device.properties.totalGlobalMem / SHARES_OF_MEMORY, MOST_BYTES);
}

size_t most_shared(const gpu &device) {
    return min_u64(device.most_shared() - 4096, MOST_SHARED);
}

/* A block's threads all run its scalar code, so a smaller block takes longer but costs less. The
 * registers allow each multiprocessor MOST_CONFIRM_THREADS. */
unsigned threads_for(const gpu &device, uint32_t points, size_t tasks) {
    const size_t all = device.properties.multiProcessorCount * MOST_CONFIRM_THREADS;
    unsigned threads = std::clamp(points / LEAST_POINTS_EACH, WARP, MOST_CONFIRM_THREADS);
    while (threads > WARP && threads > points / MOST_POINTS_EACH && tasks * threads > all)
        threads /= 2;
    return threads;
}

size_t model_bytes(const peak_task &task) {
    return task.wants_model ? sizeof(signal_model) + model_room(&task.window) * sizeof(cf32) : 0;
}

size_t scratch_values(const peak_task &task) {
    return size_t{WINDOW_TRANSFORMS} * task.window.size + model_room(&task.window);
}

} // namespace

gpu_confirmer::gpu_confirmer(gpu &device) : device(device) {
    device.load(confirm_peaks, most_shared(device));
    if (device.host.spin)
        warm_up();
}

/* The driver takes memory for the threads' stacks at the first launch, and stalls the device. So
 * with a deadline, that launch comes now. */
void gpu_confirmer::warm_up() try {
    confirm_launch none = {};
    none.taken = uploaded.reserve<uint32_t>(1);
    queue_zeros(none.taken, 1, stream.get());
    device.launch("confirm", confirm_peaks, {1, WARP}, stream.get(), none);
    check(cudaStreamSynchronize(stream.get()), "confirm");
} catch (const out_of_memory &) { // NOLINT(bugprone-empty-catch): the host confirms instead
}

/* With remove_dc, it queues the samples less their mean. */
sample_ring gpu_confirmer::ring_for(searched_input &input, const peak_task *tasks, size_t count) {
    if (!input.dc)
        return input.history.on_device;
    number_range all = task_extent(tasks);
    for (size_t i = 1; i < count; i++) {
        const number_range own = task_extent(&tasks[i]);
        all = {min_i64(all.first, own.first), max_i64(all.end, own.end)};
    }
    const uint64_t capacity = power_of_two_from(range_count(all)), origin = tasks->window.origin;
    const uint32_t channels = input.dc->channels();
    const sample_ring ring =
        ring_of(less_dc.reserve<float2>(capacity * channels), capacity, channels);
    input.dc->subtract(stream.get(), tasks->window.stretch, {origin + all.first, origin + all.end},
                       ring);
    return ring;
}

int gpu_confirmer::start(searched_input &input, const peak_task *tasks, size_t count) {
    const size_t most = most_bytes(device);
    task_parcel parcel;
    batch_size size;
    for (const peak_task *each = tasks; each < tasks + count; each++) {
        if (size.model_bytes + model_bytes(*each) > most ||
            scratch_values(*each) * sizeof(cf32) > most || !parcel.add(*each, most))
            break;
        size = {size.tasks + 1, size.model_bytes + model_bytes(*each),
                max_u64(size.scratch_each, scratch_values(*each)),
                std::max(size.points, each->window.size)};
    }
    try {
        if (size.tasks > 0)
            launch(input, tasks, parcel, size);
    } catch (const out_of_memory &) {
        return 0;
    }
    return static_cast<int>(size.tasks);
}

void gpu_confirmer::launch(searched_input &input, const peak_task *tasks, task_parcel &parcel,
                           const batch_size &size) {
    confirm_launch all = {};
    all.count = size.tasks;
    all.room.points = size.points;
    all.scratch_each = size.scratch_each;
    const size_t room_bytes = all.room.places() * sizeof(float2);
    const bool spills = room_bytes > most_shared(device);
    const size_t each = size.scratch_each + (spills ? all.room.places() : 0);
    const unsigned threads = threads_for(device, size.points, size.tasks);
    const size_t resident =
        device.properties.multiProcessorCount * (MOST_CONFIRM_THREADS / threads);
    const unsigned blocks =
        std::min({size.tasks, resident,
                  divide_up(SCRATCH_SHARES * most_bytes(device), each * sizeof(cf32))});

    /* All of the memory is taken before any work is queued. */
    const size_t table_bytes = size.tasks * sizeof(signal_model *);
    const size_t sent_bytes = parcel.bytes() + table_bytes + sizeof(uint32_t);
    char *sent = staged.reserve<char>(sent_bytes), *on_device = uploaded.reserve<char>(sent_bytes);
    all.scratch = scratch.reserve<cf32>(blocks * each);
    all.room.spill =
        spills ? reinterpret_cast<float2 *>(all.scratch + blocks * size.scratch_each) : nullptr;
    all.results = reinterpret_cast<peak_result *>(
        returned.reserve<char>(size.tasks * sizeof(peak_result) + size.model_bytes));
    all.rings.searched = ring_for(input, tasks, size.tasks);

    parcel.pack(tasks, size.tasks, sent, on_device);
    auto *models = reinterpret_cast<char **>(sent + parcel.bytes());
    char *next = reinterpret_cast<char *>(all.results + size.tasks);
    for (size_t i = 0; i < size.tasks; next += model_bytes(tasks[i++]))
        models[i] = next;
    *reinterpret_cast<uint32_t *>(models + size.tasks) = 0;
    all.tasks = reinterpret_cast<const peak_task *>(on_device);
    all.models = reinterpret_cast<signal_model *const *>(on_device + parcel.bytes());
    all.taken = reinterpret_cast<uint32_t *>(on_device + parcel.bytes() + table_bytes);

    queue_copy(on_device, sent, sent_bytes, stream.get(), "uploading candidates");
    device.launch("confirm", confirm_peaks, {blocks, threads, spills ? 0 : room_bytes},
                  stream.get(), all);
    record(finished.get(), stream.get());
    results = all.results;
}

int gpu_confirmer::collect(const peak_result **out) const {
    *out = results;
    return is_complete(finished.get(), "confirming candidates") ? PEAKTAG_OK : BACKEND_BUSY;
}
