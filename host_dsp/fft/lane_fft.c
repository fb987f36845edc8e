#include "host_dsp/fft/lane_fft.h"

#include <math.h>
#include <pthread.h>

#include "seam/ring.h"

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

static cf32 turned_back(uint64_t part, uint64_t whole) {
    return (cf32)cexp(-2 * M_PI * I * (double)part / (double)whole);
}

/* They lie in one block of memory, which starts with the turns. */
static lane_tables make_tables(size_t rows, size_t lanes) {
    float *turns = vector_allocate(rows, (lanes + 1) * sizeof(cf32) + sizeof(uint32_t));
    if (!turns)
        return (lane_tables){0};
    cf32 *twiddles = (cf32 *)turns + rows * lanes, *twiddle = twiddles;
    uint32_t *places = (uint32_t *)(twiddles + rows);
    for (size_t length = rows; length > 8; length /= 4)
        for (size_t j = 0; j < length / 4; j++)
            for (size_t power = 1; power <= 3; power++)
                *twiddle++ = turned_back(power * j, length);
    for (size_t k = 0; k < rows; k++) {
        places[k] = k == 0 ? 0 : places[k / 2] / 2 + (uint32_t)(k % 2 * (rows / 2));
        for (size_t lane = 0; lane < lanes; lane++) {
            const cf32 turn = turned_back(k * lane, lanes * rows);
            turns[2 * k * lanes + lane] = crealf(turn);
            turns[(2 * k + 1) * lanes + lane] = cimagf(turn);
        }
    }
    return (lane_tables){(uint32_t)rows, turns, twiddles, places};
}

const lane_fft *lane_fft_take(uint32_t size, const lane_passes *passes) {
    lane_fft *self = &shared[log2_of(size)][log2_of(passes->lanes)];
    pthread_mutex_lock(&sharing);
    if (self->users == 0)
        *self = (lane_fft){passes, make_tables(size / passes->lanes, passes->lanes)};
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
