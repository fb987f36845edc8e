/* The last kernel of a job: reduces the planes of keys to candidates, in host memory. */
#ifndef KERNELS_MEASURE_REPORT_CUH
#define KERNELS_MEASURE_REPORT_CUH

#include "kernels/device/candidates.cuh"
#include "kernels/runtime/gpu.cuh"

void load_report(const gpu &device);
/* Queues the reduction of view.planes into view.output, and the count of the samples in `searched`
 * that are not finite. */
void launch_report(const gpu &device, cudaStream_t stream, const job_view &view,
                   const sample_ring &searched);

#endif
