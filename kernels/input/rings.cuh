/* Pins a ring, and copies across its wrap-around. */
#ifndef KERNELS_INPUT_RINGS_CUH
#define KERNELS_INPUT_RINGS_CUH

#include "kernels/runtime/gpu.cuh"

class pinned_ring {
  public:
    explicit pinned_ring(const sample_ring &ring) : on_host(ring), mapped(ring) {
        check(cudaHostRegister(ring.bytes, ring_bytes(&ring), cudaHostRegisterMapped),
              "pinning the ring");
        const cudaError_t status = cudaHostGetDevicePointer(&mapped.bytes, ring.bytes, 0);
        if (status != cudaSuccess)
            (void)cudaHostUnregister(ring.bytes);
        check(status, "mapping the ring");
    }
    pinned_ring(const pinned_ring &) = delete;
    ~pinned_ring() { (void)cudaHostUnregister(on_host.bytes); }

    const sample_ring on_host;
    sample_ring mapped; /* as kernels address it */
};

/* Calls use(part, bytes before it, its bytes) for the samples either side of the ring's end. */
template <class Use>
void for_each_part(const sample_ring &ring, uint64_t position, uint64_t count, Use use) {
    const size_t bytes = ring_sample_bytes(&ring);
    for (uint64_t done = 0, part = 0; done < count; done += part) {
        part = ring_straight(&ring, position + done, count - done);
        use(ring_at(&ring, position + done), done * bytes, part * bytes);
    }
}

inline void copy_into_ring(const sample_ring &ring, uint64_t position, const void *samples,
                           uint64_t count, cudaStream_t stream) {
    for_each_part(ring, position, count, [&](unsigned char *part, size_t before, size_t bytes) {
        queue_copy(part, static_cast<const char *>(samples) + before, bytes, stream,
                   "copying samples into the ring");
    });
}

#endif
