/* The screen for long references, which layout.cuh describes. It serves one job at a time. */
#ifndef KERNELS_PARTITIONED_PARTITIONED_SCREEN_CUH
#define KERNELS_PARTITIONED_PARTITIONED_SCREEN_CUH

#include "kernels/partitioned/layout.cuh"
#include "kernels/screen/row_fft_screen.cuh"

/* Memory that a method needs only once the screen has finished. */
struct spare_memory {
    void *memory;
    size_t bytes;
};

class partitioned_screen : public row_fft_screen {
  public:
    /* The cost per lag in the units of methods/choice.cu, or infinity if the bank does not fit.
     * `byte` is the cost of moving one byte to or from memory. */
    static double cost(const gpu &device, const bank_plan &plan, uint32_t hop, double byte);
    static screen_shape shape(const bank_plan &plan);

    /* The spare bytes that it needs, and enough for many basebands to share each partition's
     * read. */
    static size_t least_spare(const bank_plan &plan, uint32_t hop);
    static constexpr size_t WANTED_SPARE = 1 << 30;

    /* The references are on the device until `stream` has finished. */
    partitioned_screen(gpu &device, const bank_plan &plan, screened_segments of,
                       const float2 *waveforms, spare_memory spare, cudaStream_t stream,
                       bank_shape &made);

  private:
    void list_kept(uint32_t workspace, cudaStream_t stream, const job_view &view,
                   const segment_arrays &segments) const override;

    partitioned_arrays common{};
    partitioned_batch largest{};
};

#endif
