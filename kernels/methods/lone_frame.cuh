/* The kernels that answer one frame of one channel, from the host's ring to the host's flag. They
 * may be launched ahead of it, with a ticket. Running them twice does no harm. */
#ifndef KERNELS_METHODS_LONE_FRAME_CUH
#define KERNELS_METHODS_LONE_FRAME_CUH
#include "kernels/device/frame.cuh"
#include "kernels/input/history.cuh"

constexpr uint32_t FEW_ROW_FFTS = 4; /* the most rows * bins for which one block is fastest */

/* Shared by the blocks of answer_together(). The keys and counts are 0 between frames. */
struct frame_scratch {
    uint32_t is_released; /* the ticket was not cancelled */
    float weights[LARGEST_FRAME];
    uint32_t rows_done;
};

struct row_scratch {
    uint32_t keys[LARGEST_FRAME]; /* of |c|^2 */
    uint32_t blocks_done;
};

struct lone_frame {
    int64_t number;
    sample_ring host;
    position_range fresh; /* the samples that the device lacks */
    ticket held;
    frame_scratch *scratch; /* null with few row FFTs */
    row_scratch *rows;
};

inline gpu::launch_shape frame_blocks(dim3 blocks) {
    return {blocks, FRAME_THREADS, frame_fft::SHARED_BYTES};
}

void load_lone_frame(const gpu &device);
void launch_lone_frame(const gpu &device, cudaStream_t stream, const job_view &view,
                       const frame_arrays &arrays, const lone_frame &frame);

#endif
