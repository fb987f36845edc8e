/* Where a command's samples come from: a recording or a radio. Each reads straight into the ring.
 * One that cannot be opened ends the process with a message. */
#ifndef TOOLS_INPUT_INPUT_H
#define TOOLS_INPUT_INPUT_H

#include "formats/sample_type.h"
#include "peaktag/recording.h"
#include "tools/command.h"

typedef struct radio radio;

typedef struct {
    const char *name;
    peaktag_recording *recording; /* or NULL */
    peaktag_recording *file;      /* the same, unless it is a pipe */
    peaktag_recording_info info;  /* as it was opened */
    radio *radio;
    bool ended, failed; /* a failure has been said */
} input;

/* Opens "-", "soapy:ARGUMENTS" a path or several, and adds to the settings what they say of their
 * samples. What it reads, and what the settings name, is protected from the outputs. */
input input_open(char *const *names, size_t count, settings_options *settings);
void input_close(input *self);
void input_say_warnings(const input *self);

/* The first two need a file. */
void input_seek(input *self, uint64_t position, uint64_t count);
peaktag_segment input_segment(const input *self, uint64_t position);
uint64_t input_position(const input *self, uint64_t index);

/* An instance's event, or its index, as the user is to see it. */
peaktag_event input_restate(const input *self, peaktag_event event);
uint64_t input_index(const input *self, uint64_t index);

/* For input.c. */
radio *radio_start(const char *name, settings_options *settings);
int64_t radio_feed(input *self, peaktag *instance, size_t most);
void radio_stop(radio *own);

/* Feeds up to `most` samples, and drains at the end or after Ctrl-C. Returns the timeout for the
 * pull that is to follow. */
int64_t input_feed(input *self, peaktag *instance, size_t most);

/* Does what Ctrl-C does. Any thread may call these two. */
void input_interrupt(void);
bool input_is_interrupted(void);

#endif
