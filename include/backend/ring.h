/* The ring of raw samples that the core fills and the back ends read.
 *
 * A sample's position counts the samples stored before it. Unlike its index it never skips or
 * starts again, and position modulo capacity is its place in the ring. */
#ifndef BACKEND_RING_H
#define BACKEND_RING_H

#include "backend/integers.h"

typedef enum {
    FORMAT_CF32,
    FORMAT_CI16,
    FORMAT_CI8,
    FORMAT_CU8,
    FORMAT_RF32,
    FORMAT_RI16,
    FORMAT_RI8
} sample_format;

typedef struct {
    unsigned char *bytes; /* page-aligned, channels interleaved */
    uint64_t capacity;    /* in samples; a power of two */
    uint32_t channels;
    sample_format format;
    bool swapped; /* I and Q change places as they are read */
} sample_ring;

/* With remove_dc, finite sample number n of a stretch, from 1, gives mean += (x - mean) / min(n,
 * dc_samples), and x - mean is searched. The back end records the mean at checkpoints, from which
 * any reader can carry the recursion on. */
enum { DC_BLOCK = 1024 }; /* positions from one checkpoint to the next */

/* On the host. They are the same ring unless there are stages on samples, which read `input`. */
typedef struct {
    sample_ring input, searched;
    sample_ring means;   /* the mean before position p is sample p / DC_BLOCK of this */
    uint64_t dc_samples; /* the mean's time constant; or 0, if it is not removed */
} ring_pair;

/* The last checkpoint at or before `position`, in the stretch that began at `began`. */
HOST_DEVICE uint64_t dc_checkpoint(uint64_t began, uint64_t position) {
    return max_u64(began, position / DC_BLOCK * DC_BLOCK);
}

HOST_DEVICE bool rings_have_stages(const ring_pair *rings) {
    return rings->input.bytes != rings->searched.bytes;
}

HOST_DEVICE size_t format_bytes(sample_format format) {
    switch (format) {
    case FORMAT_CF32: return 8;
    case FORMAT_CI16:
    case FORMAT_RF32: return 4;
    case FORMAT_RI8: return 1;
    default: return 2;
    }
}

HOST_DEVICE bool format_is_float(sample_format format) {
    return format == FORMAT_CF32 || format == FORMAT_RF32;
}

HOST_DEVICE bool format_is_real(sample_format format) {
    return format >= FORMAT_RF32;
}

HOST_DEVICE size_t ring_sample_bytes(const sample_ring *ring) {
    return format_bytes(ring->format) * ring->channels;
}

HOST_DEVICE size_t ring_bytes(const sample_ring *ring) {
    return ring->capacity * ring_sample_bytes(ring);
}

HOST_DEVICE unsigned char *ring_at(const sample_ring *ring, uint64_t position) {
    return ring->bytes + (position & (ring->capacity - 1)) * ring_sample_bytes(ring);
}

/* How many of `count` samples from `position` lie before the ring wraps. */
HOST_DEVICE uint64_t ring_straight(const sample_ring *ring, uint64_t position, uint64_t count) {
    return min_u64(count, ring->capacity - (position & (ring->capacity - 1)));
}

#endif
