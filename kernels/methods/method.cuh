/* What the four ways to score a job have in common.
 *
 *   fused    overlap-save with the whole correlation on chip, for transforms that fit there
 *   split    overlap-save for larger transforms, split into rows that fit on chip
 *   cufft    overlap-save on cuFFT, for any size
 *   frames   a partitioned reference against kept spectra, for a frame that arrives alone
 *
 * Only |c| matters, so the forward transform of the conjugate product serves as the inverse. */
#ifndef KERNELS_METHODS_METHOD_CUH
#define KERNELS_METHODS_METHOD_CUH

#include "kernels/measure/report.cuh"
#include "kernels/screen/screen.cuh"

/* The keys in an unscreened job: rows * planes * lags. */
constexpr uint64_t JOB_KEYS = 4 << 20;

/* What a method is made from. It adds its memory and its name to `shape`. */
struct method_setup {
    gpu &device;
    const bank_plan &plan;
    const float2 *waveforms; /* on the device, until `stream` has finished */
    cudaStream_t stream;
    bank_shape &shape;
    uint32_t most_slots;

    array_pool pool() const { return {device.device_memory, shape.device_bytes}; }

    mixed_references mixed_for(uint32_t size) const {
        return {waveforms, plan.grid, plan.length, grid_walk_for(&plan.grid, size).classes, size};
    }

    /* Sets the shape's two job limits, for `arrays` arrays of keys, and returns the larger. With
     * `spans_groups`, a CFAR job needs no plane for each group. */
    job_limit set_limits(screened_segments segments, uint32_t arrays,
                         bool spans_groups = false) const;

    /* The keys that the largest jobs need at the least. */
    size_t least_keys(bool spans_groups = false) const;
};

/* Holds the references on the device while methods are made from them. */
class uploaded_references {
    gpu_array<float2> waveforms;
    owned_stream stream = make_stream();

  public:
    uploaded_references(gpu &device, const bank_plan &plan, bank_shape &shape, uint32_t most_slots);

    const method_setup setup;

    void finish() const {
        check(cudaStreamSynchronize(stream.get()), "transforming the references");
    }
};

/* A method for jobs of any size. It sets the shape's limit and slots. */
class batch_method {
  public:
    batch_method() = default;
    batch_method(const batch_method &) = delete;
    virtual ~batch_method() = default;

    virtual bool is_fused() const { return false; }
    /* Whether it screens against the CFAR thresholds' floor, and then sets them itself. */
    virtual bool defers_thresholds() const { return false; }
    /* The stream that a slot's jobs run on. */
    virtual cudaStream_t stream(uint32_t slot) const = 0;
    /* The stream for a slot's upload and whitening. */
    virtual cudaStream_t early_stream(uint32_t slot) const { return stream(slot); }
    /* Queues the scoring of a job, and fills in view.planes and view.kept. */
    virtual void score(uint32_t slot, job_view &view) = 0;
};

using owned_method = std::unique_ptr<batch_method>;

/* Chooses the cheapest method, FFT size and screen for a bank. */
owned_method make_batch_method(const method_setup &setup);
owned_method make_fused_method(const method_setup &setup, screened_segments segments);
owned_method make_split_method(const method_setup &setup, screened_segments segments);
owned_method make_cufft_method(const method_setup &setup, screened_segments segments);

/* The lags that the fused method takes from an FFT of `size`; 0 if that does not fit on chip. */
uint32_t fused_hop(const gpu &device, const bank_plan &plan, uint32_t size);

/* Splits a job's bins into about `count` planes, or the fewest possible if that is more. */
key_planes planes_for(const job_view &view, uint32_t *keys, size_t count = 1);

/* The fewest planes of all, for a job that writes only the keys that pass. */
key_planes planes_across_groups(const job_view &view, uint32_t *keys);

/* Splits the grid so that `strips` come to about `blocks` blocks, as far as `room` keys allow. */
key_planes planes_to_fill(const job_view &view, uint32_t *keys, size_t room, size_t strips,
                          size_t blocks);

#endif
