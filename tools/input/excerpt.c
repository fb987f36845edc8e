#include "tools/input/excerpt.h"

#include "tools/progress.h"

enum { CHUNK = 65536 };

/* Every input feeds an instance, so the samples pass through one that looks for nothing. */
static peaktag *open_passage(const settings_options *given) {
    static const char *const kept[] = {"sample_rate", "format", "channels"};
    settings_options settings = {.overrides = {"backend=cpu", "threshold=1"}, .override_count = 2};
    for (size_t i = 0; i < sizeof kept / sizeof *kept; i++)
        if (*setting_of(given, kept[i]).text)
            add_setting(&settings, kept[i], setting_of(given, kept[i]).text);
    const peaktag_reference impulse = {sizeof impulse, "impulse", (const float[128]){1}, 64};
    peaktag_setup setup = setup_from(&settings);
    setup.references = &impulse;
    setup.reference_count = 1;
    peaktag *instance = NULL;
    require(peaktag_open(&setup, &instance));
    return instance;
}

void excerpt_read(excerpt *self, input *from, const settings_options *settings, uint64_t start,
                  size_t most) {
    peaktag *instance = open_passage(settings);
    if (start > 0)
        input_check_slice(from, start);
    if (from->file) {
        most = min_u64(most, from->info.samples - start);
        input_seek(from, start, most);
    }
    *self = (excerpt){.info = info_of(instance)};
    (void)snprintf(self->format, sizeof self->format, "%s", self->info.format);
    self->info.format = self->format;
    self->samples = allocate(most, self->info.sample_bytes);
    progress bar = progress_begin(most);
    peaktag_event events[64];
    peaktag_output out = output_for(events, sizeof events / sizeof *events);
    for (int code = PEAKTAG_OK; code == PEAKTAG_OK && (self->count < most || from->file);) {
        out.samples =
            self->count < most ? self->samples + self->count * self->info.sample_bytes : NULL;
        out.max_samples = most - self->count;
        require(code = peaktag_pull(instance, &out, from->feed(from, instance, CHUNK)));
        progress_show(&bar, self->count += out.sample_count, NULL);
    }
    progress_clear(&bar);
    input_say_warnings(from, instance);
    peaktag_close(instance);
}
