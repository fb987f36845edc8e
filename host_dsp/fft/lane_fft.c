#include "host_dsp/fft/lane_fft.h"

#include <pthread.h>

#include "backend/ring.h"
#include "host_dsp/fft/lane_turns.h"

static pthread_mutex_t sharing = PTHREAD_MUTEX_INITIALIZER;
static lane_fft shared[32][5]; /* by the logarithms of the size and the lanes */

const lane_passes *lane_fft_passes(uint32_t most_lanes) {
#ifdef __x86_64__
    if (most_lanes >= 16 && __builtin_cpu_supports("avx512f"))
        return &passes_of_16;
    if (most_lanes >= 8 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return &passes_of_8;
#endif
    (void)most_lanes;
    return &passes_of_4;
}

const lane_fft *lane_fft_take(uint32_t size, const lane_passes *passes) {
    lane_fft *self = &shared[log2_of(size)][log2_of(passes->lanes)];
    pthread_mutex_lock(&sharing);
    if (self->users == 0)
        *self = (lane_fft){passes, lane_tables_make(size / passes->lanes, passes->lanes, false)};
    const bool made = self->tables.turns != NULL;
    self->users += made;
    pthread_mutex_unlock(&sharing);
    return made ? self : NULL;
}

void lane_fft_give_back(const lane_fft *self) {
    pthread_mutex_lock(&sharing);
    if (--((lane_fft *)self)->users == 0)
        free((void *)self->tables.turns);
    pthread_mutex_unlock(&sharing);
}
