/* The frames method: answers a frame as it arrives, at a cost that does not wait on the history.
 *
 * The reference is cut into parts from its end, each a whole number of frames long. Every frame
 * leaves the spectrum of the 1,024 samples that end with it. The windows that end in frame j are
 * then one inverse transform of
 *
 *     X[j] R[0]  +  X[j - stride] R[1] + X[j - 2 stride] R[2] + ...
 *
 * and all but the first term is summed before frame j arrives. */
#ifndef KERNELS_FRAMES_CUH
#define KERNELS_FRAMES_CUH

#include "kernels/history.cuh"
#include "kernels/method.cuh"

struct frame_arrays {
    const float2 *references; /* [reference][class][part][size] */
    float2 *spectra;          /* [channel][frame % kept][size] */
    double *energies;         /* [channel][frame % kept][i]: of its span, before its own sample i */
    float2 *old_parts;        /* [row][bin][size]: the sum made in advance */
    uint32_t parts, stride, kept;
    grid_walk walk;
};

class frames_method {
  public:
    /* Returns null unless it would answer a frame sooner than the batch method does. */
    static std::unique_ptr<frames_method> make(const method_setup &setup, bool beside_fused);

    explicit frames_method(const method_setup &setup);

    bool takes(const search_job &job) const;

    /* Queues a whole job on the history's stream. Returns whether it will set status->done. */
    bool run(device_history &history, job_view &view);

    /* Sums the old parts for the next frame, if the last job was one of this method's. */
    void work_ahead(const device_history &history);

  private:
    void catch_up(const device_history &history, const job_view &view, int64_t end);
    void sum_old_parts(const device_history &history, int64_t frame);

    const gpu &device;
    const bank_plan &plan;
    frame_arrays arrays{};
    uint32_t most_frames; /* in a job */
    size_t key_room = 0;
    gpu_array<float2> references, spectra, old_parts;
    gpu_array<double> energies;
    gpu_array<uint32_t> keys;

    uint64_t stretch = 0;         /* the position at which the kept frames' stretch begins */
    int64_t transformed = 0;      /* the frames before this are kept whole */
    int64_t summed = INT64_MIN;   /* the frame that old_parts is for */
};

#endif
