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
    /* The work for each lag of a line, beside measuring a point on the chip; or infinity. `byte` is
     * the work of moving one to or from memory. */
    static double cost(const gpu &device, const bank_plan &plan, uint32_t hop, double byte);
    static screen_shape shape(const bank_plan &plan);

    /* Spare bytes: what it needs, and enough to share each read of the references' partitions among
     * many strands. */
    static size_t least_spare(const bank_plan &plan, uint32_t hop);
    static constexpr size_t WANTED_SPARE = 1 << 30;

    /* The references are on the device until `stream` has finished. */
    partitioned_screen(gpu &device, const bank_plan &plan, screened_segments of,
                       const float2 *waveforms, spare_memory spare, cudaStream_t stream,
                       bank_shape &made);

  private:
    void period(uint32_t workspace, cudaStream_t stream, const job_view &view,
                const segment_arrays &segments) const override;

    partitioned_arrays common{};
    partitioned_batch largest{};
    gpu_array<half2> references;
    gpu_array<quad> input;
    gpu_array<float> scales;
    gpu_array<int> reaches;
};

#endif
