/* An open peaktag_recording, and the calls between the files of this folder. */
#ifndef PLUGIN_RECORDING_STATE_H
#define PLUGIN_RECORDING_STATE_H

#include "peaktag/recording.h"
#include "plugin/limits.h"
#include "plugin/settings/settings.h"
#include "readers/containers.h"

#define refuse(...) fail(PEAKTAG_ERROR_SETTINGS, __VA_ARGS__)
#define fail_argument() fail(PEAKTAG_ERROR_USAGE, "%s() was given a NULL pointer", __func__)

/* Strings one after another, as argz.h keeps them. */
typedef struct {
    char *texts;
    size_t bytes;
} text_list;

/* What the settings say of the samples. Each is "" or 0 if they leave it out. */
typedef struct {
    const char *format;
    double sample_rate;
    uint32_t channels;
    bool rate_is_override; /* the rate is not from the settings file */
} given_format;

struct peaktag_recording {
    peaktag_recording_info info;
    text_list names, paths, settings, warnings;
    size_t warnings_given; /* in bytes */
    char datatype[16];
    recording files[MAX_CHANNELS]; /* the first sets the indices and the clock */
    size_t file_count;
    uint32_t frame;

    uint64_t end;           /* the position at which reading stops */
    size_t marked_segments; /* that the instance has been told of */
    bool is_drained;

    float complex *block; /* of several files: their aligned samples from block_position on */
    uint64_t block_position;

    unsigned char head[SIGNATURE_BYTES];   /* of a pipe: a copy of its first bytes */
    unsigned char spare[MAX_CHANNELS * 8]; /* the part of a sample that has come so far */
    size_t head_length, spare_length;
    unsigned char last_byte, last_values; /* of packed samples, and how many it has yet to give */
    bool pipe_ended;
};

__attribute__((format(printf, 2, 3))) void add_warning(peaktag_recording *self, const char *format,
                                                       ...);

/* Gives the file the format, channels and rate that only the settings say, or refuses a conflict.
 */
int reconcile(peaktag_recording *self, recording *file, given_format given);

/* Reconciles several files, and aligns them in time. */
int align_open(peaktag_recording *self, given_format given);
/* Reads within one segment of the first file, as cf32 or, if all the files are real, as rf32. */
int align_read(peaktag_recording *self, uint64_t position, size_t count, void *samples);

/* Reads the pipe once, for up to *count samples, and sets how many came. */
int pipe_read(peaktag_recording *self, void *samples, size_t *count);

/* Gives the segments indices that an instance can count, and a gap wherever their time jumps. */
void index_map_make(recording *file, const settings *wanted);
/* Gives an instance's event the file's own indices and time. */
void index_map_restate(const recording *file, uint32_t frame, peaktag_event *event);

#endif
