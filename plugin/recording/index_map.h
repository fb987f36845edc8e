/* A recording's indices and times, where an instance cannot count them itself.
 *
 * An instance's index ends at 2^53, and a recording's may reach 2^63. So each long jump in such a
 * recording is told to the instance as a short one, and the rest, the *shift*, is added to what
 * comes out. Frames and dwells are counted from index 0, so a shift is a whole number of both. */
#ifndef PLUGIN_RECORDING_INDEX_MAP_H
#define PLUGIN_RECORDING_INDEX_MAP_H

#include "plugin/error.h"
#include "readers/recording.h"

typedef struct {
    uint64_t index; /* the recording's, from which the shift holds */
    uint64_t shift;
} jump;

typedef struct {
    const recording *file;
    unsigned __int128 dwell, parts; /* a dwell is dwell / parts samples, in lowest terms */
    uint32_t frame;
    size_t jump_count;
    jump *jumps; /* goes to free() */
} index_map;

int index_map_open(index_map *self, const recording *file, const peaktag_setup *setup);

/* Tells the instance of any gap before a piece, of its time, and that its first samples are
 * skipped. */
int index_map_mark(index_map *self, const recording_piece *piece, uint64_t skipped,
                   peaktag *instance);

/* Whether an instance finds a gap before a piece, which is not the first. */
bool index_map_is_gap(const index_map *self, const recording_piece *piece);

/* What the pieces' index is ahead of this one of an instance's. */
uint64_t index_map_shift(const index_map *self, uint64_t instance_index);

/* Gives an instance's event the file's own indices and time. */
void index_map_restate(const index_map *self, peaktag_event *event);

#endif
