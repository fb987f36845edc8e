/* Where a command's samples come from: a recording or a radio. Each reads straight into the ring.
 * One that cannot be opened ends the process with a message. */
#ifndef TOOLS_INPUT_INPUT_H
#define TOOLS_INPUT_INPUT_H

#include "formats/sample_type.h"
#include "peaktag/recording.h"
#include "tools/command.h"

typedef struct input {
    const char *name;
    peaktag_recording *recording; /* or NULL */
    peaktag_recording *file;      /* the same, unless it is a pipe */
    peaktag_recording_info info;  /* as it was opened */
    struct radio *radio;
    /* Feeds up to `most` samples, and drains at the end or after Ctrl-C. Returns the timeout for
     * the next pull. */
    int64_t (*feed)(struct input *self, peaktag *instance, size_t most);
    void (*stop_radio)(struct radio *own);
    bool ended, failed; /* a failure has already been reported */
} input;

bool names_radio(const char *name);

/* Opens the arguments after the options: "-", "soapy:ARGUMENTS" or paths. Adds their format, rate
 * and channels to the settings, and protects every file that is read from the outputs. */
input input_open(int argc, char **argv, settings_options *settings);
void input_stop_radio(input *self);
void input_close(input *self);
/* At the end of a search, warns of input that was cut off, too short or not finite. */
void input_say_warnings(const input *self, peaktag *instance);

/* Exits unless it is a file that reaches that position. */
void input_check_slice(const input *self, uint64_t start);
/* The first two need a file. */
void input_seek(input *self, uint64_t position, uint64_t count);
peaktag_segment input_segment(const input *self, uint64_t position);
uint64_t input_position(const input *self, uint64_t index);

/* Converts an instance's event or index to the recording's own indices and times. */
peaktag_event input_restate(const input *self, peaktag_event event);
uint64_t input_index(const input *self, uint64_t index);

/* The part of input_open() that radio.c provides. */
input radio_input(const char *name, settings_options *settings);

/* Does what Ctrl-C does. Any thread may call these two. */
void input_interrupt(void);
bool input_is_interrupted(void);
/* Once no radio is open, lets a signal end the process again. */
void input_release_signals(void);

#endif
