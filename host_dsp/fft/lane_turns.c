#include "host_dsp/fft/lane_turns.h"

#include <math.h>

static cf32 turned_back(double cycles) {
    return (cf32)cexp(-2 * M_PI * I * cycles);
}

/* That of a block's twiddle. */
static double cycles_of(size_t block) {
    double cycles = 0, bit = 0.25;
    for (; block > 0; block /= 2, bit /= 2)
        cycles += (double)(block % 2) * bit;
    return cycles;
}

/* One lane of the parts / 2 rows with which so many rows are transformed, for a z of `cycles`. */
static void put_turns(float *lane, size_t lanes, size_t parts, double cycles) {
    for (size_t blocks = 1; blocks < parts; blocks *= 2) {
        for (size_t block = 0; block < blocks; block += 2, lane += 2 * lanes) {
            const cf32 turn =
                turned_back(cycles * (double)parts / (double)(2 * blocks) + cycles_of(block));
            lane[0] = crealf(turn);
            lane[lanes] = cimagf(turn);
        }
    }
}

lane_tables lane_tables_make(size_t rows, size_t lanes, bool by_place) {
    float *turns = vector_allocate(rows, (lanes + 1) * sizeof(float) + sizeof(uint32_t));
    if (!turns)
        return (lane_tables){0};
    cf32 *twiddles = (cf32 *)(turns + rows * lanes);
    uint32_t *places = (uint32_t *)(twiddles + rows / 2);
    for (size_t block = 0; block < rows / 2; block++)
        twiddles[block] = turned_back(cycles_of(block));
    for (size_t k = 0; k < rows; k++) {
        places[k] = k == 0 ? 0 : places[k / 2] / 2 + (uint32_t)(k % 2 * (rows / 2));
        put_turns(turns + k / lanes * lanes * lanes + k % lanes, lanes, lanes,
                  (double)(by_place ? places[k] : k) / (double)(rows * lanes));
    }
    return (lane_tables){(uint32_t)rows, turns, twiddles, places};
}

float *lane_joins_make(size_t rows, size_t lanes) {
    float *joins = vector_allocate(rows * lanes, sizeof(cf32));
    for (size_t length = rows, parts = 4; joins && length >= lanes;) {
        for (size_t n = 0; n < length / parts * lanes; n++)
            put_turns(joins + (length + n / lanes * parts) * lanes + n % lanes, lanes, parts,
                      (double)n / (double)(length * lanes));
        length /= parts;
        parts = length > lanes ? first_parts(length / lanes) : lanes;
    }
    return joins;
}
