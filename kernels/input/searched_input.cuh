/* What jobs read: the history, less its mean if remove_dc is set and no stages come between. */
#ifndef KERNELS_INPUT_SEARCHED_INPUT_CUH
#define KERNELS_INPUT_SEARCHED_INPUT_CUH

#include "kernels/input/dc_remover.cuh"

class searched_input {
  public:
    searched_input(gpu &device, const sample_ring &host_ring, uint64_t &device_bytes)
        : history(device, host_ring, device_bytes) {}

    device_history history;
    const dc_remover *dc = nullptr;

    /* The means have a stream of their own, so that the next upload need not wait for them. */
    cudaStream_t noting() const { return means.get(); }

    void note_means(const stage_feed &feed) {
        history.bring({dc_checkpoint(feed.stretch, feed.position), feed.position + feed.count});
        history.order_before(noting());
        dc->note_means(noting(), feed);
    }

    /* Makes later work on a stream wait for the samples so far, and for their means. */
    void order_before(cudaStream_t other) {
        history.order_before(other);
        if (dc)
            order_behind(other, noting(), noted.get());
    }

  private:
    owned_event noted = make_event();
    owned_stream means = make_stream(true);
};

#endif
