/* A bank on the GPU: gives each job to a method, and hands its result back from mapped memory. */
#ifndef KERNELS_BANK_CUH
#define KERNELS_BANK_CUH

#include <optional>
#include <vector>

#include "kernels/input/searched_input.cuh"
#include "kernels/measure/whitening.cuh"
#include "kernels/methods/frames.cuh"
#include "kernels/methods/score_stages.cuh"

class cuda_bank {
  public:
    cuda_bank(gpu &device, const bank_plan &plan, gpu_stages &on_scores, bank_shape &shape);
    cuda_bank(const cuda_bank &) = delete;
    ~cuda_bank();

    void start(searched_input &input, uint32_t slot, const search_job &job);
    /* Returns PEAKTAG_OK, BACKEND_BUSY or BACKEND_AGAIN. */
    int collect(searched_input &input, uint32_t slot, search_result &result);
    void rest(device_history &history);

  private:
    struct job_slot {
        gpu_array<lag_frame_summary> lag_frames;
        gpu_array<job_status> status;
        gpu_array<uint32_t> claims;
        owned_event finished = make_event();
        gpu_array<candidate_cell> candidates;
        gpu_array<float> thresholds;
        uint32_t room = 0; /* lag frames that `candidates` and `thresholds` hold */

        search_job job{};
        kept_row_ffts kept{};
        frames_method::ending ending{};
        uint32_t polls = 0;

        job_output output() const {
            return {lag_frames.get(), candidates.get(), status.get(), thresholds.get(), room,
                    nullptr};
        }
    };

    void make_room(job_slot &slot, size_t lag_frames);
    void allow_whitening();
    void run_batch(searched_input &input, uint32_t slot, job_view &view);
    void run_frames(searched_input &input, uint32_t slot, job_view &view);
    bool had_room(job_slot &slot);
    sample_ring prepare(searched_input &input, uint32_t slot, cudaStream_t stream,
                        const search_job &job);
    bool has_finished(job_slot &slot) const;

    gpu &device;
    const bank_plan &plan;
    bank_shape shape;                /* includes memory taken since opening */
    std::vector<dc_scratch> less_dc; /* for each slot */
    std::optional<bank_whitening> whitening;
    std::vector<job_slot> slots;
    uint32_t next_slot = 0;
    uint32_t most_kept = 1;  /* row FFTs that the next job allows for */
    uint32_t unscreened = 0; /* jobs that are still to skip the screen */
    std::unique_ptr<batch_method> batches;
    std::unique_ptr<frames_method> frames;
    std::unique_ptr<score_stages> stages;
    owned_event rested = make_event();
};

#endif
