/* The CUDA back end's table: turns the core's C calls into C++, and exceptions into error codes. */
#include <optional>

#include "kernels/bank.cuh"
#include "kernels/channels/channeliser.cuh"
#include "kernels/confirm/confirmer.cuh"
#include "kernels/cross/cross_map.cuh"
#include "kernels/input/device_input.cuh"
#include "kernels/input/sample_stages.cuh"
#include "kernels/runtime/calls.cuh"
#include "kernels/view/painter.cuh"

namespace {

/* Destroying a stream waits for its work, so the memory that it reads is declared first. */
struct cuda_backend {
    gpu device;
    std::optional<pinned_ring> host_input; /* the stages read this or pushed_input */
    gpu_array<unsigned char> pushed_input;
    gpu_stages on_samples, on_scores;
    std::optional<dc_remover> dc;
    std::optional<sample_stages> pipeline;
    std::optional<searched_input> searched;
    std::optional<device_input> input;
    std::optional<gpu_confirmer> confirmer;

    explicit cuda_backend(const backend_host &host) : device(host) {
        for (uint32_t i = 0; i < host.sample_stages->count; i++)
            on_samples.emplace_back(device, host.sample_stages->items[i]);
        for (uint32_t i = 0; i < host.score_stages->count; i++)
            on_scores.emplace_back(device, host.score_stages->items[i]);
    }

