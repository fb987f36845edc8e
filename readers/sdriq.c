/* SDRangel's .sdriq: a header, and then I and Q as 16 bits each, or as 24 bits in 32. */
#include "readers/containers.h"

enum { RATE = 0, FREQUENCY = 4, TIME = 12, BITS = 20, CHECKSUM = 28 }; /* offsets in the header */

static bool is_plausible(const unsigned char *header) {
    const uint64_t bits = number_at(header + BITS, 4);
    return (bits == 16 || bits == 24) && number_at(header + RATE, 4) > 0;
}

/* The checksum is zlib's CRC-32. */
bool sdriq_is_intact(const unsigned char *header) {
    uint32_t sum = UINT32_MAX;
    for (int bit = 0; bit < 8 * CHECKSUM; bit++)
        sum = sum >> 1 ^ ((sum ^ header[bit / 8] >> bit % 8) & 1 ? 0xEDB88320 : 0);
    return is_plausible(header) && ~sum == number_at(header + CHECKSUM, 4);
}

/* Older releases count seconds, and newer ones milliseconds. 9e9 is the year 2255 in the one, near
 * where time_ns ends, and April 1970 in the other. Returns 0 if it is neither. */
static int64_t start_time(const unsigned char *header) {
    const uint64_t stamp = number_at(header + TIME, 8), limit = 9000000000;
    return (int64_t)(stamp < limit          ? stamp * 1000000000
                     : stamp < limit * 1000 ? stamp * 1000000
                                            : 0);
}

bool sdriq_open(recording *self) {
    unsigned char header[SDRIQ_HEADER];
    if (recording_peek(self, 0, header, sizeof header) < sizeof header || !is_plausible(header))
        return recording_refuse(self, "lacks SDRangel's header of 32 bytes; mend it with "
                                      "rescuesdriq or, if it is raw, rename it and set `format`");
    if (!sdriq_is_intact(header))
        self->warning = "has a header whose checksum is wrong; check the rate and the time";
    const bool wide = number_at(header + BITS, 4) == 24;
    self->type = sample_type_named(wide ? "ci32" : "ci16");
    self->type.headroom = wide ? 8 : 0;
    self->channels = 1;
    self->sample_rate = (double)number_at(header + RATE, 4);
    self->rate_is_rounded = true;
    const file_segment run = {.byte = SDRIQ_HEADER,
                              .has_time = start_time(header) > 0,
                              .time_ns = start_time(header),
                              .frequency = (double)number_at(header + FREQUENCY, 8)};
    return recording_add(self, run, self->file_bytes - SDRIQ_HEADER);
}
