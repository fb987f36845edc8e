/* The stream's output: samples and their tags, as peaktag_pull() and peaktag_fd() give them. */
#ifndef PLUGIN_STREAM_OUTLET_H
#define PLUGIN_STREAM_OUTLET_H

#include "plugin/stream/stream.h"

int outlet_pull(stream *self, peaktag_output *output, int64_t timeout_us);
int outlet_descriptor(stream *self);

#endif