    void attach(const ring_pair &rings, uint64_t &device_bytes) {
        device_bytes = 0;
        device_history &history = searched.emplace(device, rings.searched, device_bytes).history;
        sample_ring raw = history.on_device;
        cudaStream_t reader = history.stream();
        if (!on_samples.empty()) {
            raw = device.host.device_input ? rings.input : host_input.emplace(rings.input).mapped;
            if (device.host.device_input) {
                pushed_input =
                    device.device_memory.take<unsigned char>(ring_bytes(&raw), device_bytes);
                raw.bytes = pushed_input.get();
            }
            reader = pipeline.emplace(device, on_samples, raw, device_bytes).stream();
        }
        if (device.host.device_input)
            input.emplace(raw, reader);
        if (rings.dc_samples > 0)
            dc.emplace(device, rings, raw, device_bytes);
        if (dc && !pipeline)
            searched->dc = &*dc;
        if (device.host.may_confirm)
            confirmer.emplace(device);
    }
};

/* A bank, channeliser, map or painter, with what its calls need of the back end. */
template <class Object>
struct handle {
    const backend_host &host;
    std::optional<searched_input> &input;
    Object object;
};

cuda_backend &backend_of(void *backend) {
    return *static_cast<cuda_backend *>(backend);
}

// NOLINTBEGIN(bugprone-unchecked-optional-access): backend/backend.h says which calls come first

int open_backend(const backend_host *host, void **backend, char *name, size_t capacity) {
    return on_new_thread(*host, [&] {
        auto *made = new cuda_backend(*host);
        const cudaDeviceProp &properties = made->device.properties;
        (void)snprintf(name, capacity, "%s (GPU %d, sm_%d%d)", properties.name, host->device,
                       properties.major, properties.minor);
        *backend = made;
    });
}

int attach(void *backend, const ring_pair *rings, uint64_t *device_bytes) {
    cuda_backend &own = backend_of(backend);
    return on_new_thread(own.device.host, [&] { own.attach(*rings, *device_bytes); });
}

void close_backend(void *backend) {
    on_new_thread(backend_of(backend).device.host, [&] { delete &backend_of(backend); });
}

int open_bank(void *backend, const bank_plan *plan, void **bank, bank_shape *shape) {
    cuda_backend &own = backend_of(backend);
    return on_new_thread(own.device.host, [&] {
        *bank = new handle<cuda_bank>{
            own.device.host, own.searched, {own.device, *plan, own.on_scores, *shape}};
    });
}

template <class Object>
void close_handle(void *object) {
    auto *own = static_cast<handle<Object> *>(object);
    on_new_thread(own->host, [&] { delete own; });
}

int start(void *bank, uint32_t slot, const search_job *job) {
    auto &own = *static_cast<handle<cuda_bank> *>(bank);
    return on_engine(own.host, [&] { own.object.start(*own.input, slot, *job); });
}

int collect(void *bank, uint32_t slot, search_result *result) {
    auto &own = *static_cast<handle<cuda_bank> *>(bank);
    return on_engine(own.host, [&] { return own.object.collect(*own.input, slot, *result); });
}

int rest(void *bank) {
    auto &own = *static_cast<handle<cuda_bank> *>(bank);
    return on_engine(own.host, [&] { own.object.rest(own.input->history); });
}

int feed(void *backend, const stage_feed *next) {
    cuda_backend &own = backend_of(backend);
    return on_engine(own.device.host, [&] {
        if (own.pipeline)
            own.pipeline->feed(own.searched->history, own.dc ? &*own.dc : nullptr, *next);
        else
            own.searched->note_means(*next);
    });
}

int open_channeliser(void *backend, const channeliser_plan *plan, void **channeliser,
                     channeliser_shape *shape) {
    cuda_backend &own = backend_of(backend);
    *shape = {};
    return on_new_thread(own.device.host, [&] {
        *channeliser =
            new handle<gpu_channeliser>{own.device.host, own.searched, {own.device, *plan, *shape}};
    });
}

int start_channels(void *channeliser, uint32_t slot, const channeliser_job *job) {
    auto &own = *static_cast<handle<gpu_channeliser> *>(channeliser);
    device_history *into = job->into ? &backend_of(job->into).searched->history : nullptr;
    return on_engine(own.host, [&] { own.object.start(*own.input, slot, *job, into); });
}

int collect_channels(void *channeliser, uint32_t slot, channeliser_result *result) {
    auto &own = *static_cast<handle<gpu_channeliser> *>(channeliser);
    return on_engine(own.host, [&] { return own.object.collect(slot, *result); });
}

int open_map(void *backend, const cross_plan *plan, void **map, cross_shape *shape) {
    cuda_backend &own = backend_of(backend);
    return on_new_thread(own.device.host, [&] {
        *map = new handle<cross_map>{own.device.host, own.searched, {own.device, *plan, *shape}};
    });
}

int scan_map(void *map, const cross_job *job) {
    auto &own = *static_cast<handle<cross_map> *>(map);
    return on_engine(own.host, [&] { own.object.scan(*own.input, *job); });
}

int peek_at_map(void *map, const map_area *areas, uint32_t count) {
    auto &own = *static_cast<handle<cross_map> *>(map);
    return on_engine(own.host, [&] { own.object.peek(areas, count); });
}

int collect_map(void *map, cross_result *result) {
    auto &own = *static_cast<handle<cross_map> *>(map);
    return on_engine(own.host, [&] { return own.object.collect(*result); });
}

int start_confirming(void *backend, const peak_task *tasks, size_t count) {
    cuda_backend &own = backend_of(backend);
    return on_engine(own.device.host,
                     [&] { return own.confirmer->start(*own.searched, tasks, count); });
}

int collect_confirmed(void *backend, const peak_result **results) {
    cuda_backend &own = backend_of(backend);
    return on_engine(own.device.host, [&] { return own.confirmer->collect(results); });
}

int push(void *backend, uint64_t position, const peaktag_cuda_input *input) {
    cuda_backend &own = backend_of(backend);
    return on_caller(own.device.host, [&] { own.input->push(position, *input); });
}

int copy_out(void *backend, uint64_t position, size_t count, void *to) {
    cuda_backend &own = backend_of(backend);
    return on_caller(own.device.host, [&] { own.input->copy_out(position, count, to); });
}

int fetch(void *backend, uint64_t begin, uint64_t end, bool behind_input) {
    cuda_backend &own = backend_of(backend);
    return on_engine(own.device.host, [&] {
        device_history &history = own.searched->history;
        if (behind_input)
            history.follow(own.pipeline ? own.pipeline->stream() : own.searched->noting());
        history.fetch({begin, end}, behind_input);
    });
}

int fetched(void *backend) {
    cuda_backend &own = backend_of(backend);
    return on_engine(own.device.host, [&] {
        return own.searched->history.has_fetched() ? PEAKTAG_OK : BACKEND_BUSY;
    });
}

/* Names none if a stage has returned an error, because that error names the cause already. */
void name_busy_stages(void *backend, char *text, size_t capacity) {
    size_t used = 0;
    for (const gpu_stages *chain :
         {&backend_of(backend).on_samples, &backend_of(backend).on_scores}) {
        for (const gpu_stage &stage : *chain) {
            if (stage.has_refused()) {
                *text = '\0';
                return;
            }
            if (stage.is_busy() && used < capacity)
                used += snprintf(text + used, capacity - used, "%sstage \"%s\"",
                                 used > 0 ? " and " : "", stage.given.name);
        }
    }
}

int open_painter(void *backend, const bank_plan *plan, uint32_t channel, uint32_t columns,
                 void **painter, bank_shape *shape) {
    cuda_backend &own = backend_of(backend);
    const searched_input &from = *own.searched;
    return on_new_thread(own.device.host, [&] {
        *painter = new handle<surface_painter>{
            own.device.host,
            own.searched,
            {own.device, *plan, from.history.on_device, from.dc, channel, columns, *shape}};
    });
}

// NOLINTEND(bugprone-unchecked-optional-access)

int add_to_surface(void *painter, const search_job *job, const surface_columns *columns) {
    auto &own = *static_cast<handle<surface_painter> *>(painter);
    return on_caller(own.host, [&] { own.object.add(*job, *columns); });
}

int show_surface(void *painter, const peaktag_picture *picture) {
    auto &own = *static_cast<handle<surface_painter> *>(painter);
    return on_caller(own.host, [&] { own.object.show(*picture); });
}

void close_painter(void *painter) {
    auto *own = static_cast<handle<surface_painter> *>(painter);
    on_caller(own->host, [&] { delete own; });
}

const channeliser_table channels = {open_channeliser, start_channels, collect_channels,
                                    close_handle<gpu_channeliser>};
const cross_table cross = {open_map, scan_map, peek_at_map, collect_map, close_handle<cross_map>};
const resident_table resident = {push, copy_out, fetch, fetched, name_busy_stages};
const painter_table painter = {open_painter, add_to_surface, show_surface, close_painter};
const confirmer_table confirmer = {start_confirming, collect_confirmed};

} // namespace

extern "C" PEAKTAG_API const backend_table peaktag_cuda_backend = {
    BACKEND_VERSION, "cuda",        true,      open_backend,
    attach,          close_backend, open_bank, close_handle<cuda_bank>,
    start,           collect,       rest,      feed,
    &channels,       &cross,        &resident, &painter,
    &confirmer,
};
