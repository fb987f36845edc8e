#include "kernels/view/painter.cuh"

#include <cstring>
#include <stdexcept>

/* From cuda_gl_interop.h, which would need OpenGL's headers for the sake of GLuint. */
extern "C" cudaError_t cudaGraphicsGLRegisterBuffer(cudaGraphicsResource **resource,
                                                    unsigned buffer, unsigned flags);

namespace {

constexpr unsigned COLUMNS_IN_BLOCK = 8;

/* A warp for each column; blocks are (columns, row). Non-negative floats sort as their bits do. */
__global__ void fold_columns(job_view view, surface_columns layout, int *cells) {
    const size_t column = size_t{blockIdx.x} * COLUMNS_IN_BLOCK + threadIdx.y;
    const uint64_t first = job_period_position(&view.plan, &view.job, 0, 0) - view.job.origin;
    const uint64_t begin = max_u64(layout.offset + column * layout.lags_each, first);
    const uint64_t end =
        min_u64(layout.offset + (column + 1) * layout.lags_each, first + view.job.lags);
    if (begin >= end)
        return;
    const uint32_t *keys = view.planes.keys + size_t{blockIdx.y} * view.job.lags;
    uint32_t best = 0;
    for (uint64_t lag = begin + threadIdx.x; lag < end; lag += WARP)
        best = max(best, keys[lag - first]);
    const int score = warp_max(__float_as_int(fminf(key_score(best), 1)));
    if (threadIdx.x == 0) {
        atomicMax(&cells[blockIdx.y * layout.count + column], score);
        atomicMax(&cells[gridDim.y * layout.count + column], score);
    }
}

} // namespace

surface_painter::surface_painter(gpu &device, const bank_plan &plan, const sample_ring &ring,
                                 const dc_remover *dc, uint32_t channel, uint32_t columns,
                                 bank_shape &shape)
    : device(device), plan(plan), ring(ring), channel(channel), columns(columns) {
    const uploaded_references references(device, plan, shape, 1);
    device.load(fold_columns);
    method = make_batch_method(references.setup);
    stream = method->stream(0);
    if (dc)
        less_dc.emplace(device, *dc, job_limit_samples(&plan, shape.limit), shape.device_bytes);
    cells =
        device.device_memory.take<float>((plan.references + 1) * this->columns, shape.device_bytes);
    trace = device.mapped_memory.take<float>(columns, shape.host_bytes);
    references.finish();
    clear();
}

surface_painter::~surface_painter() {
    (void)cudaStreamSynchronize(stream);
    for (const auto &[pixel_buffer, resource] : resources)
        (void)cudaGraphicsUnregisterResource(resource);
}

void surface_painter::clear() {
    queue_zeros(cells.get(), (plan.references + 1) * columns, stream, "clearing the surface");
}

void surface_painter::add(const search_job &job, const surface_columns &layout) {
    job_view view = {plan, job, less_dc ? less_dc->fill(stream, plan, job) : ring, {}, {}, {}, {}};
    view.ring.bytes += channel * format_bytes(view.ring.format);
    method->score(0, view);
    device.launch(
        "fold columns", fold_columns,
        {{blocks_for(columns, COLUMNS_IN_BLOCK), plan.references}, {WARP, COLUMNS_IN_BLOCK}},
        stream, view, layout, reinterpret_cast<int *>(cells.get()));
}

cudaGraphicsResource_t surface_painter::resource_of(unsigned pixel_buffer) {
    if (const auto known = resources.find(pixel_buffer); known != resources.end())
        return known->second;
    cudaGraphicsResource_t resource = nullptr;
    const cudaError_t status = cudaGraphicsGLRegisterBuffer(&resource, pixel_buffer,
                                                            cudaGraphicsRegisterFlagsWriteDiscard);
    if (status != cudaSuccess)
        throw std::invalid_argument(std::string("CUDA cannot share the pixel buffer (") +
                                    cudaGetErrorString(status) +
                                    "); make an OpenGL context on the same GPU current");
    return resources[pixel_buffer] = resource;
}

void surface_painter::copy_to_pixel_buffer(unsigned pixel_buffer) {
    cudaGraphicsResource_t resource = resource_of(pixel_buffer);
    check(cudaGraphicsMapResources(1, &resource, stream), "mapping the pixel buffer");
    void *memory = nullptr;
    size_t room = 0;
    cudaError_t status = cudaGraphicsResourceGetMappedPointer(&memory, &room, resource);
    if (status == cudaSuccess && room >= surface_bytes())
        status =
            cudaMemcpyAsync(memory, cells.get(), surface_bytes(), cudaMemcpyDeviceToDevice, stream);
    check(cudaGraphicsUnmapResources(1, &resource, stream), "unmapping the pixel buffer");
    check(status, "filling the pixel buffer");
    if (room < surface_bytes())
        throw std::invalid_argument("the pixel buffer has " + std::to_string(room) +
                                    " bytes; give it " + std::to_string(surface_bytes()));
}

/* The surface is finished before the buffer is mapped, so OpenGL waits for only one copy. */
void surface_painter::show(const peaktag_picture &picture) {
    check(cudaMemcpyAsync(trace.get(), cells.get() + plan.references * columns,
                          columns * sizeof(float), cudaMemcpyDeviceToHost, stream),
          "painting the surface");
    record(painted.get(), stream);
    check(cudaEventSynchronize(painted.get()), "painting the surface");
    if (picture.trace)
        memcpy(picture.trace, trace.get(), columns * sizeof(float));
    try {
        if (picture.pixel_buffer) {
            copy_to_pixel_buffer(picture.pixel_buffer);
        } else {
            check(cudaMemcpyAsync(picture.surface, cells.get(), surface_bytes(),
                                  cudaMemcpyDeviceToHost, stream),
                  "handing the surface over");
            check(cudaStreamSynchronize(stream), "handing the surface over");
        }
    } catch (const std::invalid_argument &) {
        clear();
        throw;
    }
    clear();
}
