#include "tests/support/word_scene.h"

#include <math.h>
#include <string.h>

#include "tests/support/trial.h"

enum { PREAMBLE = 16, WORD = 32, PAYLOAD = 48 };

scene word_scene(uint64_t seed, size_t packets, uint32_t channels, double noise) {
    scene signal = scene_create(seed, word_place(packets), channels, noise);
    scene_add_reference(&signal, 8);
    strcpy(signal.references->name, "r0");
    signal.references->added_at = 2 * signal.count; /* never */
    for (size_t packet = 0; packet < packets; packet++) {
        const uint64_t head = (0x5555ULL << WORD | 0x1acffc1d) ^ (packet % 2) << 9;
        const double deviation = 4e4 * (1 + 0.3 * ((double)((packet + 1) % 3) - 1));
        size_t place = word_place(packet) - (size_t)PREAMBLE * WORD_SYMBOL;
        double turns = 0;
        for (int bit = PREAMBLE + WORD - 1; bit >= -PAYLOAD; bit--) {
            const bool is_one = bit >= 0 ? head >> bit & 1 : scene_uniform(&signal) < 0.5;
            for (int k = 0; k < WORD_SYMBOL; k++, place++) {
                signal.samples[place * channels + packet % channels] +=
                    (float complex)cexp(2 * M_PI * I * turns);
                turns += (word_carrier(packet) + (is_one ? deviation : -deviation)) / RATE;
            }
        }
    }
    return signal;
}
