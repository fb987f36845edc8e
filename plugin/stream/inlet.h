/* The [sink] calls, for samples, gaps and time stamps. None of them blocks. */
#ifndef PLUGIN_STREAM_INLET_H
#define PLUGIN_STREAM_INLET_H

#include "plugin/stream/stream.h"

/* Lends room in the ring for up to `most` samples. */
int inlet_reserve(stream *self, size_t most, void **space, size_t *room);
int inlet_commit(stream *self, size_t count);
int inlet_push_from_device(stream *self, peaktag_cuda_input input, size_t *taken);
int inlet_mark(stream *self, const peaktag_mark *mark);
void inlet_drain(stream *self);

#endif
