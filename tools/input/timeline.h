/* A recording's indices and times, where the library cannot count them itself.
 *
 * The library's index ends at 2^53, and a recording's may reach 2^63. So each long jump in such a
 * recording is told to the library as a short one, and the rest, the *shift*, is added to what
 * comes out. Frames and dwells are counted from index 0, so a shift is a whole number of both. */
#ifndef TOOLS_INPUT_TIMELINE_H
#define TOOLS_INPUT_TIMELINE_H

#include "readers/recording.h"
#include "tools/command.h"

typedef struct timeline timeline;

/* The recording must outlive it. It is freed with free(). */
timeline *timeline_open(const recording *file, const settings_options *settings);

/* Tells the library of a gap or a time before its next sample, and exits if it is refused. */
void input_mark(peaktag *instance, uint32_t flags, uint64_t lost, int64_t time_ns);

/* Tells the library of any gap before one of the recording's pieces, and of its time. */
void timeline_mark(timeline *self, const recording_piece *piece, peaktag *instance);

/* What the recording's index is ahead of this one of the library's. `self` may be NULL. */
uint64_t timeline_shift(const timeline *self, uint64_t library_index);

/* Puts what a pull gave in the recording's indices and times, and returns the shift of its
 * samples. `self` may be NULL. */
uint64_t timeline_restate(const timeline *self, peaktag_output *out);

/* Restated indices only rise, so that each names one place in the file. This gives a restated event
 * the file's own, which may step back, as the user is to see it. `self` may be NULL. */
peaktag_event timeline_as_recorded(const timeline *self, peaktag_event event);

#endif
