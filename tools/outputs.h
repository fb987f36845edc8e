/* Keeps outputs from replacing a run's inputs, each other, or files that they did not write.
 * Files are compared by device and inode, so links count. A refusal exits with a message. */
#ifndef TOOLS_OUTPUTS_H
#define TOOLS_OUTPUTS_H

#include "peaktag/recording.h"
#include "tools/command.h"

/* Lists the files that the settings and the recording read, before any claim. `file` may be NULL.
 */
void outputs_protect(const settings_options *settings, peaktag_recording *file);

/* Refuses a file that cannot be written, is another output's, or is an input. An output that only
 * `edits` the file keeps its contents, and so may be an input. Returns true if the file exists and
 * is not empty: the caller must then check that it is its own earlier output. */
bool output_claim(const char *option, const char *path, bool edits);
void output_claim_stdout(void);
/* Also refuses an existing file that is not a PNG or an SVG. */
void output_claim_picture(const char *option, const char *path);

#endif
