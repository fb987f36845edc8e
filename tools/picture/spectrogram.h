/* The plot's spectrogram, with a box on each peak. It has the columns of the margins' trace. */
#ifndef TOOLS_PICTURE_SPECTROGRAM_H
#define TOOLS_PICTURE_SPECTROGRAM_H

#include "tools/picture/picture.h"

enum { PLOT_COLUMNS = 1024 };

typedef struct spectrogram spectrogram;

spectrogram *spectrogram_create(const peaktag_info *info, bool swaps_iq);
void spectrogram_destroy(spectrogram *self);

/* Gives the column of an index, which it may first make room for. */
typedef size_t column_finder(void *context, uint64_t index);

/* Takes samples as they were pushed, from that index on. */
void spectrogram_add(spectrogram *self, const void *samples, uint64_t index, size_t count,
                     column_finder *column_of, void *context);

/* `length` is the reference's, in samples. */
void spectrogram_add_peak(spectrogram *self, size_t column, const peaktag_event *peak,
                          size_t length);

/* Joins the columns in pairs. */
void spectrogram_join(spectrogram *self);

/* Draws the first `used` columns, each of so many samples, along that axis. Returns its axes. */
panel spectrogram_draw(const spectrogram *self, cairo_t *pen, cairo_rectangle_t box, axis across,
                       size_t used, double column_samples);

#endif
