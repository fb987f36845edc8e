/* What the cuFFT method keeps for a job, and the two ways that it correlates its lines.
 *
 * A *line* is one strip at one frequency, numbered [strip][bin]. */
#ifndef KERNELS_METHODS_LINES_CUH
#define KERNELS_METHODS_LINES_CUH

#include "kernels/methods/method.cuh"

struct cufft_arrays {
    const float2 *references; /* [reference][class][size] */
    float2 *spectra;          /* [transform][size] */
    double *in_chunk;     /* [transform][size]: the energy of the chunk up to and with a sample */
    double *before_chunk; /* [transform][chunks + 1] */
    float *weights;       /* [transform][hop] */
    float2 *products;     /* [line of the batch][size]; in a split, with each of its looks */
    float *sums;          /* [line of the batch][hop]: the scores of the looks so far */
    uint32_t size, hop, chunks;
    grid_walk walk;
};

/* Some of a job's lines or, behind a screen, of those that it has kept. */
struct line_batch {
    uint64_t first;
    uint32_t most, look;
    kept_lines kept;

    DEVICE uint32_t count() const {
        return kept.lines ? min_u64(max_u64(*kept.count, first) - first, most) : most;
    }

    DEVICE uint64_t line(uint32_t of_batch) const {
        return kept.lines ? kept.lines[first + of_batch] : first + of_batch;
    }
};

/* The two spectra of one of a batch's lines. */
class line_product {
  public:
    DEVICE line_product(const job_view &view, const cufft_arrays &arrays, line_batch batch,
                        uint32_t of_batch)
        : mask(arrays.size - 1) {
        const uint64_t line = batch.line(of_batch);
        const uint32_t bin = line % view.plan.grid.count;
        const segment_strip strip =
            segment_strip_of(&view.plan, &view.job, arrays.hop, line / view.plan.grid.count);
        const size_t number = strip.reference * arrays.walk.classes + bin % arrays.walk.classes;
        reference = arrays.references + number * arrays.size;
        const size_t transform =
            strip.transform + segment_pace_offset(&view.plan, bin) + batch.look;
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

/* Correlates lines without cuFFT, in fewer trips through memory. */
class split_correlator {
  public:
    static bool suits(const gpu &device, uint32_t size);
    split_correlator(const gpu &device, const bank_plan &plan, uint32_t size);

    /* Raises the keys, which start each job at 0, to the lines' scores. */
    void run(cudaStream_t stream, const job_view &view, const cufft_arrays &arrays,
             line_batch lines) const;

  private:
    const gpu &device;
    uint32_t row_size;
    size_t shared_bytes;
    void (*finish)(job_view, cufft_arrays, line_batch);
};

#endif
