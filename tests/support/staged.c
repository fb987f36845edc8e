#include "tests/support/staged.h"

/* `x` has zeros either side of the stretch, as far as the echoes reach. */
static void add_echoes(const probe *of, double complex *x, ptrdiff_t count, int64_t index) {
    double complex *y = calloc((size_t)count, sizeof *y);
    for (ptrdiff_t n = of->back; n < count - (ptrdiff_t)of->ahead; n++)
        y[n] = (x[n] + x[n - of->back] / 4 + x[n + of->ahead] / 8) *
               (1 + (double)((index + n) & 3) / 8);
    memcpy(x, y, (size_t)count * sizeof *y);
    free(y);
}

float complex *staged_samples(const scene *signal, const probe *probes, size_t count) {
    float complex *staged = calloc(signal->count * signal->channels + 1, sizeof *staged);
    size_t margin = 0;
    for (size_t i = 0; i < count; i++)
        margin += probes[i].back + probes[i].ahead;
    for (uint32_t part = 0; part < (signal->gap_count + 1) * signal->channels; part++) {
        const uint32_t gap = part / signal->channels, channel = part % signal->channels;
        const size_t begin = gap > 0 ? signal->gaps[gap - 1].place : 0;
        const size_t length =
            (gap < signal->gap_count ? signal->gaps[gap].place : signal->count) - begin;
        double complex *x = calloc(length + 2 * margin + 1, sizeof *x);
        for (size_t n = 0; n < length; n++)
            x[margin + n] = signal->samples[(begin + n) * signal->channels + channel];
        for (size_t i = 0; i < count; i++)
            add_echoes(&probes[i], x, (ptrdiff_t)(length + 2 * margin),
                       (int64_t)scene_index(signal, begin) - (int64_t)margin);
        for (size_t n = 0; n < length; n++)
            staged[(begin + n) * signal->channels + channel] = (float complex)x[margin + n];
        free(x);
    }
    return staged;
}

void staged_check(const trial *settings, scene *signal, const outcome *found, const probe *probes,
                  size_t count) {
    float complex *raw = signal->samples;
    signal->samples = staged_samples(signal, probes, count);
    definition_check(settings, signal, found);
    free(signal->samples);
    signal->samples = raw;
}
