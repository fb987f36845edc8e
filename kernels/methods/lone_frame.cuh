/* The kernels that answer one frame of one channel, from the host's ring to the host's flag. They
 * may be launched ahead of it, with a ticket. Running them twice does no harm. */
#ifndef KERNELS_METHODS_LONE_FRAME_CUH
#define KERNELS_METHODS_LONE_FRAME_CUH
#include "kernels/device/frame.cuh"
#include "kernels/input/history.cuh"

constexpr uint32_t FEW_ROW_FFTS = 4; /* rows times frequencies that one block does soonest */

/* Where the blocks of many lines meet. It is all 0 between frames, but for the first two. */
struct frame_meeting {
    uint32_t is_served; /* the ticket was not sent away */
    float weights[LARGEST_FRAME];
    uint32_t rows_done;
};

struct row_meeting {
    uint32_t keys[LARGEST_FRAME]; /* of |c|^2 */
    uint32_t blocks_done;
};

struct lone_frame {
    int64_t number;
    sample_ring host;
    position_range fresh; /* what the device has yet to read of it */
    ticket turn;
    frame_meeting *meeting; /* null with few lines */
    row_meeting *rows;
};

void load_lone_frame(const gpu &device);
void launch_lone_frame(const gpu &device, cudaStream_t stream, const job_view &view,
                       const frame_arrays &arrays, const lone_frame &frame);

#endif
