/* A back end's calls for cutting channels out of the input, each at 1 / D of its rate.
 * rules/channeliser.h has the method. The channels go one of two ways:
 *
 *   sub-bands  into the ring of a second instance of the back end, which correlates them
 *   words      through a demodulator, and are matched with templates by rules/soft_symbols.h
 *
 * Channel s of the input's channel c is row c * count + s. A job depends on the ring alone. */
#ifndef BACKEND_CHANNELS_H
#define BACKEND_CHANNELS_H

#include "backend/job.h"

enum {
    CHANNELISER_POINTS = 512,
    CHANNELISER_SKIRT = 64, /* the filter's taps to each side */
    CHANNELISER_HOP = CHANNELISER_POINTS - 2 * CHANNELISER_SKIRT,
    CHANNELISER_SLOTS = 2,
    TEMPLATE_TILE = 32, /* lags are matched, and marked, in whole tiles */
    MOST_SCRAMBLER_TAPS = 4,
};

typedef enum {
    DEMODULATOR_COHERENT, /* BPSK in complex samples, which is read once a fit has its phase */
    DEMODULATOR_ENVELOPE,
    DEMODULATOR_DISCRIMINATOR,
    DEMODULATOR_AUDIO, /* the samples are a demodulator's output already */
} demodulator;

typedef struct {
    uint32_t offset; /* from the lag */
    float level;
} template_tap;

/* A word's soft symbols at one symbol rate and timing. With enough samples to a symbol, each known
 * symbol has one tap, on a moving mean of most of it. With fewer, a sample may straddle two
 * symbols. Each sample then has a tap, with their mean. */
typedef struct {
    double per_symbol; /* samples */
    double delay;      /* of the first symbol's start, from the lag */
    uint32_t width;    /* of the moving mean */
    uint32_t count;
    template_tap *taps; /* which it owns */
    float mean, spread; /* of the levels; the second is the root of their summed squares about it */
    bool may_be_inverted;
} word_template;

/* Counts of samples are at the channels' rate. */
typedef struct {
    demodulator kind;
    uint32_t scrambler[MOST_SCRAMBLER_TAPS]; /* delays in symbols, and then zeros */
    float one;                               /* the level of a 1 */
    uint32_t rates, each;
    word_template *templates; /* [rate][each]; those of one rate have one width */

    uint32_t block;   /* a job has whole blocks of so many lags, which are whole hops */
    uint32_t before;  /* samples that a lag reads before it */
    uint32_t ahead;   /* and after it */
    uint32_t history; /* samples before a lag, at least `before`, that the core may read */
} match_plan;

/* Frequencies are in cycles a sample of the input. */
typedef struct {
    uint32_t octaves;         /* D = 2^octaves */
    uint32_t count, channels; /* to cut from each of the input's channels, and those */
    const double *centres;    /* [count] */
    double passband;          /* its whole width */
    bool keeps_noise;         /* outside the passband, where all that is stronger is removed */
    whitening_plan blanking;  /* its bins and its blanker; or zeroed, for none */
    const match_plan *words;  /* or NULL, for sub-bands */
    float response[CHANNELISER_POINTS];
} channeliser_plan;

typedef struct {
    uint64_t stretch, origin; /* as in a search_job */
    number_range readable;    /* indices, outside which the input counts as 0 */
    uint64_t fresh, end;      /* as in a search_job */
    number_range made;        /* the channels' new indices */

    void *into; /* the back end whose ring takes sub-bands, before any job that it starts */
    uint64_t into_origin; /* position - index, there */

    float least_match; /* of words: the least correlation coefficient that is marked */
} channeliser_job;

/* Of words. The lags are the job's new indices, less `ahead`. */
typedef struct {
    uint64_t non_finite;  /* among the fresh samples, and of sub-bands too */
    const uint8_t *marks; /* [row][tile]: 1 if any template matches at any of its lags */
    /* [row][apart] as I, Q, from `history` before the first lag. It has at least the samples that
     * the marked lags read. */
    const float *samples;
    size_t apart;
} channeliser_result;

typedef struct {
    uint32_t most;  /* new indices in a job: whole hops, and whole blocks of words */
    uint32_t slots; /* jobs that may be in flight at once */
    uint64_t host_bytes, device_bytes;
} channeliser_shape;

/* start() and collect() are [engine] calls, and work as a bank's do. A result is valid until its
 * slot starts again. */
typedef struct {
    /* The plan outlives the channeliser, which is closed before both back ends. */
    int (*open)(void *backend, const channeliser_plan *plan, void **channeliser,
                channeliser_shape *shape);
    int (*start)(void *channeliser, uint32_t slot, const channeliser_job *job);
    int (*collect)(void *channeliser, uint32_t slot, channeliser_result *result);
    void (*close)(void *channeliser);
} channeliser_table;

HOST_DEVICE uint32_t channeliser_rows(const channeliser_plan *plan) {
    return plan->count * plan->channels;
}

/* The samples that a job's lags read before its new ones. */
HOST_DEVICE uint32_t channeliser_kept(const channeliser_plan *plan) {
    return plan->words ? plan->words->history + plan->words->ahead : 0;
}

#endif
