/* Rohde & Schwarz's .wv: tags in braces, one of which holds I and Q as 16 bits each. A binary tag
 * has its length in its name, counted from the #.
 *
 *     {TYPE: SMU-WV,0}{CLOCK: 1e6}{EMPTYTAG-4:#   }{WAVEFORM-401:#...}
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "readers/containers.h"

enum { WINDOW = 4096 };

/* The offset after the next such character, or the file's end. */
static uint64_t skip_past(const recording *self, uint64_t at, char wanted) {
    char bytes[WINDOW];
    for (size_t got; (got = recording_peek(self, at, bytes, WINDOW)) > 0; at += got) {
        const char *found = memchr(bytes, wanted, got);
        if (found)
            return at + (uint64_t)(found - bytes) + 1;
    }
    return self->file_bytes;
}

static bool starts(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

static bool check_type(recording *self, const char *type) {
    if (starts(type, "SMU-MWV"))
        return recording_refuse(self, "is a multi-segment .wv file; name one segment's own file");
    return starts(type, "SMU-WV") ||
           recording_refuse(self, "has the .wv TYPE %.*s; save it as a waveform, SMU-WV",
                            (int)min_u64(strcspn(type, ",}"), 20), type);
}

/* Reads the tag whose name is at *at, and moves that past any binary data. */
static bool read_tag(recording *self, uint64_t *at) {
    char name[128] = "";
    recording_peek(self, *at, name, sizeof name - 1);
    const char *colon = name + strcspn(name, ":}"), *value = colon + strspn(colon, ": ");
    const char *dash = memrchr(name, '-', (size_t)(colon - name));
    if (starts(name, "TYPE:"))
        return check_type(self, value);
    if (starts(name, "WWAVEFORM"))
        return recording_refuse(self, "is an encrypted .wv file; export its samples unencrypted");
    if (starts(name, "CLOCK:")) {
        self->sample_rate = strtod(value, NULL);
        return (self->sample_rate > 0 && isfinite(self->sample_rate)) ||
               recording_refuse(self, "has a CLOCK that is not a number above 0; save it again");
    }
    if (!dash || *value != '#')
        return true;
    const uint64_t start = *at + (uint64_t)(value - name) + 1, rest = self->file_bytes - start;
    const uint64_t length = max_u64(strtoull(dash + 1, NULL, 10), 1);
    *at = start + min_u64(length - 1, rest);
    if (!starts(name, "WAVEFORM-"))
        return true;
    const uint64_t bytes = length / 4 * 4; /* whether or not the writer counted the # */
    self->cut_short = bytes > rest;
    return self->segment_count == 0
               ? recording_add(self, (file_segment){.byte = start}, min_u64(bytes, rest))
               : recording_refuse(self, "has several WAVEFORM tags; save each in its own file");
}

bool wv_open(recording *self) {
    self->type = sample_type_named("ci16");
    self->channels = 1;
    for (uint64_t at = 0; (at = skip_past(self, at, '{')) < self->file_bytes;
         at = skip_past(self, at, '}'))
        if (!read_tag(self, &at))
            return false;
    return self->segment_count > 0 ||
           recording_refuse(self, "has no WAVEFORM tag; save or copy it again");
}
