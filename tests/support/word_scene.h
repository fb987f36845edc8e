/* Packets with a sync word, from senders that keep to its symbols and to little else. */
#ifndef TESTS_SUPPORT_WORD_SCENE_H
#define TESTS_SUPPORT_WORD_SCENE_H

#include "tests/support/scene.h"

enum { WORD_SYMBOL = 16, WORD_APART = 128 * WORD_SYMBOL + 7 }; /* in samples */

/* The data sheet's entry, with more keys. */
#define WORD_ENTRY(keys)                                                                           \
    "frequency.min=-3e4 frequency.max=3e4 references=({name=\"r0\";waveform=\"sync-word\";"        \
    "hex=\"1acffc1d\";modulation=\"fsk\";symbol_rate=62500;deviation=4e4;" keys "})"

static inline size_t word_place(size_t packet) {
    return 500 + packet * WORD_APART;
}

static inline double word_carrier(size_t packet) {
    return 9e3 * ((double)(packet % 7) - 3);
}

/* Every third packet has the data sheet's deviation, and the others 0.7 and 1.3 of it. Odd ones
 * have one bit wrong. Each is on the channel of its number. The scene's one reference only gives
 * events their name. */
scene word_scene(uint64_t seed, size_t packets, uint32_t channels, double noise);

#endif
