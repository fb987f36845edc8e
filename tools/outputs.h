/* Keeps a run's outputs off the files that it reads, off each other, and off what is not theirs.
 * Files are told apart by device and inode, so links and other spellings count. A refusal ends the
 * process with a message that names the option. */
#ifndef TOOLS_OUTPUTS_H
#define TOOLS_OUTPUTS_H

#include "peaktag/recording.h"
#include "tools/command.h"

/* Each notes what the run reads, and comes before the claims. */
void outputs_protect_recording(peaktag_recording *file);
void outputs_protect_settings(const settings_options *settings);

/* Refuses a file that cannot be written, that is read, or that another output has. Returns whether
 * it holds anything, which the caller may replace only if it wrote that. */
bool output_claim(const char *option, const char *path);
/* For an output that keeps all that the file has, and so may share it with a reader. */
void output_claim_to_edit(const char *option, const char *path);
void output_claim_stdout(void);
/* It may replace only a PNG or an SVG. */
void output_claim_picture(const char *option, const char *path);

#endif
