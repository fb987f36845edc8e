/* The benchmark's GPU baselines. */
#include "backend/baselines.h"

#include <cufft.h>

#include <chrono>
#include <cstring>
#include <random>
#include <stdexcept>
#include <vector>

#include "kernels/device/samples.cuh"
#include "kernels/runtime/gpu.cuh"

namespace {

constexpr unsigned THREADS = 256;

template <class Work>
auto or_exit(Work work) {
    try {
        return work();
    } catch (const std::exception &error) {
        (void)fprintf(stderr, "peaktag: a baseline failed: %s\n", error.what());
        exit(EXIT_FAILURE);
    }
}

struct memory {
    memory_store on_device{false, false}, pinned{true, false};
    uint64_t total = 0;
};

class fft_plan {
  public:
    fft_plan(uint32_t size, uint32_t batch, cudaStream_t stream) {
        require(cufftPlan1d(&handle, static_cast<int>(size), CUFFT_C2C, static_cast<int>(batch)));
        require(cufftSetStream(handle, stream));
    }
    fft_plan(const fft_plan &) = delete;
    ~fft_plan() { (void)cufftDestroy(handle); }

    void run(float2 *in, float2 *out, int direction) const {
        require(cufftExecC2C(handle, in, out, direction));
    }

  private:
    static void require(cufftResult status) {
        if (status != CUFFT_SUCCESS)
            throw std::runtime_error("cuFFT error " + std::to_string(status));
    }
    cufftHandle handle = 0;
};

/* Calls per second, after one call to warm up. */
template <class Work>
double rate_of(Work work) {
    using clock = std::chrono::steady_clock;
    work();
    const clock::time_point start = clock::now();
    for (int times = 1;; times++) {
        work();
        const double seconds = std::chrono::duration<double>(clock::now() - start).count();
        if (seconds > 0.2)
            return times / seconds;
    }
}

__global__ void multiply_history(float2 *spectrum, const float2 *reference,
                                 unsigned long long *best) {
    const unsigned m = blockIdx.x * THREADS + threadIdx.x;
    spectrum[m] = times(spectrum[m], conjugate(reference[m]));
    if (m == 0)
        *best = 0;
}

__global__ void find_best(const float2 *correlation, unsigned long long *best) {
    __shared__ uint64_t of_warps[THREADS / WARP];
    const unsigned n = blockIdx.x * THREADS + threadIdx.x;
    uint64_t rank = static_cast<uint64_t>(__float_as_uint(power_of(correlation[n]))) << 32 | n;
    for (unsigned apart = WARP / 2; apart > 0; apart /= 2)
        rank = max_u64(rank, __shfl_xor_sync(WHOLE_WARP, rank, apart));
    if (threadIdx.x % WARP == 0)
        of_warps[threadIdx.x / WARP] = rank;
    __syncthreads();
    if (threadIdx.x > 0)
        return;
    for (const uint64_t other : of_warps)
        rank = max_u64(rank, other);
    atomicMax(best, rank);
}

class whole_history : memory {
  public:
    whole_history(uint32_t frame, uint32_t frames, const float *waveform, size_t length)
        : frame(frame), size(frame * frames) {
        cudaStream_t stream = even.stream.get();
        queue_zeros(history.get(), size, stream);
        queue_zeros(reference.get(), size, stream);
        queue_copy(reference.get(), waveform, length * sizeof(float2), stream);
        even.fft.run(reference.get(), reference.get(), CUFFT_FORWARD);
        check(cudaStreamSynchronize(stream), "transforming the reference");
    }

    uint32_t answer(const float *samples) {
        const lane &own = count % 2 ? odd : even;
        cudaStream_t stream = own.stream.get();
        memcpy(staged.get(), samples, frame * sizeof(float2));
        queue_copy(&history[count++ * frame % size], staged.get(), frame * sizeof(float2), stream);
        own.fft.run(history.get(), own.work.get(), CUFFT_FORWARD);
        multiply_history<<<size / THREADS, THREADS, 0, stream>>>(own.work.get(), reference.get(),
                                                                 own.best.get());
        own.fft.run(own.work.get(), own.work.get(), CUFFT_INVERSE);
        find_best<<<size / THREADS, THREADS, 0, stream>>>(own.work.get(), own.best.get());
        queue_copy(result.get(), own.best.get(), sizeof result[0], stream);
        check(cudaStreamSynchronize(stream), "answering a frame");
        return static_cast<uint32_t>(result[0]);
    }

  private:
    struct lane {
        explicit lane(whole_history &of)
            : work(of.on_device.take<float2>(of.size, of.total)),
              best(of.on_device.take<unsigned long long>(1, of.total)),
              fft(of.size, 1, stream.get()) {}
        owned_stream stream = make_stream();
        gpu_array<float2> work;
        gpu_array<unsigned long long> best;
        fft_plan fft;
    };

