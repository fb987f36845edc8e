/* Loads the references, and makes the checks that involve more than one key. */
#include "plugin/limits.h"
#include "plugin/settings/dwell.h"
#include "plugin/settings/entry.h"
#include "plugin/settings/protocol.h"

static int check_bursts(const settings *self) {
    const char *key = self->burst_before    ? "burst.before"
                      : self->burst_correct ? "burst.correct"
                                            : NULL;
    if (key && self->burst_length == 0)
        return settings_fail(self, key, "%s needs a length for the bursts; add burst.length", key);
    if (self->burst_length > 0 && self->burst_before >= self->burst_length)
        return settings_fail(self, "burst.before",
                             "burst.before = %u leaves the peak outside a burst of %u samples; "
                             "raise burst.length, which counts them too",
                             self->burst_before, self->burst_length);
    if (self->burst_length > 0 && self->report == REPORT_BEST)
        return settings_fail(self, "burst.length",
                             "bursts need report = \"peaks\"; change one of them");
    return PEAKTAG_OK;
}

static int settle_history(settings *self) {
    for (uint32_t i = 0; !settings_given(self, "history") && i < self->references.count; i++)
        self->history = (uint32_t)max_u64(self->history,
                                          divide_up(self->references.items[i].length, self->frame));
    if ((uint64_t)self->history * self->frame > MAX_HISTORY)
        return settings_fail(self, "history",
                             "history = %u frames of %u samples is over the limit of %d samples; "
                             "lower history",
                             self->history, self->frame, MAX_HISTORY);
    return PEAKTAG_OK;
}

static int check_together(settings *self) {
    if (self->references.count == 0 && !self->entries)
        return settings_fail(
            self, "references",
            "there are no references; name a protocol, as in find = \"adsb\", or add "
            "references = ( { name = \"sync\"; file = \"sync.cf32\"; } );");
    if (self->format > FORMAT_RI8)
        return settings_fail(self, "format",
                             "format = %s is packed, which only a recording can be; unpack the "
                             "samples, and set %ci8",
                             format_names[self->format], *format_names[self->format]);
    if (self->swap_iq && format_is_real(self->format))
        return settings_fail(self, "swap_iq", "swap_iq needs complex samples, not %s; remove it",
                             format_names[self->format]);
    const char *trace = self->scores ? "scores" : self->margins ? "margins" : NULL;
    if (self->report == REPORT_BEST && trace)
        return settings_fail(self, trace, "%s needs report = \"peaks\"; change one of them", trace);
    if (self->fft_size & (self->fft_size - 1))
        return settings_fail(self, "fft_size", "fft_size cannot be %u; make it a power of two",
                             self->fft_size);
    TRY(dwell_settle(self));
    TRY(check_bursts(self));
    return settle_history(self);
}

int settings_read(settings *self, const peaktag_setup *setup) {
    TRY(settings_read_keys(self, setup));
    TRY(protocols_read(self));
    return protocols_apply(self);
}

int settings_prepare(settings *self, const peaktag_setup *setup) {
    if (!settings_given(self, "sample_rate"))
        return settings_fail(self, "sample_rate",
                             "sample_rate is missing; set it, as in sample_rate = 4e6;");
    TRY(frequencies_settle(self));
    TRY(protocols_place(self));
    for (list_entry *entry = self->entries; entry; entry = entry->next)
        TRY(entry_is_live(entry) ? PEAKTAG_OK : entry_add(self, entry));
    TRY(protocols_check_made(self));
    /* The array's stride is the size that the caller's compiler gave the struct. */
    const char *next = (const char *)setup->references;
    for (size_t i = 0; i < setup->reference_count; i++) {
        TRY(reference_add_given(&self->references, (const peaktag_reference *)next));
        next += ((const peaktag_reference *)next)->size;
    }
    for (list_entry *entry = self->entries; entry; entry = entry->next)
        TRY(entry_is_live(entry) ? live_entry_check(self, entry) : PEAKTAG_OK);
    return check_together(self);
}
