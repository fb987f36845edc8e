/* How look-backs and views get at the history, from threads of their own. */
#ifndef PLUGIN_STREAM_HISTORY_READERS_H
#define PLUGIN_STREAM_HISTORY_READERS_H

#include "plugin/stream/stream.h"

/* The history between two indices, which the sink cannot write over until it is unpinned. */
span history_pin(stream *self, uint64_t from, uint64_t end);
void history_unpin(stream *self);

void history_count_views(stream *self, int change);
/* The newest samples that a finished job has read. */
span history_settled(stream *self);
/* Whether a span's samples are unchanged: their place has not been lent to the sink again. */
bool history_is_intact(stream *self, const span *in);

#endif
