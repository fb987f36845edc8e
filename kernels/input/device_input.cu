#include "kernels/input/device_input.cuh"

#include <stdexcept>

#include "kernels/input/rings.cuh"

namespace {

/* CUDA would take pageable memory too, but would wait for the stream to copy it. */
void require_on_device(const void *samples) {
    cudaPointerAttributes memory{};
    check(cudaPointerGetAttributes(&memory, samples), "finding the samples");
    if (memory.type == cudaMemoryTypeUnregistered)
        throw std::invalid_argument("the samples are in host memory; give peaktag_cuda_push() "
                                    "memory from cudaMalloc()");
}

} // namespace

void device_input::push(uint64_t position, const peaktag_cuda_input &input) {
    require_on_device(input.samples);
    cudaStream_t copier = input.ready ? reader : input.stream;
    if (input.ready)
        wait_on(copier, input.ready);
    copy_into_ring(ring, position, input.samples, input.count, copier);
    if (!input.ready)
        order_behind(reader, copier, pushed.get());
    if (input.released)
        record(input.released, copier);
}

void device_input::copy_out(uint64_t position, size_t count, void *to) {
    for_each_part(ring, position, count, [&](unsigned char *part, size_t before, size_t bytes) {
        queue_copy(static_cast<char *>(to) + before, part, bytes, output_stream.get(),
                   "handing on the samples");
    });
    check(cudaStreamSynchronize(output_stream.get()), "handing on the samples");
}
