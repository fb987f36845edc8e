#include "kernels/confirm/kernel.cuh"

// NOLINTBEGIN(bugprone-suspicious-include): this is where they are compiled for the device
#include "peaks/decide/background.c"
#include "peaks/decide/channel.c"
#include "peaks/decide/confirm.c"
#include "peaks/decide/decide.c"
#include "peaks/decide/doppler_cut.c"
#include "peaks/decide/dwell_spread.c"
#include "peaks/decide/envelope.c"
#include "peaks/decide/fading.c"
#include "peaks/decide/gamma_tail.c"
#include "peaks/decide/modulation.c"
#include "peaks/decide/peak.c"
#include "peaks/fit/coarse.c"
#include "peaks/fit/drift_fit.c"
#include "peaks/fit/fit.c"
#include "peaks/fit/image.c"
#include "peaks/fit/model.c"
#include "peaks/fit/pieces.c"
#include "peaks/fit/residual.c"
#include "peaks/fit/ridge.c"
// NOLINTEND(bugprone-suspicious-include)

/* Tasks differ tenfold in their work, so a block takes the next when it has finished one. What all
 * of its threads only read is kept once, in shared memory. */
__global__ void __launch_bounds__(MOST_CONFIRM_THREADS) confirm_peaks(confirm_launch all) {
    __shared__ uint32_t number;
    __shared__ peak_task task;
    __shared__ transform fft;
    __shared__ ring_pair rings;
    cf32 *scratch = all.scratch + blockIdx.x * all.scratch_each;
    for (;;) {
        ONCE number = atomicAdd(all.taken, 1);
        if (number >= all.count)
            return;
        ONCE {
            task = all.tasks[number];
            fft = {task.window.size, all.room.of_block(blockIdx.x)};
            rings = all.rings;
            task.window.fft = &fft;
            task.window.rings = &rings;
        }
        signal_model model = model_in(&task.window, scratch + size_t{WINDOW_TRANSFORMS} * fft.size);
        peak_result result = {};
        result.model = task.wants_model ? &model : nullptr;
        confirm_task(&task, scratch, &result);

        result.model = task.wants_model && result.is_signal ? all.models[number] : nullptr;
        if (result.model) {
            signal_model copy = model_in(&task.window, reinterpret_cast<cf32 *>(result.model + 1));
            model_copy(&copy, &model);
            ONCE *result.model = copy;
        }
        ONCE all.results[number] = result;
    }
}