    uint32_t frame, size;
    uint64_t count = 0;
    gpu_array<float2> history = on_device.take<float2>(size, total);
    gpu_array<float2> reference = on_device.take<float2>(size, total);
    gpu_array<float2> staged = pinned.take<float2>(frame, total);
    gpu_array<unsigned long long> result = pinned.take<unsigned long long>(1, total);
    lane even{*this}, odd{*this};
};

/* Blocks are (group of points, reference). */
__global__ void multiply_bank(const float2 *__restrict__ spectrum,
                              const float2 *__restrict__ references, uint32_t frequencies,
                              float2 *__restrict__ products) {
    const unsigned size = gridDim.x * THREADS, m = blockIdx.x * THREADS + threadIdx.x;
    const float2 reference = conjugate(references[blockIdx.y * size + m]);
#pragma unroll 8
    for (unsigned bin = 0; bin < frequencies; bin++)
        products[(blockIdx.y * frequencies + bin) * size + m] =
            times(spectrum[(m + 2 * bin) & (size - 1)], reference);
}

__global__ void highest_of_bank(const float2 *__restrict__ products, uint32_t size,
                                uint32_t frequencies, float *__restrict__ scores) {
    const unsigned n = blockIdx.x * THREADS + threadIdx.x;
    float highest = 0;
#pragma unroll 8
    for (unsigned bin = 0; bin < frequencies; bin++)
        highest = fmaxf(highest, power_of(products[(blockIdx.y * frequencies + bin) * size + n]));
    scores[blockIdx.y * size + n] = highest;
}

/* The input's spectra are ready on the device, and the scores are not normalised. */
double bank_rate_at(uint32_t references, uint32_t length, uint32_t frequencies, uint32_t batch) {
    constexpr uint32_t SEGMENTS = 8;
    const uint32_t size = 4 * length, lags = size - length;
    memory store;
    const owned_stream owned = make_stream();
    cudaStream_t stream = owned.get();
    std::vector<float> noise(2ULL * size * (references + SEGMENTS));
    std::minstd_rand random(1); // NOLINT(cert-msc*,*-generator-seed): the same noise each time
    for (float &value : noise)
        value = std::normal_distribution<float>()(random);
    const auto spectra = store.on_device.take<float2>(noise.size() / 2, store.total);
    const auto products =
        store.on_device.take<float2>(size_t{batch} * frequencies * size, store.total);
    const auto scores = store.on_device.take<float>(size_t{references} * size, store.total);
    queue_copy(spectra.get(), noise.data(), noise.size() * sizeof(float), stream);
    const fft_plan fft(size, batch * frequencies, stream);

    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal), "capturing");
    for (size_t segment = 0; segment < SEGMENTS; segment++) {
        for (size_t first = 0; first < references; first += batch) {
            multiply_bank<<<dim3(size / THREADS, batch), THREADS, 0, stream>>>(
                &spectra[(references + segment) * size], &spectra[first * size], frequencies,
                products.get());
            fft.run(products.get(), products.get(), CUFFT_INVERSE);
            highest_of_bank<<<dim3(lags / THREADS, batch), THREADS, 0, stream>>>(
                products.get(), size, frequencies, &scores[first * size]);
        }
    }
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t ready = nullptr;
    check(cudaStreamEndCapture(stream, &graph), "capturing");
    check(cudaGraphInstantiate(&ready, graph, nullptr, nullptr, 0), "making the graph");
    const double graphs = rate_of([&] {
        check(cudaGraphLaunch(ready, stream), "launching the graph");
        check(cudaStreamSynchronize(stream), "running the graph");
    });
    check(cudaGraphExecDestroy(ready), "freeing the graph");
    check(cudaGraphDestroy(graph), "freeing the graph");
    return graphs * SEGMENTS * lags * references * frequencies;
}

double bank_rate(uint32_t references, uint32_t length, uint32_t frequencies) {
    double best = 0;
    for (uint32_t batch = references; batch >= 2; batch /= 2)
        best = fmax(best,
                    or_exit([&] { return bank_rate_at(references, length, frequencies, batch); }));
    return best;
}

double memcpy_rate(const void *source, size_t bytes) {
    return or_exit([&] {
        memory store;
        const auto pinned = store.pinned.take<char>(bytes, store.total);
        return static_cast<double>(bytes) * rate_of([&] { memcpy(pinned.get(), source, bytes); });
    });
}

double upload_rate(size_t bytes) {
    return or_exit([&] {
        memory store;
        const auto from = store.pinned.take<char>(bytes, store.total);
        const auto to = store.on_device.take<char>(bytes, store.total);
        const owned_stream stream = make_stream();
        memset(from.get(), 1, bytes);
        return static_cast<double>(bytes) * rate_of([&] {
                   queue_copy(to.get(), from.get(), bytes, stream.get());
                   check(cudaStreamSynchronize(stream.get()), "copying");
               });
    });
}

uint64_t device_bytes_in_use() {
    size_t unused = 0, total = 0;
    or_exit([&] { check(cudaMemGetInfo(&unused, &total), "reading the free memory"); });
    return total - unused;
}

void *open_history(uint32_t frame, uint32_t frames, const float *reference, size_t length) {
    return or_exit([&] { return new whole_history(frame, frames, reference, length); });
}

uint32_t answer(void *history, const float *frame) {
    return or_exit([&] { return static_cast<whole_history *>(history)->answer(frame); });
}

void close_history(void *history) {
    delete static_cast<whole_history *>(history);
}

} // namespace

extern "C" PEAKTAG_API const baseline_table peaktag_baselines = {
    open_history, answer, close_history, bank_rate, memcpy_rate, upload_rate, device_bytes_in_use,
};
