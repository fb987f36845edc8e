/* Where a command's samples come from: a file, a pipe or a radio. Each reads straight into the
 * ring. One that cannot be opened ends the process with a message. */
#ifndef TOOLS_INPUT_INPUT_H
#define TOOLS_INPUT_INPUT_H

#include "readers/containers.h"
#include "tools/command.h"
#include "tools/input/timeline.h"

typedef struct input {
    const char *name;
    /* Gives up to `room` samples, with any marks before them. Returns how many, which may be 0. */
    size_t (*read)(struct input *self, peaktag *instance, void *space, size_t room);
    void (*close)(struct input *self); /* or NULL */
    size_t sample_bytes;               /* set once the instance is open */
    bool ended, failed;                /* a failure has been said */
    size_t spare_bytes;                /* of a sample that is not whole */
    size_t waiting;                    /* samples that are in the ring and not yet committed */
    int descriptor;                    /* to poll for more, or -1 if reading itself waits */

    recording *file;        /* or NULL */
    struct several *others; /* the recordings that give more channels beside it, or NULL */
    timeline *timeline;     /* of the file */
    uint64_t place, end;    /* in the file */
    bool placed;            /* the instance has been told the first place's index and time */
    /* A pipe's first bytes are copied as they pass, so that nothing waits for their check. */
    unsigned char head[SIGNATURE_BYTES];
    size_t head_length;
    uint32_t packed_bits;                 /* of a pipe's values, or 0 */
    unsigned char last_byte, last_values; /* read from it, and those still to be given */
    void *radio;
} input;

/* Opens "-", "soapy:ARGUMENTS" a path or several, and adds to the settings what they say of their
 * samples. What it reads, and what the settings name, is protected from the outputs. */
input input_open(char *const *names, size_t count, settings_options *settings);
void input_close(input *self);

input input_open_files(char *const *paths, size_t count, settings_options *settings);
input input_open_pipe(const char *name, int descriptor, settings_options *settings);
input input_open_radio(const char *name, settings_options *settings);

/* Feeds up to `most` samples, and drains at the end or after Ctrl-C. Returns the timeout for the
 * pull that is to follow. */
int64_t input_feed(input *self, peaktag *instance, size_t most);

/* Does what Ctrl-C does. Any thread may call these two. */
void input_interrupt(void);
bool input_is_interrupted(void);

#endif
