/* Overlap-save with the FFTs in GPU memory: what the cuFFT and split methods share.
 *
 * A row FFT is the inverse FFT of one strip at one frequency. They are numbered [strip][bin]. */
#ifndef KERNELS_METHODS_OFF_CHIP_CUH
#define KERNELS_METHODS_OFF_CHIP_CUH

#include "kernels/methods/method.cuh"
#include "kernels/runtime/batched_fft.cuh"

constexpr unsigned THREADS = 256, CHUNK = THREADS * POINTS; /* a block's threads and points */

struct off_chip_arrays {
    uint32_t size, hop, chunks;
    grid_walk walk;
    const float2 *references{}; /* [reference][class][size] */
    float2 *spectra{};          /* [transform][size] */
    double *in_chunk{};         /* [transform][size]: the running energy within each chunk */
    double *before_chunk{};     /* [transform][chunks + 1] */
    float *weights{};           /* [transform][hop] */
    float2 *products{};         /* [row FFT of the batch][size]; split: one for each period */
};

/* conj(X[m + shift]) R[m], for the input's spectrum X and the reference's R, in one period. */
class row_fft_product {
  public:
    DEVICE row_fft_product(const job_view &view, const off_chip_arrays &arrays, uint64_t row_fft,
                           uint32_t period)
        : mask(arrays.size - 1) {
        const uint32_t bin = row_fft % view.plan.grid.count;
        const segment_strip strip =
            segment_strip_of(&view.plan, &view.job, arrays.hop, row_fft / view.plan.grid.count);
        const size_t number = strip.reference * arrays.walk.classes + bin % arrays.walk.classes;
        reference = arrays.references + number * arrays.size;
        const size_t transform =
            strip.transform + segment_code_doppler_offset(&view.plan, bin) + period;
        spectrum = arrays.spectra + transform * arrays.size;
        shift = grid_walk_shift(arrays.walk, bin, arrays.size);
    }

    DEVICE float2 at(uint32_t m) const {
        return times(conjugate(__ldg(spectrum + ((m + shift) & mask))), __ldg(reference + m));
    }

  private:
    const float2 *reference, *spectrum;
    uint32_t shift, mask;
};

/* Transforms the references, and each job's input. A subclass correlates the row FFTs. */
class off_chip_method : public batch_method {
  public:
    ~off_chip_method() override { work.reset(); } /* which waits, before any array is freed */

    /* One set of arrays fills the cache, so only a job's upload and whitening overlap the job
     * before. */
    cudaStream_t stream(uint32_t /*slot*/) const override { return work.get(); }
    cudaStream_t early_stream(uint32_t slot) const override { return early[slot].get(); }

  protected:
    off_chip_method(const method_setup &setup, screened_segments segments, uint32_t slots);
    void take_products(size_t points);
    /* Queues the input's FFTs and the lags' weights, and fills in view.planes. */
    void transform_input(job_view &view) const;

    uint64_t row_fft_count(const bank_plan &plan, uint32_t runs, uint32_t lags) const {
        return uint64_t{segment_count(runs, lags, arrays.hop)} * plan_rows(&plan) * plan.grid.count;
    }

    const gpu &device;
    const uint32_t cached_row_ffts; /* that fill about a quarter of the L2 cache; a power of two */
    owned_stream work = make_stream();
    batched_fft fft;
    off_chip_arrays arrays{};
    array_pool pool;

  private:
    uint32_t *keys;
    std::vector<owned_stream> early;
};

/* The split method takes only sizes that are too large for one block's shared memory. */
bool can_split(const gpu &device, uint32_t size);

#endif
