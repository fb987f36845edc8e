/* A scene that gives the whitening filter and every step of the decision some work. */
#ifndef TESTS_SUPPORT_BUSY_SCENE_H
#define TESTS_SUPPORT_BUSY_SCENE_H

#include "tests/support/scene.h"

enum { BUSY_APART = 1100, BUSY_FIRST = 300 };

/* Packets beside a tone, at 4 samples a symbol. They start with either of two references of 256
 * samples, between samples and within 0.001 cycles a sample, and some have an echo. Halfway to the
 * next, each is followed by a reference's first half alone. */
scene busy_scene(uint64_t seed, size_t packets);

#endif
