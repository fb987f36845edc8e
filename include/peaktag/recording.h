/* Recordings: files and pipes of samples, in any form that docs/recordings.md lists.
 *
 *   position   how many of the recording's samples lie before a sample
 *   index      a sample's place in the stream that was recorded, in which lost samples count too
 *
 * A whole search, with `setup` and `out` as in peaktag.h, and error handling left out:
 *
 *     peaktag_recording *file;
 *     peaktag_recording_open(&path, 1, &setup, &file);
 *     peaktag_recording_info info = {.size = sizeof info};
 *     peaktag_recording_get_info(file, &info);
 *     setup.settings = info.settings, setup.setting_count = info.setting_count;
 *     peaktag_open(&setup, &pt);
 *     do {
 *         peaktag_recording_feed(file, pt, SIZE_MAX, &timeout_us);
 *         status = peaktag_pull(pt, &out, timeout_us);
 *         peaktag_recording_restate(file, events, out.event_count);
 *         use(events, out.event_count);
 *     } while (status == PEAKTAG_OK);
 *     peaktag_close(pt);
 *     peaktag_recording_close(file);
 *
 * [one] calls on a recording come from one thread at a time. Recordings are independent.
 * Codes, messages and structs follow peaktag.h. */
#ifndef PEAKTAG_RECORDING_H
#define PEAKTAG_RECORDING_H

#include "peaktag.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct peaktag_recording peaktag_recording;

/* Reading failed part of the way through. A file that is refused is PEAKTAG_ERROR_SETTINGS. */
enum { PEAKTAG_ERROR_READ = -5 };

/* [any] Opens a file, a FIFO, "-" for stdin, or several files as channels. `setup` may be NULL; its
 * settings give any format, rate and channels that the file leaves out. Blocks to read headers, to
 * unpack an archive, or for a FIFO's writer. On success the caller owns *opened; else it is NULL.
 */
PEAKTAG_API int peaktag_recording_open(const char *const *paths, size_t count,
                                       const peaktag_setup *setup, peaktag_recording **opened);

/* [one] Frees the recording, which may be NULL. */
PEAKTAG_API void peaktag_recording_close(peaktag_recording *file);

/* Strings are valid until peaktag_recording_close(). */
typedef struct {
    size_t size;
    const char *format;  /* of the samples as they are read: "cf32", "ci16", ... */
    double sample_rate;  /* 0 if neither the file nor the settings give it */
    size_t sample_bytes; /* of one sample of all channels */
    uint32_t channels;
    uint32_t recordings; /* that give those channels; 0 for a pipe */
    uint64_t samples;    /* 0 for a pipe */
    uint64_t position;   /* of the next sample to be read */

    /* The setup's; then the format, channels, rate and tuning, and any shorter dwell that a
     * protocol needs to fit. */
    const char *const *settings;
    size_t setting_count;
    const char *files; /* every path that it reads, each with a NUL, and then an empty one */

    /* How the first recording is stored, for a program that writes SigMF metadata. */
    const char *data_path;     /* NULL for a pipe or an archive */
    const char *metadata_path; /* NULL unless it is a SigMF pair */
    const char *datatype;      /* NULL unless one SigMF datatype and capture describe it */
    uint64_t header_bytes, trailing_bytes;
} peaktag_recording_info;

/* [one] Describes the recording. Does not block. */
PEAKTAG_API int peaktag_recording_get_info(peaktag_recording *file, peaktag_recording_info *info);

/* [one] Gives each warning once, and then NULL. They arise on opening and at the end of reading.
 * The text is valid until the next call on the recording. Does not block. */
PEAKTAG_API const char *peaktag_recording_warning(peaktag_recording *file);

/* Contiguous samples. A gap, a time stamp or a new tuning starts another. */
typedef struct {
    size_t size;
    uint64_t position, count;
    uint64_t index;     /* of the first, as the file has it; it may step back after a gap */
    uint32_t after_gap; /* samples were lost, the radio was retuned, or the time jumps */
    uint32_t has_time;
    int64_t time_ns;  /* of the first */
    double frequency; /* that the radio was tuned to, in Hz; 0 if not known */
} peaktag_segment;

/* [one] Gives the segment that holds a position, or the last. Not for a pipe. Does not block. */
PEAKTAG_API int peaktag_recording_get_segment(peaktag_recording *file, uint64_t position,
                                              peaktag_segment *segment);

/* [one] Reads up to `most` samples, all of one segment. At the end it returns PEAKTAG_END, with a
 * *count of 0. Blocks for the disk or the pipe; a pipe may give 0 before its end. */
PEAKTAG_API int peaktag_recording_read(peaktag_recording *file, void *samples, size_t most,
                                       size_t *count);

/* [one] Reading goes on from a position, and ends after at most `count` samples. What is fed next
 * must go to a new or reset instance. Not for a pipe. Does not block. */
PEAKTAG_API int peaktag_recording_seek(peaktag_recording *file, uint64_t position, uint64_t count);

/* [one, sink] Reads up to `most` samples straight into an instance's ring, with their gaps and
 * times, and sets *timeout_us for the peaktag_pull() that must follow. Indices before the first
 * sample come as one gap. At the end it drains the instance and returns PEAKTAG_END; it also drains
 * after PEAKTAG_ERROR_READ. Blocks for the disk, or up to 0.2 s for a pipe. */
PEAKTAG_API int peaktag_recording_feed(peaktag_recording *file, peaktag *instance, size_t most,
                                       int64_t *timeout_us);

/* [one] Converts the indices and times of a fed instance's events to the file's own. The two differ
 * where an index passes 2^53 or steps back, and for a KiwiSDR. Does not block. */
PEAKTAG_API int peaktag_recording_restate(peaktag_recording *file, peaktag_event *events,
                                          size_t count);

/* [one] Converts a fed instance's index to a position. A lost sample's index gives the position of
 * the next sample. Does not block. */
PEAKTAG_API uint64_t peaktag_recording_position(peaktag_recording *file, uint64_t index);

#ifdef __cplusplus
}
#endif

#endif
