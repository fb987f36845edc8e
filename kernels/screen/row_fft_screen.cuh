/* The base of the GPU's screens. A screen runs between a method's forward transforms and its
 * correlations, and lists the row FFTs that may hold a candidate, as rules/screen.h defines. */
#ifndef KERNELS_SCREEN_ROW_FFT_SCREEN_CUH
#define KERNELS_SCREEN_ROW_FFT_SCREEN_CUH

#include "kernels/runtime/gpu.cuh"
#include "kernels/screen/arrays.cuh"

/* The transforms that a method makes, and how they are screened. */
struct screened_segments {
    uint32_t size, hop, stride;
    bool partitioned; /* by the screen for long references */
    bool at_floor;    /* a CFAR job is screened against its thresholds' floor */

    /* The groups of frequencies that each have their own limits, in a CFAR job. */
    uint32_t limit_groups(const bank_plan &plan) const { return at_floor ? 1 : plan_groups(&plan); }
};

class row_fft_screen {
  public:
    /* Whether this card has the instructions, and this build the code for them. */
    static bool runs_here(const gpu &device);

    row_fft_screen(const row_fft_screen &) = delete;
    virtual ~row_fft_screen() = default;

    /* Must be called for every job, because an unscreened job leaves keys that need clearing. */
    bool takes(uint32_t workspace, const job_view &view);
    /* Queues the screening of a job, and fills in view.kept. view.planes must be set, in an array
     * of `keys` keys. */
    void run(uint32_t workspace, cudaStream_t stream, job_view &view,
             const segment_arrays &segments, size_t keys);

  protected:
    struct listing {
        screen_shape shape;
        uint32_t hop;
        uint32_t items;      /* for each row FFT; any of them may keep it */
        uint32_t workspaces; /* each serves one job at a time */
        bool in_bin_groups;
    };

    /* The shape's limits and slots must be set. */
    row_fft_screen(gpu &device, const bank_plan &plan, listing how, cudaStream_t stream,
                   bank_shape &shape);

    const gpu &device;
    array_pool pool;
    half_fft_tables *tables = pool.take<half_fft_tables>(1);

  private:
    /* Queues the kernels that empty view.kept and then fill it. */
    virtual void list_kept(uint32_t workspace, cudaStream_t stream, const job_view &view,
                           const segment_arrays &segments) const = 0;

    struct job_list {
        uint32_t *row_ffts, *count, *masks;
        bool *marks;
        bool is_clear = false;
    };

    listing how;
    size_t lag_frames, masks = 0;
    std::vector<job_list> lists;
};

#endif
