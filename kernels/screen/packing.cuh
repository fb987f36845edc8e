/* Puts references, spectra and bars into the form that the screen reads. */
#ifndef KERNELS_SCREEN_PACKING_CUH
#define KERNELS_SCREEN_PACKING_CUH
#include "kernels/runtime/gpu.cuh"
#include "kernels/screen/arrays.cuh"

void load_packing(const gpu &device);

/* From the spectra of the mixed references. `spare` has room for a spectrum's powers. */
void pack_references(const gpu &device, cudaStream_t stream, const bank_plan &plan,
                     const screen_arrays &arrays, const float2 *spectra, float *spare);

/* Also empties view.kept. */
void pack_job(const gpu &device, cudaStream_t stream, const job_view &view,
              const screen_arrays &arrays, const segment_arrays &segments);

#endif
