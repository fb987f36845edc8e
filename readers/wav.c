/* IQ WAV: a pair of WAV channels is one complex channel. Recorders that stop suddenly, or pass
 * 4 GiB, leave wrong lengths behind, so a data chunk's is trusted only if a chunk follows it. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "readers/containers.h"

enum { HEADER = 8, WAVE_PCM = 1, WAVE_FLOAT = 3, WAVE_EXTENSIBLE = 0xFFFE, MOST_READ = 4096 };
#define WRAP (1ULL << 32)

typedef struct {
    char name[4];
    uint64_t start, length;             /* of its contents */
    unsigned char bytes[MOST_READ + 1]; /* the first of them, and zeros */
} chunk;

static bool is(const chunk *self, const char *name) {
    return memcmp(self->name, name, 4) == 0;
}

static bool read_chunk(const recording *file, uint64_t at, chunk *next) {
    unsigned char header[HEADER];
    if (recording_peek(file, at, header, HEADER) != HEADER)
        return false;
    *next = (chunk){.start = at + HEADER, .length = number_at(header + 4, 4)};
    memcpy(next->name, header, 4);
    for (int i = 0; i < 4; i++)
        if (!isalnum(header[i]) && header[i] != ' ' && header[i] != '_')
            return false;
    return is(next, "data") || pread(file->descriptor, next->bytes,
                                     min_u64(next->length, MOST_READ), (off_t)next->start) >= 0;
}

static bool read_format(recording *self, const chunk *format) {
    if (format->start + format->length > self->file_bytes)
        return recording_refuse(self, "ends inside its WAV header; record or copy it again");
    uint64_t coding = number_at(format->bytes, 2);
    if (coding == WAVE_EXTENSIBLE)
        coding = number_at(format->bytes + 24, 2);
    const uint32_t channels = (uint32_t)number_at(format->bytes + 2, 2);
    const uint32_t bytes = ((uint32_t)number_at(format->bytes + 14, 2) + 7) / 8;
    const bool known = coding == WAVE_PCM ? bytes >= 1 && bytes <= 4
                                          : coding == WAVE_FLOAT && (bytes == 4 || bytes == 8);
    if (!known || channels == 0)
        return recording_refuse(
            self, "has WAV coding %u with %u channels of %u bits; save it as PCM or float",
            (unsigned)coding, channels, 8 * bytes);
    const char kind = coding == WAVE_FLOAT ? 'f' : bytes == 1 ? 'u' : 'i';
    self->type = (sample_type){channels % 2 == 0, kind, bytes, false, 0};
    self->channels = self->type.is_complex ? channels / 2 : channels;
    self->sample_rate = (double)number_at(format->bytes + 4, 4);
    self->rate_is_rounded = true;
    return true;
}

/* It is either a C struct, or XML in UTF-8 or UTF-16. */
static double centre_frequency(chunk *auxi) {
    const uint64_t binary = number_at(auxi->bytes + 32, 4);
    size_t length = 0;
    for (size_t i = 0; i < MOST_READ; i++)
        if (auxi->bytes[i])
            auxi->bytes[length++] = auxi->bytes[i];
    auxi->bytes[length] = '\0';
    const char *text = (const char *)auxi->bytes, *key = strstr(text, "CenterFreq=\"");
    return key                     ? (double)strtoull(strchr(key, '"') + 1, NULL, 10)
           : strstr(text, "<?xml") ? 0
                                   : (double)binary;
}

static bool ends_at(const recording *self, uint64_t end) {
    chunk next;
    end += end % 2;
    return (end >= self->file_bytes && end <= self->file_bytes + 1) ||
           (read_chunk(self, end, &next) && (next.start + next.length <= self->file_bytes ||
                                             is(&next, "data") || is(&next, "kiwi")));
}

static uint64_t data_length(recording *self, const chunk *data, uint64_t long_length) {
    const uint64_t rest = self->file_bytes - data->start;
    const uint64_t said =
        long_length > 0 && data->length == UINT32_MAX ? long_length : data->length;
    for (uint64_t length = said; length <= rest; length += WRAP)
        if (ends_at(self, data->start + length))
            return length;
    self->cut_short = said > rest && said != UINT32_MAX;
    /* A few bytes after a good length are a broken chunk, not samples. */
    return said > 0 && said <= rest && rest - said < MOST_READ ? said : rest;
}

static bool read_chunks(recording *self) {
    uint64_t long_length = 0;
    file_segment run = {0}; /* with the stamp for the next data, if there is one */
    bool is_kiwi = false, is_radio = false;
    chunk next;
    for (uint64_t at = 12; read_chunk(self, at, &next);
         at = next.start + next.length + next.length % 2) {
        if (is(&next, "fmt ") && self->type.bytes == 0 && !read_format(self, &next))
            return false;
        if (is(&next, "ds64"))
            long_length = number_at(next.bytes + 8, 8);
        if (is(&next, "auxi"))
            self->frequency = centre_frequency(&next);
        if (is(&next, "kiwi"))
            run = kiwi_read_stamp(self, next.bytes);
        is_kiwi |= is(&next, "kiwi");
        is_radio |= is_kiwi || is(&next, "auxi");
        if (!is(&next, "data") || self->type.bytes == 0)
            continue;
        run.byte = next.start;
        next.length = data_length(self, &next, long_length);
        if (!recording_add(self, run, next.length))
            return false;
        run.has_time = false;
    }
    self->may_be_real = self->type.is_complex && !is_radio;
    if (is_kiwi && self->segment_count > 0)
        kiwi_set_times(self);
    return true;
}

bool wav_open(recording *self) {
    chunk first;
    if (!read_chunk(self, 0, &first) ||
        !(is(&first, "RIFF") || is(&first, "RF64") || is(&first, "BW64")))
        return recording_refuse(
            self, "is not a RIFF or RF64 WAV file; if it is raw, rename it and set `format`");
    if (!read_chunks(self))
        return false;
    for (size_t i = 0; i < self->segment_count; i++)
        self->segments[i].frequency = self->frequency;
    return self->segment_count > 0 ||
           recording_refuse(self,
                            "has no WAV format chunk with data after it; record or copy it again");
}
