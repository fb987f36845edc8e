/* The screen for row FFTs of up to 16,384 points: in half precision, on the tensor cores. */
#ifndef KERNELS_SCREEN_SCREEN_CUH
#define KERNELS_SCREEN_SCREEN_CUH

#include "kernels/screen/row_fft_screen.cuh"

class gpu_screen : public row_fft_screen {
  public:
    /* The cost per point in the units of methods/choice.cu, or infinity if the bank does not
     * fit. */
    static double cost(const bank_plan &plan, screened_segments of);

    /* The references are the method's, [reference][class][size], once `stream` has made them. */
    gpu_screen(gpu &device, const bank_plan &plan, screened_segments of, const float2 *references,
               cudaStream_t stream, uint32_t count, bool in_bin_groups, bank_shape &shape);

  private:
    void list_kept(uint32_t workspace, cudaStream_t stream, const job_view &view,
                   const segment_arrays &segments) const override;

    void (*kernel)(job_view, screen_arrays, uint32_t, uint32_t);
    std::vector<screen_arrays> workspaces;
};

/* The kernels of packing.cu. `spectra` are the mixed references', and `spare` has room for one
 * spectrum's powers. pack_job() also empties view.kept. */
void load_packing(const gpu &device);
void pack_references(const gpu &device, cudaStream_t stream, const bank_plan &plan,
                     const screen_arrays &arrays, const float2 *spectra, float *spare);
void pack_job(const gpu &device, cudaStream_t stream, const job_view &view,
              const screen_arrays &arrays, const segment_arrays &segments);

#endif
