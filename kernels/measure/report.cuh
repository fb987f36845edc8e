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

/* For a job that has no report: counts the values between two positions that are not finite. The
 * total is in mapped memory. */
void load_non_finite_count(const gpu &device);
void launch_non_finite_count(const gpu &device, cudaStream_t stream, const sample_ring &ring,
                             uint64_t begin, uint64_t end, unsigned long long *total);

#endif
