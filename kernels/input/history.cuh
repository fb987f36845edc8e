/* The device's copy of the searched ring. Each sample crosses the bus once, in its own format, and
 * lies at the same place as on the host, so whatever the core keeps is kept here too.
 *
 * A GPU that shares the host's memory has no bus to cross, and reads the host's ring in place.
 * Samples that stages make, or that are pushed from the device, are here alone until fetched. */
#ifndef KERNELS_INPUT_HISTORY_CUH
#define KERNELS_INPUT_HISTORY_CUH

#include "kernels/input/rings.cuh"
#include "kernels/input/start_signal.cuh"
#include "rules/whitening.h"

struct position_range {
    uint64_t begin, end;
};

class device_history {
  public:
    device_history(gpu &device, const sample_ring &host_ring, uint64_t &device_bytes);

    const pinned_ring host;
    sample_ring on_device;

    start_signal signal; /* for kernels that wait on the stream */

    /* Work queued here follows the samples' arrival. This cancels the kernels that wait there. */
    cudaStream_t stream() {
        signal.cancel_waiting();
        return uploads.get();
    }
    /* The same stream, with its waiting kernels left in place. */
    cudaStream_t behind_waiting() const { return uploads.get(); }

    bool is_a_copy() const { return copies; }
    uint64_t newest() const { return held.end; }

    /* Queues the upload of whatever part of the range the device lacks. */
    void bring(position_range needed) { leave_to_kernel(needed, 0); }

    /* Like bring(), but if at most `most` samples are new, returns their range for the caller's
     * kernel on stream() to copy. */
    position_range leave_to_kernel(position_range needed, uint64_t most);

    /* Makes later work on another stream wait for the samples so far. */
    void order_before(cudaStream_t other) { order_behind(other, stream(), uploaded.get()); }

    /* Makes the samples count as arriving only once another stream's work so far is done. */
    void follow(cudaStream_t other) { order_behind(stream(), other, uploaded.get()); }

    /* Queues a copy back to the host's ring. */
    void fetch(position_range range, bool behind_arrivals);
    bool has_fetched() const { return is_complete(fetched.get(), "fetching samples"); }

  private:
    void copy(const char *name, const sample_ring &to, const sample_ring &from,
              position_range range, cudaStream_t on) const;
    void upload(position_range range);

    const gpu &device;
    bool copies = false;
    gpu_array<unsigned char> bytes;
    owned_event uploaded = make_event(), fetched = make_event();
    owned_stream uploads = make_stream(true), fetches = make_stream(true);
    position_range held{};
};

/* The samples that a job reads. */
inline position_range job_samples(const bank_plan &plan, const search_job &job) {
    return {min_u64(job_first_read(&plan, &job), job.fresh), job.is_cfar ? job.horizon : job.end};
}

#endif
