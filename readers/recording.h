/* A file of samples, in any of the forms that docs/recordings.md lists. */
#ifndef READERS_RECORDING_H
#define READERS_RECORDING_H

#include <stdio.h>

#include "formats/sample_type.h"

/* Samples that lie together in the file. A sample's *place* counts the file's samples before it. */
typedef struct {
    uint64_t place, count;
    uint64_t byte;  /* where they start */
    uint64_t index; /* of the first, in the stream that was recorded */
    uint64_t ahead; /* of the file's own index, which may step back where `index` cannot */
    bool after_gap, has_time;
    int64_t time_ns;
    double frequency; /* that the radio was tuned to; 0 if not known */
} recording_piece;

typedef enum {
    CONTAINER_RAW,
    CONTAINER_WAV,
    CONTAINER_NPY,
    CONTAINER_SDRIQ,
    CONTAINER_WV,
    CONTAINER_SIGMF,
    CONTAINER_ARCHIVE
} container;

typedef struct {
    const char *name; /* as it was given to recording_open(), which keeps no copy */
    container container;
    int descriptor;
    uint64_t file_bytes;
    sample_type type;
    uint32_t channels; /* 0 if the file does not say, as for the next */
    double sample_rate;
    double stamp_rate;    /* samples a second by the pieces' times, if not sample_rate; or 0 */
    bool rate_is_rounded; /* to a whole number, so the settings may have it more exactly */
    bool type_is_hint, rate_is_hint; /* they come from a name that may mean something else */
    bool as_floats;                  /* it is to be read so, even if the library has its format */
    bool may_be_real;                /* what is taken for I and Q may be real channels */
    uint32_t planes;  /* if not 0, each of a sample's this many parts has its own run of the file */
    double frequency; /* for a file of one piece */
    uint64_t first_number;           /* what SigMF's annotations call place 0 */
    char *data_path, *metadata_path; /* of a SigMF pair */

    recording_piece *pieces;
    size_t piece_count;
    uint64_t count;
    uint64_t spare_bytes; /* of a last sample that is not whole */
    bool cut_short;       /* the file ends before its header says */
    const char *doubt;    /* a warning and its cure, or NULL */
    char fault[400];      /* what is wrong with it, and the cure */
} recording;

/* These return false once there is a fault. The first says what the file has left unsaid, before
 * it is read. A format other than recording_format_name() replaces the file's own. */
bool recording_settle(recording *self, const char *format, uint32_t channels);
/* Reads samples as recording_format() has them. */
bool recording_read(recording *self, uint64_t place, size_t count, void *samples);
void recording_close(recording *self);

/* The file's own format if the library has it, and otherwise a float one. */
sample_format recording_format(const recording *self);
/* What the settings call the file's format: that, or a packed one. */
const char *recording_format_name(const recording *self);

/* The piece that holds a place, or an index. There is at least one piece. */
const recording_piece *recording_piece_at(const recording *self, uint64_t place);
uint64_t recording_place_of(const recording *self, uint64_t index);

/* Gives `count` values from number `first` on, as odd numbers: 2 × the two's complement + 1. */
void unpack_bits(const unsigned char *bytes, uint32_t bits, size_t first, size_t count,
                 int8_t *out);

/* For the readers of each container. */
#define recording_refuse(self, ...)                                                                \
    ((void)snprintf((self)->fault, sizeof(self)->fault, __VA_ARGS__), false)
bool recording_open_data(recording *self, const char *path);
/* Returns how many of the bytes the file has. */
size_t recording_peek(const recording *self, uint64_t from, void *bytes, size_t count);
/* Adds a piece of that many bytes. Its `index` counts on from the last, except after a gap. */
bool recording_add(recording *self, recording_piece piece, uint64_t bytes);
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
