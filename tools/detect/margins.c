#include "tools/detect/margins.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

/* The library's default and limits. USUAL_HISTORY is in frames, and MOST_HISTORY in samples. */
enum { LEAST_FRAME = 16, USUAL_HISTORY = 256, MOST_HISTORY = 1 << 27 };
enum { MARGINS_AT_A_TIME = 65536, BLOCK = 32 };

dwell_shape dwell_shape_of(const settings_options *settings) {
    return (dwell_shape){setting_number(settings, "integrate.period"),
                         (uint32_t)fmax(setting_number(settings, "integrate.count"), 1)};
}

bool margins_exist(const settings_options *settings) {
    return strcmp(setting_of(settings, "report").text, "best") != 0;
}

void margins_ask(settings_options *settings, uint64_t apart) {
    add_override(settings, "margins=true");
    if (apart >= USUAL_FRAME || *setting_of(settings, "frame").text)
        return;
    uint32_t frame = USUAL_FRAME;
    while (frame > MAX(apart, LEAST_FRAME))
        frame /= 2;
    const short_text history = setting_of(settings, "history");
    const uint64_t earlier = *history.text ? strtoul(history.text, NULL, 10) : USUAL_HISTORY,
                   samples = (earlier + 1) * USUAL_FRAME;
    if (samples > MOST_HISTORY)
        return;
    add_number(settings, "frame", frame);
    add_number(settings, "history", (double)samples / frame - 1);
}

void margins_make_room(peaktag_output *out, uint32_t channels) {
    out->max_samples = MARGINS_AT_A_TIME / channels;
    out->margins = allocate(MARGINS_AT_A_TIME, sizeof *out->margins);
}

/* Nearly all margins are 0, so whole blocks are skipped. */
size_t margins_next(const float *margins, size_t from, size_t end) {
    static const unsigned char zeros[BLOCK * sizeof *margins];
    while (from + BLOCK <= end && memcmp((const char *)(margins + from), zeros, sizeof zeros) == 0)
        from += BLOCK;
    while (from < end && margins[from] == 0)
        from++;
    return from;
}

float margins_at(const peaktag_output *out, uint32_t channels, const peaktag_event *event) {
    const uint64_t sample = event->offset - out->offset;
    return sample < out->sample_count ? out->margins[sample * channels + event->channel] : 0;
}
