/* peaktag finds known waveforms in a stream of IQ samples and tags where they start.
 *
 *   sample     one value for each channel, interleaved, in the `format` of the settings
 *   index      a sample's 0-based place in the stream; samples reported lost keep their places
 *   reference  a waveform to look for
 *   event      a peak, a frame's best lag, a gap or a fault
 *   tag        an event and the sample that it is on
 *
 * The whole loop, with error handling left out:
 *
 *     peaktag *pt;
 *     peaktag_setup setup = {.size = sizeof setup, .file = "radio.cfg"};
 *     peaktag_open(&setup, &pt);
 *     peaktag_event events[64];
 *     peaktag_output out = {.size = sizeof out, .events = events, .max_events = 64,
 *                           .event_size = sizeof *events};
 *     do {
 *         size_t taken = 0;
 *         if (left > 0) peaktag_push(pt, next, left, &taken); else peaktag_drain(pt);
 *         next += taken, left -= taken;
 *         status = peaktag_pull(pt, &out, taken > 0 ? 0 : PEAKTAG_FOREVER);
 *         use(events, out.event_count);
 *     } while (status == PEAKTAG_OK);
 *     peaktag_close(pt);
 *
 * Each call names who may make it. [sink] and [source] calls come from one thread at a time each,
 * which may be the same thread. [any] calls may overlap both. [alone] calls overlap no other call
 * on that instance. Instances are independent of each other.
 *
 * A struct starts with its size, which its owner sets, and only ever grows at its end. Fields left
 * zero take their defaults. The library keeps no pointer that it is given unless it says so. */
#ifndef PEAKTAG_PEAKTAG_H
#define PEAKTAG_PEAKTAG_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PEAKTAG_API __attribute__((visibility("default")))
#define PEAKTAG_VERSION "0.3.0"

typedef struct peaktag peaktag;

/* What the calls return. After a negative code, peaktag_last_error() has the cause and the fix. */
enum {
    PEAKTAG_OK = 0,
    PEAKTAG_END = 1,             /* peaktag_pull() has handed on all of a drained stream */
    PEAKTAG_ERROR_SETTINGS = -1, /* a setting or a reference is wrong */
    PEAKTAG_ERROR_USAGE = -2,    /* an argument is wrong; the call changed nothing */
    PEAKTAG_ERROR_MEMORY = -3,   /* the host has run out of memory, threads or descriptors */
    PEAKTAG_ERROR_BACKEND = -4   /* the back end is missing or has failed */
};

/* [any] The message of the last error on this thread, valid until its next one. */
PEAKTAG_API const char *peaktag_last_error(void);

/* [any] The version of the library in use, as in PEAKTAG_VERSION. */
PEAKTAG_API const char *peaktag_version(void);

/* ---- Opening and closing ---- */

typedef struct {
    size_t size;
    const char *name;
    const float *samples; /* I, Q, I, Q, ... at the stream's sample rate and any scale */
    size_t length;        /* in complex samples */
} peaktag_reference;

typedef struct {
    size_t size;
    const char *file;            /* the settings file, or NULL */
    const char *const *settings; /* "key=value" strings that override the file */
    size_t setting_count;
    const peaktag_reference *references; /* searched for after those that the settings list */
    size_t reference_count;

    /* FFTW's planner is shared by the whole process and is not thread-safe. A host that plans FFTs
     * itself lends the lock that guards its own planning. It must work until peaktag_close(). */
    void (*lock_planner)(void *context);
    void (*unlock_planner)(void *context);
    void *planner_context;

    const struct peaktag_stage_entry *stages; /* in cuda.h; they follow those of the settings */
    size_t stage_count;
} peaktag_setup;

/* [any] Reads the settings, prepares the back end and starts the instance's thread. Blocks for up
 * to a few seconds. On success the caller owns *instance; otherwise it is NULL. */
PEAKTAG_API int peaktag_open(const peaktag_setup *setup, peaktag **instance);

/* [any] Reads the settings without opening anything, and writes the value that they give a key, or
 * "" if they leave it out. This is how a host finds the `radio` group. The keys of `integrate`
 * also have the values that follow from others. The key "files" gives the paths of the settings
 * file, its includes, and the references and libraries that they name: each ends in a NUL, and an
 * empty one ends the list. Blocks to read the file. */
PEAKTAG_API int peaktag_read_setting(const peaktag_setup *setup, const char *key, char *text,
                                     size_t capacity);

/* [alone] Forgets all samples and events; the next sample has index 0. Waits for work in flight. */
PEAKTAG_API int peaktag_reset(peaktag *instance);

/* [alone] Frees the instance, which may be NULL. Waits for work in flight, and discards it. */
PEAKTAG_API void peaktag_close(peaktag *instance);

/* ---- The sink side: none of these calls blocks ---- */

/* [sink] Copies in as many of the samples as there is room for. peaktag_pull() makes room. */
PEAKTAG_API int peaktag_push(peaktag *instance, const void *samples, size_t count, size_t *taken);

