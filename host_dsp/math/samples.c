#include "host_dsp/math/samples.h"

#include <float.h>
#include <string.h>

ALWAYS_INLINE float component(const void *raw, sample_format format, size_t i) {
    switch (format) {
    case FORMAT_CF32:
    case FORMAT_RF32: return ((const float *)raw)[i];
    case FORMAT_CI16:
    case FORMAT_RI16: return (float)((const int16_t *)raw)[i] / 32768;
    case FORMAT_CU8: return ((float)((const uint8_t *)raw)[i] - 127.5F) / 128;
    default: return (float)((const int8_t *)raw)[i] / 128;
    }
}

ALWAYS_INLINE void scale(const void *restrict raw, sample_format format, size_t stride,
                         size_t count, float *restrict out) {
    if (format_is_real(format)) {
        for (size_t i = 0; i < count; i++) {
            out[2 * i] = component(raw, format, i * stride);
            out[2 * i + 1] = 0;
        }
    } else if (stride == 1) {
        for (size_t i = 0; i < 2 * count; i++)
            out[i] = component(raw, format, i);
    } else {
        for (size_t i = 0; i < count; i++) {
            out[2 * i] = component(raw, format, 2 * i * stride);
            out[2 * i + 1] = component(raw, format, 2 * i * stride + 1);
        }
    }
}

VECTORISED static bool all_finite(const float *values, size_t count) {
    int bad = 0;
    for (size_t i = 0; i < count; i++)
        bad |= !(fabsf(values[i]) <= FLT_MAX);
    return !bad;
}

VECTORISED static bool copy_if_finite(const float *restrict values, size_t count,
                                      float *restrict out) {
    int bad = 0;
    for (size_t i = 0; i < count; i++) {
        out[i] = values[i];
        bad |= !(fabsf(values[i]) <= FLT_MAX);
    }
    return !bad;
}

/* Naming each format lets the compiler make a loop for it. */
VECTORISED void samples_scale(const void *raw, sample_format format, size_t stride, size_t count,
                              float *out) {
    switch (format) {
    case FORMAT_CF32: scale(raw, FORMAT_CF32, stride, count, out); break;
    case FORMAT_CI16: scale(raw, FORMAT_CI16, stride, count, out); break;
    case FORMAT_CI8: scale(raw, FORMAT_CI8, stride, count, out); break;
    case FORMAT_CU8: scale(raw, FORMAT_CU8, stride, count, out); break;
    case FORMAT_RF32: scale(raw, FORMAT_RF32, stride, count, out); break;
    case FORMAT_RI16: scale(raw, FORMAT_RI16, stride, count, out); break;
    case FORMAT_RI8: scale(raw, FORMAT_RI8, stride, count, out); break;
    }
}

size_t samples_convert(const void *raw, sample_format format, size_t stride, size_t count,
                       cf32 *out) {
    if (format == FORMAT_CF32 && stride == 1 && copy_if_finite(raw, 2 * count, (float *)out))
        return 0;
    samples_scale(raw, format, stride, count, (float *)out);
    if (!format_is_float(format) || all_finite((const float *)out, 2 * count))
        return 0;
    size_t bad = 0;
    for (size_t i = 0; i < count; i++) {
        if (!sample_is_finite(out[i])) {
            out[i] = 0;
            bad++;
        }
    }
    return bad;
}

VECTORISED static void swap_iq(cf32 *samples, size_t count) {
    for (size_t i = 0; i < count; i++)
        samples[i] = __builtin_complex(cimagf(samples[i]), crealf(samples[i]));
}

static const void *value_at(const sample_ring *ring, uint32_t channel, uint64_t position) {
    return ring_at(ring, position) + channel * format_bytes(ring->format);
}

size_t samples_read(const sample_ring *ring, uint32_t channel, uint64_t position, size_t count,
                    cf32 *out) {
    size_t bad = 0;
    for (size_t done = 0, part; done < count; done += part) {
        part = ring_straight(ring, position + done, count - done);
        bad += samples_convert(value_at(ring, channel, position + done), ring->format,
                               ring->channels, part, out + done);
    }
    swap_iq(out, ring->swapped ? count : 0);
    return bad;
}

const cf32 *samples_pointer(const sample_ring *ring, uint64_t position, size_t count) {
    const bool plain = ring->format == FORMAT_CF32 && ring->channels == 1 && !ring->swapped;
    return plain && ring_straight(ring, position, count) == count
               ? (const cf32 *)ring_at(ring, position)
               : NULL;
}

bool samples_are_finite(const cf32 *samples, size_t count) {
    return all_finite((const float *)samples, 2 * count);
}

/* Without their signs, floats rank as their bits do, with infinity and NaN at the top. */
VECTORISED float samples_largest_part(const cf32 *samples, size_t count) {
    const float *parts = (const float *)samples;
    int32_t most = 0;
    for (size_t n = 0; n < 2 * count; n++) {
        int32_t bits = 0;
        memcpy(&bits, parts + n, sizeof bits);
        most = (bits & INT32_MAX) > most ? bits & INT32_MAX : most;
    }
    float largest = 0;
    memcpy(&largest, &most, sizeof largest);
    return largest;
}

void samples_read_raw(const sample_ring *ring, uint32_t channel, uint64_t position, size_t count,
                      cf32 *out) {
    for (size_t done = 0, part; done < count; done += part) {
        part = ring_straight(ring, position + done, count - done);
        samples_scale(value_at(ring, channel, position + done), ring->format, ring->channels, part,
                      (float *)(out + done));
    }
    swap_iq(out, ring->swapped ? count : 0);
}

void samples_write(const sample_ring *ring, uint32_t channel, uint64_t position, size_t count,
                   const cf32 *samples) {
    for (size_t done = 0, part; done < count; done += part) {
        part = ring_straight(ring, position + done, count - done);
        cf32 *to = (cf32 *)ring_at(ring, position + done) + channel;
        if (ring->channels == 1)
            memcpy(to, samples + done, part * sizeof *to);
        for (size_t i = 0; ring->channels > 1 && i < part; i++)
            to[i * ring->channels] = samples[done + i];
    }
}

uint64_t samples_count_non_finite(const sample_ring *ring, uint64_t begin, uint64_t end) {
    if (!format_is_float(ring->format))
        return 0;
    const size_t width = format_bytes(ring->format) / sizeof(float);
    uint64_t bad = 0;
    for (uint64_t part; begin < end; begin += part) {
        part = ring_straight(ring, begin, end - begin);
        const float *values = (const float *)ring_at(ring, begin);
        const size_t count = part * ring->channels * width;
        if (all_finite(values, count))
            continue;
        for (size_t i = 0; i < count; i += width)
            bad += !all_finite(values + i, width);
    }
    return bad;
}
