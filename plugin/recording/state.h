/* What an open recording holds. open.c makes it, and read.c takes its samples. */
#ifndef PLUGIN_RECORDING_STATE_H
#define PLUGIN_RECORDING_STATE_H

#include "plugin/recording/index_map.h"
#include "plugin/recording/several.h"
#include "readers/pipe.h"

struct peaktag_recording {
    peaktag_recording_info info;
    text_list names, paths, settings, warnings;
    size_t warnings_given; /* in bytes */
    char datatype[16];

    recording *files; /* one for each name. A pipe's has no samples of its own. */
    size_t file_count;
    several *mixer; /* or NULL, for one file */
    pipe_reader pipe;
    index_map indices;

    uint64_t end;
    size_t marked_pieces; /* that the instance has been told of */
    bool ended;
};

#define fail_argument(function) fail(PEAKTAG_ERROR_USAGE, function "() was given a NULL pointer")

#endif
