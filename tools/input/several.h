/* Several recordings as the channels of one input. The first sets the indices and the clock, and
 * the others are read at the times of its samples, as 0 where they have none. */
#ifndef TOOLS_INPUT_SEVERAL_H
#define TOOLS_INPUT_SEVERAL_H

#include "readers/containers.h"
#include "tools/command.h"

typedef struct several several;

/* The first becomes the input's `file`. Exits if they cannot be read together. */
several *several_open(char *const *paths, size_t count, settings_options *settings,
                      recording **first);
/* Leaves the first to the input. */
void several_close(several *self);

/* NULL past the last. */
const recording *several_file(const several *self, size_t number);

/* Within one of the first's pieces. Says so if it fails. */
bool several_read(several *self, uint64_t place, size_t count, void *samples);

#endif
