/* --bursts: writes the peaks' bursts as one SigMF recording, with a capture and an annotation for
 * each. Both files are written as the bursts come, and can be opened at any moment. */
#ifndef TOOLS_DETECT_BURST_FILE_H
#define TOOLS_DETECT_BURST_FILE_H

#include "tools/input/input.h"

typedef struct burst_file burst_file;

/* Exits if the settings cut no bursts, or the files cannot be written, or are not an earlier
 * run's. It replaces an earlier run's files at once, so call it after every other check. */
burst_file *burst_file_begin(const char *path, const input *from, const peaktag_info *info,
                             const settings_options *settings);

/* Allocates out->bursts, which the caller frees, and may lower out->max_events. */
void burst_file_make_room(const burst_file *self, peaktag_output *out);

/* Takes the pull's event of that number, if it has a burst. Returns false, having said why, once no
 * more can be written. */
bool burst_file_add(burst_file *self, const peaktag_output *out, size_t number);

/* Returns false if any burst could not be written. */
bool burst_file_finish(burst_file *self);

#endif
