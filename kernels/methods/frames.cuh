/* The frames method: searches a frame as it arrives, with a latency independent of the reference's
 * length.
 *
 * The reference is cut into partitions R[p] from its end, each `stride` frames long. X[j] is the
 * spectrum of the 1,024 samples that end with frame j. The windows that end in frame j are then one
 * inverse transform of
 *
 *     X[j] R[0]  +  X[j - stride] R[1] + X[j - 2 stride] R[2] + ...
 *
 * and all but the first term is summed before frame j arrives. */
#ifndef KERNELS_METHODS_FRAMES_CUH
#define KERNELS_METHODS_FRAMES_CUH

#include <optional>

#include "kernels/methods/lone_frame.cuh"
#include "kernels/methods/method.cuh"

class frames_method {
  public:
    /* Returns null unless it would answer a frame sooner than the batch method does. */
    static std::unique_ptr<frames_method> make(const method_setup &setup, bool beside_fused);

    explicit frames_method(const method_setup &setup);

    bool takes(const search_job &job) const;

    /* How the host learns that a job has finished. */
    enum class ending { by_event, by_flag, by_flag_only };

    /* Runs a whole job on the history's stream. */
    ending run(device_history &history, job_view &view);

    /* Sums the old partitions for the next frame. If the instance spins and that frame is likely to
     * arrive whole, also launches its kernel, to wait for it and write to `output`. */
    void work_ahead(device_history &history, const job_output &output);

  private:
    struct expected_job {
        job_view view;
        ticket held;
    };

    ending answer_at_once(device_history &history, const job_view &view, int64_t frame);
    void answer_in_steps(device_history &history, job_view &view, int64_t first, int64_t end);
    void sum_old_partitions(cudaStream_t stream, int64_t frame);

    const gpu &device;
    const bank_plan &plan;
    frame_arrays arrays{};
    uint32_t most_frames; /* in a job */
    size_t key_room = 0;
    array_pool pool;
    uint32_t *keys;
    uint32_t *passing_keys = nullptr; /* with the marks, for CFAR jobs that want no near misses */
    bool *marks = nullptr;
    frame_scratch *scratch = nullptr;
    row_scratch *rows = nullptr;

    uint64_t stretch = 0;       /* the position at which the kept frames' stretch begins */
    bool are_whitened = false;  /* the kept frames */
    int64_t transformed = 0;    /* the frames before this are kept whole */
    int64_t summed = INT64_MIN; /* the frame that old_partitions is for */
    std::optional<expected_job> expected;
};

#endif
