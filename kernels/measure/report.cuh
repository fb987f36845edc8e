/* The last kernel of a job: it reduces the planes of keys to hits, in the host's memory. */
#ifndef KERNELS_MEASURE_REPORT_CUH
#define KERNELS_MEASURE_REPORT_CUH

#include "kernels/device/candidates.cuh"
#include "kernels/runtime/gpu.cuh"

void load_report(const gpu &device);
/* Queues the reduction of view.planes into view.output, and the count of what is not finite among
 * the searched samples as they came. */
void launch_report(const gpu &device, cudaStream_t stream, const job_view &view,
                   const sample_ring &searched);

#endif
