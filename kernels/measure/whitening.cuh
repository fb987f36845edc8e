/* A bank's whitening filters and CFAR thresholds, for each of its job slots. */
#ifndef KERNELS_MEASURE_WHITENING_CUH
#define KERNELS_MEASURE_WHITENING_CUH

#include <deque>

#include "kernels/measure/cfar.cuh"
#include "kernels/measure/whitener.cuh"

class bank_whitening {
  public:
    bank_whitening(gpu &device, const bank_plan &plan, bank_shape &shape);

    /* Queues the whitening and the thresholds, and points the view at their output. With `defers`,
     * it gives only their floor, and the method is to set those that it needs. */
    void before(uint32_t slot, cudaStream_t stream, job_view &view, bool defers = false);
    /* Queues the copy of whitened blocks to the host, after the report. */
    void after(uint32_t slot, cudaStream_t stream, const job_view &view) const;
    /* Adds a finished job's whitened blocks to its result. */
    void show(uint32_t slot, const bank_plan &plan, const search_job &job, search_result &result) {
        slots[slot].whitener.show(plan, job, result);
    }

  private:
    struct job_slot {
        gpu_whitener whitener;
        gpu_cfar cfar;
    };

    const gpu &device;
    whitening_plan on_device;
    gpu_array<float> tables;
    gpu_array<reference_band> bands;
    std::deque<job_slot> slots;
};

#endif
