/* The frames method: answers a frame as it arrives, at a cost that does not wait on the history.
 *
 * The reference is cut into parts from its end, each a whole number of frames long. Every frame
 * leaves the spectrum of the 1,024 samples that end with it. The windows that end in frame j are
 * then one inverse transform of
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

    /* How the end of a job will show. */
    enum class ending { by_event, by_flag, by_flag_only };

    /* Runs a whole job on the history's stream. */
    ending run(device_history &history, job_view &view);

    /* Sums the old parts for the next frame. If that is likely to come whole, and to use `output`,
     * and the instance spins, its kernel is launched now to wait for it. */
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
    gpu_array<float2> references, spectra, old_partitions;
    gpu_array<double> energies;
    gpu_array<uint32_t> keys;
    gpu_array<frame_meeting> meeting;
    gpu_array<row_meeting> rows;

    uint64_t stretch = 0;       /* the position at which the kept frames' stretch begins */
    int64_t transformed = 0;    /* the frames before this are kept whole */
    int64_t summed = INT64_MIN; /* the frame that old_partitions is for */
    std::optional<expected_job> expected;
};

#endif
