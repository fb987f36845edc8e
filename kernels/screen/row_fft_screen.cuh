/* What the GPU's screens have in common. One comes between a method's forward transforms and its
 * correlations, and lists the lines that it keeps, as rules/screen.h defines them. */
#ifndef KERNELS_SCREEN_ROW_FFT_SCREEN_CUH
#define KERNELS_SCREEN_ROW_FFT_SCREEN_CUH

#include <vector>

#include "kernels/runtime/gpu.cuh"
#include "kernels/screen/arrays.cuh"

/* The transforms that a method makes, and how they are screened. */
struct screened_segments {
    uint32_t size, hop, stride;
    bool in_parts; /* by the screen for long references */
};

class row_fft_screen {
  public:
    /* Whether this card has the instructions, and this build the code for them. */
    static bool runs_here(const gpu &device);

    row_fft_screen(const row_fft_screen &) = delete;
    virtual ~row_fft_screen() = default;

    /* To be asked of every job, as one that it does not take leaves its keys behind. */
    bool takes(uint32_t workspace, const job_view &view);
    /* Queues the screening of a job whose planes are chosen, in an array of so many keys, and fills
     * in view.kept. */
    void run(uint32_t workspace, cudaStream_t stream, job_view &view,
             const segment_arrays &segments, size_t keys);

  protected:
    struct listing {
        screen_shape shape;
        uint32_t hop;
        uint32_t items;      /* of each line, any of which may list it */
        uint32_t workspaces; /* each serves one job at a time */
        bool in_bin_groups;
    };

    /* The bank's limits and slots are set. */
    row_fft_screen(gpu &device, const bank_plan &plan, listing how, cudaStream_t stream,
                   bank_shape &shape);

    const gpu &device;
    gpu_array<half_fft_tables> tables;

  private:
    /* Queues what empties view.kept, and then fills it. */
    virtual void period(uint32_t workspace, cudaStream_t stream, const job_view &view,
                        const segment_arrays &segments) const = 0;

    struct job_list {
        gpu_array<uint32_t> row_ffts, count, masks;
        gpu_array<bool> marks;
        bool is_clear = false;
    };

    listing how;
    size_t lag_frames, masks = 0;
    std::vector<job_list> lists;
};

#endif
