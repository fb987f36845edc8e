#include "tests/support/busy_scene.h"

#include <math.h>

enum { SYMBOLS = 64, EACH = 4 };

scene busy_scene(uint64_t seed, size_t packets) {
    scene signal = scene_create(seed, BUSY_FIRST + packets * BUSY_APART, 1, 0.01);
    scene_add_shaped(&signal, SYMBOLS, EACH);
    scene_add_shaped(&signal, SYMBOLS, EACH);
    for (size_t n = 0; n < signal.count; n++)
        signal.samples[n] += (float complex)(0.1 * cexp(0.4 * I * (double)n));
    for (size_t i = 0; i < packets; i++) {
        const double time =
            (double)(BUSY_FIRST + i * BUSY_APART) + 0.6 * scene_uniform(&signal) - 0.3;
        const double frequency = 0.002 * scene_uniform(&signal) - 0.001;
        const double complex gain = 0.03 * pow(5, scene_uniform(&signal)) * cexp(I * (double)i);
        scene_send(&signal, i % 2, SYMBOLS + 20, EACH, time, gain, frequency);
        if (i % 3 == 0)
            scene_send(&signal, i % 2, SYMBOLS + 20, EACH, time + 19, gain / 2, frequency);
        scene_send(&signal, i % 2, SYMBOLS / 2, EACH, time + BUSY_APART / 2.0, 0.15, frequency);
    }
    return signal;
}
