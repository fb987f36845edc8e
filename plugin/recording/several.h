/* Several recordings as the channels of one input. The first sets the indices and the clock, and
 * the others are read at the times of its samples, as 0 where they have none. */
#ifndef PLUGIN_RECORDING_SEVERAL_H
#define PLUGIN_RECORDING_SEVERAL_H

#include "peaktag/recording.h"
#include "plugin/recording/settle.h"

typedef struct several several;

/* Settles the open files, which must outlive it. *made goes to several_close() either way. */
int several_open(recording *files, size_t count, stated said, text_list *warnings, several **made);
void several_close(several *self);

/* Within one of the first's pieces, as cf32 or, if all are real, as rf32. */
int several_read(several *self, uint64_t place, size_t count, void *samples);

#endif
