/* The running energy of samples, in doubles. It is compiled for each vector width with the FFT. */
#ifndef HOST_DSP_FFT_LANE_ENERGY_H
#define HOST_DSP_FFT_LANE_ENERGY_H

#include "host_dsp/fft/lane_rows.h"

typedef double doubles __attribute__((vector_size(sizeof(lanes))));

/* A double takes two lanes. */
#define MOVED_UP(l, by) ((l) < 2 * (by) ? LANES : (l) - 2 * (by))
#define LAST_SUM(l, unused) (LANES - 2 + (l) % 2)
#define PICK_SUMS(own, place, n) ((doubles)PICK((lanes)(own), (lanes){0}, place, n))

INLINED doubles widened(lanes values, const size_t first) {
    doubles wide = {0};
    UNROLLED
    for (size_t i = 0; i < LANES / 2; i++)
        wide[i] = values[first + i];
    return wide;
}

/* A prefix sum, in which only one addition per vector depends on the previous vector. */
INLINED void add_row(const cf32 *samples, doubles *carry, double *energies) {
    const lanes powers = row_powers(row_read(samples));
    UNROLLED
    for (size_t first = 0; first < LANES; first += LANES / 2) {
        doubles own = widened(powers, first);
        own += PICK_SUMS(own, MOVED_UP, 1);
        if (LANES >= 8)
            own += PICK_SUMS(own, MOVED_UP, 2);
        if (LANES >= 16)
            own += PICK_SUMS(own, MOVED_UP, 4);
        const doubles running = own + *carry;
        *carry += PICK_SUMS(own, LAST_SUM, 0);
        memcpy(energies + first, &running, sizeof running);
    }
}

FOR_LANES static void running_energy(const cf32 *samples, size_t count, double *energies) {
    doubles carry = {0};
    size_t done = 0;
    for (; done + LANES <= count; done += LANES)
        add_row(samples + done, &carry, energies + done);
    for (double sum = carry[0]; done < count; done++)
        energies[done] = sum += power_of(samples[done]);
}

#endif
