/* The map from the ring's positions to the stream's indices and times.
 *
 * A gap or a drain ends a stretch: an unbroken run of samples, which is searched on its own.
 * Stretches are numbered from 0 as they open. Whoever shares a timeline guards it. */
#ifndef PLUGIN_INPUT_TIMELINE_H
#define PLUGIN_INPUT_TIMELINE_H

#include <stdatomic.h>

#include "backend/ring.h"

enum { STRETCH_CAPACITY = 256, DRIFT_CAPACITY = 256 }; /* the newest that are kept */

#define STILL_OPEN UINT64_MAX

/* The time of one sample, from which that of every later one is counted. */
typedef struct {
    bool set;
    uint64_t index;
    int64_t time_ns;
} sample_clock;

/* How far the stamps are ahead of a stretch's clock, from a position on. */
typedef struct {
    uint64_t position;
    int64_t lead_ns;
} drift;

/* The first three fields may be read unguarded, once the stretch is known to have opened. */
typedef struct {
    uint64_t begin;       /* a position */
    _Atomic uint64_t end; /* a position, or STILL_OPEN */
    uint64_t index;       /* of the sample at `begin` */
    bool after_gap;
    uint64_t lost;
    sample_clock clock;
} stretch;

/* The samples of one stretch that a search may read. */
typedef struct {
    uint64_t origin;     /* position - index */
    uint64_t begin, end; /* indices */
    bool closed;         /* no more will come */
    bool flush;          /* a last, partial frame is to be searched now */
    sample_clock clock;
    uint64_t stretch; /* the position at which the whole stretch began */
} span;

typedef struct {
    double sample_rate;
    uint64_t held_back; /* the newest samples of an open stretch, which stages have yet to give */
    uint64_t written;   /* the next sample's position */
    stretch next;       /* its index and clock, and any gap before it */
    bool open;          /* the newest stretch takes it */
    uint64_t opened;
    uint64_t samples, gaps; /* since index 0 */
    stretch stretches[STRETCH_CAPACITY];
    sample_clock stamp; /* the last one, while next.clock is set */
    uint64_t drifted;   /* the number of the newest drift. Number 0 is none at all. */
    drift drifts[DRIFT_CAPACITY];
} timeline;

/* Starts again at index 0. Positions and the stretches' numbers carry on. */
void timeline_restart(timeline *self);

void timeline_add(timeline *self, size_t count);
void timeline_close(timeline *self);
/* `lost` is 0 if it is not known. */
void timeline_mark_gap(timeline *self, uint64_t lost);
/* A stamp is compared with the one before it plus the samples in between. An error of more than
 * half a sample + 1 ns + 100 ppm of that interval is a gap, and a smaller one is drift. */
void timeline_mark_time(timeline *self, int64_t time_ns);
/* Adds the drift at a position to the time that its stretch's clock gives. */
int64_t timeline_with_drift(const timeline *self, uint64_t position, int64_t time_ns);

static inline const stretch *timeline_stretch(const timeline *self, uint64_t number) {
    return &self->stretches[number % STRETCH_CAPACITY];
}

/* All of a stretch that can be searched so far. */
span timeline_span(const timeline *self, uint64_t number);

/* Whether a stamp makes a gap after the one before it, by the rule of timeline_mark_time(). */
bool clock_jumps(const sample_clock *before, uint64_t index, int64_t time_ns, double sample_rate);
int64_t clock_time(const sample_clock *clock, uint64_t index, double sample_rate);

#endif
