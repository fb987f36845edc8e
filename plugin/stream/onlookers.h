/* How look-backs and views get at the history, from threads of their own. */
#ifndef PLUGIN_STREAM_ONLOOKERS_H
#define PLUGIN_STREAM_ONLOOKERS_H

#include "plugin/stream/stream.h"

/* The history between two indices, which the sink cannot write over until it is unpinned. */
span onlookers_pin(stream *self, uint64_t from, uint64_t end);
void onlookers_unpin(stream *self);

void onlookers_count_views(stream *self, int change);
/* The newest samples that a finished job has read. */
span onlookers_settled(stream *self);
/* Whether the sink has yet to be lent any of a span's room. */
bool onlookers_is_intact(stream *self, const span *in);

#endif