/* [sink] Lends the next *room samples of the ring, for a driver or read() to write into. *room is
 * 0 when the ring is full. A commit, push, gap or drain ends the loan. Bytes written and not
 * committed stay where they are, at the start of the next loan. */
PEAKTAG_API int peaktag_reserve(peaktag *instance, void **space, size_t *room);

/* [sink] Adds the first `count` samples of the reserved space to the stream. */
PEAKTAG_API int peaktag_commit(peaktag *instance, size_t count);

enum {
    PEAKTAG_MARK_GAP = 1, /* samples were lost: no correlation spans this point */
    /* time_ns is set. It is a gap too if it differs from the previous time, advanced by the samples
     * since, by more than half a sample + 1 ns + 100 ppm of that interval. Less is taken as drift,
     * which the times of events follow to within half a sample. */
    PEAKTAG_MARK_TIME = 2
};

typedef struct {
    size_t size;
    uint32_t flags;
    uint64_t lost;   /* with PEAKTAG_MARK_GAP: how many indices to skip; 0 if unknown */
    int64_t time_ns; /* on the caller's own clock */
} peaktag_mark;

/* [sink] Says something about the next sample to be pushed or committed. */
PEAKTAG_API int peaktag_mark_next(peaktag *instance, const peaktag_mark *mark);

/* [sink] Ends the stream, so that its last samples and events come out. Samples pushed afterwards
 * carry on the indices, but no correlation spans the joint. */
PEAKTAG_API int peaktag_drain(peaktag *instance);

/* ---- The source side ---- */

/* Later versions may add kinds: skip those that you do not know. */
enum {
    PEAKTAG_EVENT_PEAK = 1,
    PEAKTAG_EVENT_BEST = 2,
    PEAKTAG_EVENT_GAP = 3,
    PEAKTAG_EVENT_FAULT = 4 /* the GPU failed near this sample, and the CPU has taken over */
};

typedef struct {
    size_t size;
    uint32_t kind;
    uint32_t channel;
    const char *reference; /* its name, valid until peaktag_close(); NULL for a gap or fault */
    uint64_t offset;       /* index of the reference's first sample, or of the first after a gap */
    uint64_t frame;        /* best: the frame just completed, whose last sample carries the tag */
    uint64_t lost;         /* gap: how many indices were skipped */
    double score;          /* 0 ... 1 */
    double frequency;      /* the signal's carrier offset, in Hz */
    double fraction;       /* peak: the true arrival is offset + fraction, |fraction| <= 0.5 */
    double phase;          /* peak: the carrier's phase at `offset`, in radians */
    double gain;           /* peak: the signal's amplitude over the reference's */
    double snr_db;         /* peak: signal over everything else, for each sample */
    int64_t time_ns;       /* the time of the sample at `offset`, if has_time */
    uint32_t has_time;
    const char *cause;  /* fault: what happened, valid until peaktag_close() */
    double peak_snr_db; /* peak: over the noise at the filter's output */
    uint32_t stronger;  /* peak: how many peaks of its reference within `spacing` are stronger */
    uint32_t has_delay; /* 1 for a live reference */
    double delay;       /* the arrival less the start of that reference's block, in samples */

    /* peak, with `burst` set: the index of the first sample of its burst, and how many it has. */
    uint64_t burst_offset;
    uint32_t burst_length;
    uint32_t burst_is_short; /* it met a gap, the start or the end */

    double cn0_dbhz; /* peak: the signal's power over the density of the noise in its band */

    /* With `frequency.drift`: the rate at which the carrier moves, in Hz a second. `frequency` is
     * then that at the reference's middle. */
    uint32_t has_drift;
    double drift;

    /* The band that holds 90% of the signal's energy, in Hz from the tuned frequency. For a live
     * reference it is the whole sampled band. */
    double band_centre, bandwidth;

    /* peak, of a reference whose symbols are known: how many of those that came differ from them,
     * and 1 if they came upside down. */
    uint32_t has_errors, errors, inverted;
} peaktag_event;

typedef struct {
    size_t size;

    /* The caller's buffers. */
    peaktag_event *events;
    size_t max_events; /* at least 1 */
    size_t event_size; /* sizeof(peaktag_event) */
    void *samples;     /* or NULL, to let the samples go */
    float *scores;     /* or NULL. With `scores = true`: s(n) for each sample and channel */
    size_t max_samples;

    /* What peaktag_pull() handed on. */
    size_t event_count;
    size_t sample_count;
    uint64_t offset;  /* index of the first of those samples, which never span a gap */
    uint64_t horizon; /* no further tag will come on a sample before this index */

    /* Another of the caller's buffers, or NULL. With `margins = true`, for each sample and channel:
     * the test statistic over its threshold, as a ratio of powers. It is given for the lags
     * that pass and, in each frame, for each reference's highest; it is 0 for the rest. */
    float *margins;

    /* Another buffer, or NULL. With `burst` set, it has room for `max_events` of info.burst_length
     * samples each, as I, Q, and gets the burst of each event that has one. */
    float *bursts;
} peaktag_output;

#define PEAKTAG_FOREVER (-1)

