/* Finds the narrow spectral lines in a live reference's samples: DC, spurs and hum.
 *
 * The samples are cut into frames that overlap by half, under a Hann window. A bin's level is the
 * mean over the frames of the logarithm of its power, which a burst in a few frames barely changes.
 * A line is a peak that is narrow, or that is as high in every frame, which noise never is. If
 * there are lines, their bins are zeroed in every frame, and the frames are added up again:
 *
 *     sample = sum of (window * notched frame) / sum of window^2
 *
 * Where there is no line, the samples stay exactly as they are. */
#ifndef RULES_LINES_H
#define RULES_LINES_H

#include <math.h>
#include <string.h>

#include "backend/integers.h"
#include "rules/constants.h"

enum {
    LINE_FRAMES = 15,  /* that are measured, at the most: those of a block that is 8 frames long */
    LINE_LEVELS = 257, /* octaves that a float has, and one for infinity */
    LINE_REACH = 3     /* bins from a line's highest, at which the window has fallen by 30 dB */
};

/* The frames of `count` samples, which are at least `size`. The last frame ends with them. */
typedef struct {
    uint32_t size, count;
} line_frames;

/* Each is [bin], in octaves of power. */
typedef struct {
    uint32_t size;
    float *mean, *lowest, *highest; /* over the frames */
} line_levels;

/* An eighth of the block, in a power of two. */
HOST_DEVICE uint32_t line_frame_size(uint32_t length) {
    return (uint32_t)min_u64(max_u64(power_of_two_from(length / 16 + 1), 16), 16384);
}

HOST_DEVICE uint32_t line_frame_count(line_frames all) {
    return (uint32_t)divide_up(all.count - all.size, all.size / 2) + 1;
}

HOST_DEVICE uint32_t line_frame_start(line_frames all, uint32_t frame) {
    return (uint32_t)min_u64((uint64_t)frame * (all.size / 2), all.count - all.size);
}

/* Only this frame and the two before it can hold a sample. */
HOST_DEVICE uint32_t line_last_frame(line_frames all, uint32_t sample) {
    return (uint32_t)min_u64(sample / (all.size / 2) + 1, line_frame_count(all) - 1);
}

/* The frame that is measured in turn number 0 ... LINE_FRAMES - 1. */
HOST_DEVICE uint32_t line_measured_frame(line_frames all, uint32_t turn) {
    return (2 * turn + 1) * line_frame_count(all) / (2 * LINE_FRAMES);
}

HOST_DEVICE float line_window(uint32_t size, uint32_t k) {
    const float sine = sinf((float)M_PI * ((float)k + 0.5F) / (float)size);
    return sine * sine;
}

/* Takes in one frame's power. A float's bits are its logarithm, to within 0.09 of an octave. */
HOST_DEVICE void line_measure(line_levels of, size_t bin, uint32_t turn, float power) {
    uint32_t bits = 0;
    memcpy(&bits, &power, sizeof bits);
    const float level = (float)(int32_t)(bits & INT32_MAX) * 0x1p-23F;
    of.mean[bin] = (turn > 0 ? of.mean[bin] : 0) + level * (1.0F / LINE_FRAMES);
    of.lowest[bin] = turn > 0 && of.lowest[bin] < level ? of.lowest[bin] : level;
    of.highest[bin] = turn > 0 && of.highest[bin] > level ? of.highest[bin] : level;
}

/* 1 over the sum of window^2. Near the two ends only one window's tail is left, and dividing by it
 * would magnify the notches' ringing. So the samples fade there, over a ninth of a frame. */
HOST_DEVICE float line_gain(float squares) {
    return 1 / (squares > 1.0F / 64 ? squares : 1.0F / 64);
}

/* The lowest level within reach of a bin, on the side that `step` = +-1 gives. */
HOST_DEVICE float line_valley(line_levels of, uint32_t bin, int step) {
    float lowest = INFINITY;
    for (int i = 1; i <= LINE_REACH; i++) {
        const float level = of.mean[(bin + (uint32_t)(i * step)) & (of.size - 1)];
        lowest = level < lowest ? level : lowest;
    }
    return lowest;
}

/* Harmonics that lie too close to be narrow are still steady. Noise stays within one octave in all
 * 15 frames once in 50 million bins. */
HOST_DEVICE bool line_is_at(line_levels of, uint32_t bin) {
    const float level = of.mean[bin];
    const bool is_narrow = level > line_valley(of, bin, -1) + LINE_OCTAVES &&
                           level > line_valley(of, bin, 1) + LINE_OCTAVES;
    return (is_narrow || of.highest[bin] < of.lowest[bin] + 1) &&
           level > of.mean[(bin - 1) & (of.size - 1)] &&
           level >= of.mean[(bin + 1) & (of.size - 1)];
}

/* Many lines of about one height are a periodic signal, and stay. From the count of lines in each
 * octave, this gives the least level of those that are notched. */
HOST_DEVICE float line_least_notched(const uint32_t *counts) {
    uint32_t above = 0;
    for (int octave = LINE_LEVELS - 1; octave >= 0; octave--) {
        above += counts[octave];
        if (above >= MOST_LINES)
            return (float)(octave + LINE_OCTAVES);
    }
    return 0;
}

/* If a bin has a line of that level or more, zeroes its gain and those of its skirts, as far down
 * as they fall. Returns whether it has. */
HOST_DEVICE bool line_notch(line_levels of, uint32_t bin, float least, float *gains) {
    if (of.mean[bin] < least || !line_is_at(of, bin))
        return false;
    const float rounding = 0.01F; /* real samples give two bins of exactly one level */
    for (int step = -1; step <= 1; step += 2) {
        uint32_t at = bin;
        for (gains[at] = 0; of.mean[at] > line_valley(of, at, step) + rounding; gains[at] = 0)
            at = (at + (uint32_t)step) & (of.size - 1);
    }
    return true;
}

#endif
