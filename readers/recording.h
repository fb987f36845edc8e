/* A file of samples, in any of the forms that docs/recordings.md lists. */
#ifndef READERS_RECORDING_H
#define READERS_RECORDING_H

#include <stdio.h>

#include "formats/sample_type.h"
#include "readers/resample.h"

/* Contiguous samples. Position and index are as in peaktag/recording.h. */
typedef struct {
    uint64_t position, count;
    uint64_t byte;  /* where they start in the file */
    uint64_t index; /* of the first, made to rise only */
    uint64_t ahead; /* index - the file's own index, modulo 2^64 */
    bool after_gap, has_time;
    int64_t time_ns;
    double frequency;   /* that the radio was tuned to; 0 if not known */
    double start, rate; /* among several files: seconds since the first began, and the true rate */
} file_segment;

typedef struct {
    const char *name; /* as it was given to recording_open(), which keeps no copy */
    bool is_archive, is_numpy;
    int descriptor;
    uint64_t file_bytes;
    sample_type type;
    uint32_t channels;    /* 0 if the file does not say */
    double sample_rate;   /* 0 if the file does not say */
    double stamp_rate;    /* samples a second by the segments' times, if not sample_rate; or 0 */
    bool rate_is_rounded; /* to a whole number, so the settings may have it more exactly */
    bool type_is_hint, rate_is_hint; /* they come from a name that may mean something else */
    bool may_be_real;                /* what is taken for I and Q may be real channels */
    uint32_t planes;       /* if not 0, each of a sample's this many parts is stored apart */
    double frequency;      /* for a file of one segment */
    uint64_t first_number; /* what SigMF's annotations call position 0 */
    char *data_path, *metadata_path; /* of a SigMF pair */

    file_segment *segments;
    size_t segment_count;
    uint64_t count;
    uint64_t spare_bytes; /* of a last sample that is not whole */
    bool cut_short;       /* the file ends before its header says */
    const char *warning;  /* in the same form as `fault`, or NULL */
    resampler filter;     /* for recording_resample(); the caller makes it */
    char fault[400];      /* what is wrong and how to mend it, to follow the file's name */
} recording;

/* These return false with `fault` set. The first supplies what the file leaves out, and must come
 * before any reading. A format other than recording_format_name() replaces the file's own. */
bool recording_settle(recording *self, const char *format, uint32_t channels);
/* Reads samples in format_of(self->type). */
bool recording_read(recording *self, uint64_t position, size_t count, void *samples);
/* out[i * stride + channel] is the signal at position + i * step, with 0 outside `within`. */
bool recording_resample(recording *self, number_range within, double position, double step,
                        size_t count, float complex *out, size_t stride);
#define WHOLE_FILE ((number_range){0, INT64_MAX})
void recording_close(recording *self);

/* What the settings call the file's format: the one that it is read in, or a packed one. */
const char *recording_format_name(const recording *self);

/* The segment that holds a position, or an index. There is at least one segment. */
const file_segment *recording_segment_at(const recording *self, uint64_t position);
uint64_t recording_position_of(const recording *self, uint64_t index);

/* Gives `count` values from number `first` on, as odd numbers: 2 × the two's complement + 1. */
void unpack_bits(const unsigned char *bytes, uint32_t bits, size_t first, size_t count,
                 int8_t *out);

/* For the readers of each container. */
#define recording_refuse(self, ...)                                                                \
    ((void)snprintf((self)->fault, sizeof(self)->fault, __VA_ARGS__), false)
bool recording_open_data(recording *self, const char *path);
/* Returns how many of the bytes the file has. */
size_t recording_peek(const recording *self, uint64_t from, void *bytes, size_t count);
/* Adds a segment of that many bytes. Its `index` counts on from the last, except after a gap. */
bool recording_add(recording *self, file_segment run, uint64_t bytes);
size_t recording_sample_bytes(const recording *self);

/* Whole numbers as files hold them, whatever this machine's byte order is. */
static inline uint64_t number_in_order(const unsigned char *bytes, size_t count, bool big_endian) {
    uint64_t value = 0;
    for (size_t i = 0; i < count; i++)
        value = value << 8 | bytes[big_endian ? i : count - 1 - i];
    return value;
}

static inline uint64_t number_at(const unsigned char *bytes, size_t count) {
    return number_in_order(bytes, count, false);
}

#endif
