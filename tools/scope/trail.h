/* The stream's recent margins, kept until a picture of their lags is drawn. One thread adds and
 * another reads. Indices are the library's, as a view's are. */
#ifndef TOOLS_SCOPE_TRAIL_H
#define TOOLS_SCOPE_TRAIL_H

#include "peaktag/cuda.h"
#include "tools/command.h"

enum { SURFACE_COLUMNS = 512 };

typedef struct trail trail;

/* The highest margin in each column of a picture, or 0. */
typedef struct {
    float margins[SURFACE_COLUMNS];
    float own_peaks[SURFACE_COLUMNS],
        other_peaks[SURFACE_COLUMNS]; /* of the shown reference, and of the others */
    size_t decided;                   /* columns whose margins have arrived */
} trail_columns;

/* `span` is the most lags that a picture has. The caller frees the trail. */
trail *trail_open(uint32_t channels, uint64_t span);

void trail_add(trail *self, const peaktag_output *out);

void trail_read(trail *self, const peaktag_picture *picture, uint32_t channel,
                const char *reference, trail_columns *columns);

#endif
