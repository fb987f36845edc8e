/* Where in the sampled band a protocol's references are searched for. */
#include <math.h>
#include <string.h>

#include "plugin/limits.h"
#include "plugin/settings/entry.h"
#include "plugin/settings/protocol.h"

static void mark_key(list_entry *entry, const char *key, bool is_given) {
    const uint64_t bit = 1ULL << (table_find(entry_table, key) - entry_table);
    entry->given = is_given ? entry->given | bit : entry->given & ~bit;
}

/* The same for every key that starts so. */
static void mark_keys(list_entry *entry, const char *start, bool is_given) {
    for (const setting *row = entry_table; row->key; row++)
        if (strncmp(row->key, start, strlen(start)) == 0)
            mark_key(entry, row->key, is_given);
}

static void set_range(const settings *self, list_entry *entry, double reach) {
    entry->frequency.max = fmin(reach, self->sample_rate / 2);
    entry->frequency.min = 0 - entry->frequency.max;
    mark_keys(entry, "frequency.m", true);
}

static int add_carrier(list_entry *entry, double offset) {
    const char *before = entry->frequency.listed;
    char *text = NULL;
    mark_key(entry, "carriers", true);
    const int length =
        asprintf(&text, "%s%s%.15g", before ? before : "", before ? "," : "", offset);
    return table_keep_text(&entry->frequency.listed, length < 0 ? NULL : text);
}

/* The furthest that a carrier may lie from the tuned frequency, with its signal in the band. */
static double furthest_carrier(const settings *self, const protocol *of) {
    return fmax(self->sample_rate - of->bandwidth, 0) / 2 + of->carrier_error;
}

/* A scan searches the whole band wherever it can. */
static int add_channels(const settings *self, list_entry *entry) {
    const protocol *of = entry->protocol;
    if (!settings_given(self, "radio.frequency") || (self->is_scan && of->dwell == 0))
        return PEAKTAG_OK;
    for (size_t i = 0; i < of->channel_count; i++) {
        const double offset = of->channels[i] - self->radio_frequency;
        if (fabs(offset) <= fmin(furthest_carrier(self, of), self->sample_rate / 2))
            TRY(add_carrier(entry, offset));
    }
    return PEAKTAG_OK;
}

static bool is_word(const list_entry *entry) {
    const waveform_kind *kind = entry->waveform ? waveform_named(entry->waveform) : NULL;
    return kind && waveform_has_symbols(kind);
}

/* A dwell over the whole band would take too long, so it stays about the band's middle. */
static int place_usually(const settings *self, list_entry *entry) {
    const protocol *of = entry->protocol;
    const bool is_real = format_is_real(self->format);
    const bool has_carriers = self->frequency.carriers || entry_gives(entry, "carriers") ||
                              entry_gives(entry, "carriers.first") ||
                              (is_real && entry_gives(entry, "shift"));
    if (!has_carriers && is_real && is_word(entry))
        return PEAKTAG_OK; /* it is in a receiver's audio */
    if (!has_carriers && !is_real)
        TRY(add_channels(self, entry));
    if (!has_carriers && is_real && of->dwell > 0)
        TRY(add_carrier(entry, self->sample_rate / 4));
    if (has_carriers || entry->frequency.listed || of->dwell > 0)
        set_range(self, entry, of->carrier_error);
    else if (is_real || furthest_carrier(self, of) >= self->sample_rate / 2)
        mark_key(entry, "frequency", true);
    else
        set_range(self, entry, furthest_carrier(self, of));
    return PEAKTAG_OK;
}

/* The settings' own keys override the entry's. */
static int place(const settings *self, list_entry *entry) {
    const protocol *of = entry->protocol;
    if (!settings_given(self, "spacing") && of->least_spacing > 0)
        entry->spacing =
            (uint32_t)fmax(fmin(of->least_spacing * self->sample_rate, MAX_SPACING), 1);
    if (settings_given(self, "frequency.step"))
        mark_keys(entry, "frequency.step", false);
    if (frequency_drifts(&self->frequency))
        mark_keys(entry, "frequency.drift", false);
    if (self->frequency.carriers)
        mark_keys(entry, "carriers", false);
    if (!frequencies_give_range(self, NULL))
        return frequencies_give_range(self, entry) ? PEAKTAG_OK : place_usually(self, entry);
    mark_key(entry, "frequency", false);
    mark_keys(entry, "frequency.m", false);
    mark_keys(entry, "carriers", false);
    return PEAKTAG_OK;
}

int protocols_place(settings *self) {
    for (list_entry *entry = self->entries; entry && entry->protocol; entry = entry->next) {
        const protocol *of = entry->protocol;
        self->is_too_slow = self->sample_rate < of->least_rate;
        if (self->is_too_slow)
            return settings_fail(self, "find",
                                 "%s needs at least %.10g samples a second, and sample_rate is "
                                 "%.10g; receive it at a higher rate",
                                 of->name, of->least_rate, self->sample_rate);
        TRY(place(self, entry));
    }
    return PEAKTAG_OK;
}

int protocols_check_made(settings *self) {
    for (const protocol *each = self->protocols; each && !self->replaces_found; each = each->next) {
        self->is_too_slow = each->references == 0;
        if (self->is_too_slow)
            return settings_fail(self, "find",
                                 "none of the references of %s fits in %.10g %s samples a second; "
                                 "receive it as IQ, at a higher rate",
                                 each->name, self->sample_rate, format_names[self->format]);
    }
    return PEAKTAG_OK;
}