/* [source] Hands on the samples whose tags are final, unchanged, with those tags, in order of
 * sample, channel and reference. If one sample has more tags than fit, they come before it does.
 * With nothing to hand on, it blocks for up to timeout_us and then returns PEAKTAG_OK with counts
 * of 0: sooner, if the end of a look-back has made room for a push that was refused. A failure
 * while running is returned once all that came before it has been handed on. */
PEAKTAG_API int peaktag_pull(peaktag *instance, peaktag_output *output, int64_t timeout_us);

/* [any] A descriptor for poll(), readable while peaktag_pull() has something to return. The
 * instance owns it: do not read or close it. Does not block. */
PEAKTAG_API int peaktag_fd(peaktag *instance);

/* ---- While it runs ---- */

/* [any] Changes a setting, given as "key=value", for lags from index *from on: that of the next
 * sample to be pushed or, to or from a `pfa` when integrating, of the next dwell. Only `threshold`
 * and `pfa` can change, and each replaces the other. `from` may be NULL. Does not block. */
PEAKTAG_API int peaktag_set(peaktag *instance, const char *assignment, uint64_t *from);

/* [any] Adds a reference, replaces the one of the same name or, with `samples` NULL, removes it,
 * for lags from index *from on. `from` may be NULL. Blocks while the back end prepares it; the
 * stream goes on meanwhile. */
PEAKTAG_API int peaktag_set_reference(peaktag *instance, const peaktag_reference *changed,
                                      uint64_t *from);

typedef struct {
    size_t size;
    const peaktag_reference *reference;
    uint64_t from, count; /* search only these samples; a count of 0 is up to the newest */

    /* For its peaks, by the instance's own grid, threshold and spacing: */
    peaktag_event *events; /* their `reference` is the name given here */
    size_t max_events, event_size;

    /* Or for its scores, as [channel][frequency][column]. A column is the highest of its lags. */
    float *surface;
    size_t columns, max_cells;

    /* What peaktag_look_back() did. */
    uint64_t offset, lags; /* it searched this many lags from that index */
    size_t event_count;
    size_t peaks; /* more than event_count if they did not fit */
    uint64_t column_lags;
    uint32_t frequencies; /* set even if the surface was too small */
    double lowest, step;  /* of the grid, in Hz */
} peaktag_lookback;

/* [any] Searches the history for a reference: the newest `history` + 1 frames, back to the last
 * gap at the most. Blocks until it is done; the stream goes on meanwhile. */
PEAKTAG_API int peaktag_look_back(peaktag *instance, peaktag_lookback *request);

/* [any] Gives the name of the reference of that number, from 0 in the order that they were first
 * given, and copies up to *length of its samples. *length becomes the number that it has, so
 * `samples` may be NULL at first. A live reference has a block of zeros. Blocks while a reference
 * is being changed. */
PEAKTAG_API int peaktag_get_reference(peaktag *instance, uint32_t number, const char **name,
                                      float *samples, size_t *length);

/* Strings are valid until peaktag_close(). */
typedef struct {
    size_t size;
    const char *backend;  /* "cuda", "cpu" or "liquid" */
    const char *fallback; /* why `auto` is not on cuda, or "" */
    const char *device;   /* the GPU's name, or what runs on the CPU */
    const char *format;   /* "cf32", "ci16", ... */
    const char *report;   /* "peaks" or "best" */
    double sample_rate;
    size_t sample_bytes; /* of one sample of all channels */
    uint32_t channels;
    uint32_t frame;
    uint32_t references;
    uint64_t shortest;   /* the fewest samples that can give an event: a reference or a dwell */
    uint64_t delay;      /* the most samples that must follow a sample before it is handed on */
    uint64_t history;    /* samples kept behind the newest */
    uint64_t dc_samples; /* the time constant of remove_dc, or 0 */
    uint64_t ring;       /* samples that the ring holds */
    uint64_t host_bytes, device_bytes;

    uint64_t samples, peaks, gaps;       /* counted since the instance was opened or reset */
    uint64_t non_finite;                 /* NaN or infinite samples, searched as 0 */
    uint64_t stalls;                     /* times that the sink found the ring full */
    double latency_us, worst_latency_us; /* from handing samples to the back end, to its answer */

    uint64_t steady_delay;    /* `delay`, but for the first samples after the start or a gap */
    uint32_t live_references; /* of `references`, numbered after the first stored ones */
    uint32_t burst_length;    /* the most samples in a peak's burst, or 0 with no `burst` */
    uint64_t settling;        /* samples before a peak that it may depend on, but for remove_dc */
} peaktag_info;

/* [any] Fills in the facts and the counters. Does not block. */
PEAKTAG_API int peaktag_get_info(peaktag *instance, peaktag_info *info);

/* [any] Writes the plan and every setting as lines for people to read. Like snprintf(), it returns
 * the length that the whole text needs. With no instance, it lists the built-in waveforms. Does
 * not block. */
PEAKTAG_API size_t peaktag_describe(peaktag *instance, char *text, size_t capacity);

#ifdef __cplusplus
}
#endif

#endif
