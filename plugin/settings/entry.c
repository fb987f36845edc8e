#include "plugin/settings/entry.h"

#include <math.h>
#include <string.h>

#include "plugin/limits.h"

enum { LEFT_OUT = 1 }; /* a protocol's reference that the samples cannot hold */

static bool is_of_frequency(const setting *row) {
    return row->offset - offsetof(list_entry, frequency) < sizeof(frequency_settings);
}

int entry_check_keys(const list_entry *entry, const char *what, const char *common,
                     const char *own) {
    char allowed[320], word[64]; /* each key lies between spaces */
    const int length = snprintf(allowed, sizeof allowed, " %s%s", own, common);
    for (const setting *row = entry_table; row->key; row++) {
        (void)snprintf(word, sizeof word, " %s ", row->key);
        const bool is_allowed =
            strstr(allowed, word) || (!entry_is_live(entry) && is_of_frequency(row));
        if (entry_gives(entry, row->key) && !is_allowed)
            return fail_at(entry->origin,
                           "references: %s takes no `%s`; remove it, and use only:%.*s", what,
                           row->key, length - 1, allowed);
    }
    return PEAKTAG_OK;
}

static int add_made(settings *self, const list_entry *entry, const waveform_kind *kind,
                    const char *name, const waveform_request *request, bool is_variant) {
    waveform made;
    int code = PEAKTAG_OK;
    const bool is_made = waveform_make(kind, request, &made);
    if (!is_made && made.is_too_wide && entry->protocol)
        code = LEFT_OUT;
    else if (!is_made)
        code = reference_refuse(entry->origin, name, kind->name, "%s", made.fault);
    else if (is_variant)
        code = reference_add_variant(&self->references, made.samples, entry->origin);
    else
        code = reference_add(&self->references, name, made.samples, made.length, entry->origin,
                             kind->name);
    if (code == PEAKTAG_OK) {
        reference *added = &self->references.items[self->references.count - 1];
        added->aliased = made.aliased;
        added->word = made.word;
        made.word = NULL;
    }
    free(made.samples);
    free(made.word);
    return code;
}

/* The RMS phase error, in radians, for each Hz of error in the FSK deviation. */
static double phase_spread(const reference *made, const waveform_request *request) {
    const double shift = 2 * M_PI * request->shift / request->sample_rate;
    double phase = 0, sum = 0, squares = 0;
    for (size_t k = 1; k < made->length; k++) {
        phase += remainder(cargf(made->samples[k] * conjf(made->samples[k - 1])) - shift, 2 * M_PI);
        sum += phase;
        squares += phase * phase;
    }
    return sqrt(fmax(squares - sum * sum / made->length, 0) / made->length) / request->deviation;
}

/* The middle deviation comes first. The variants are spaced so that a signal between two of them
 * has an RMS phase error of at most 0.3 radians, and loses 0.4 dB. */
static int add_deviations(settings *self, const list_entry *entry, const waveform_kind *kind,
                          const char *name, waveform_request request) {
    const double least = entry->least_deviation, most = entry->most_deviation, furthest = 0.3;
    if (request.modulation != MODULATION_FSK || request.deviation != 0 || least == 0 ||
        least > most || most >= self->sample_rate / 2)
        return reference_refuse(
            entry->origin, name, kind->name,
            "has a range of deviations, which needs modulation = \"fsk\" and "
            "deviation = { min = LOWER; max = HIGHER; }; under half of sample_rate");
    const double middle = request.deviation = (least + most) / 2;
    const int code = add_made(self, entry, kind, name, &request, false);
    if (code != PEAKTAG_OK)
        return code;
    const reference *first = &self->references.items[self->references.count - 1];
    if (first->word) {
        first->word->least_deviation = least / self->sample_rate;
        first->word->most_deviation = most / self->sample_rate;
    }
    if (request.is_audio || (first->word && !first->word->is_coherent))
        return PEAKTAG_OK;
    const double spread = phase_spread(first, &request);
    const double sides = ceil(((most - middle) * spread / furthest - 1) / 2);
    if (2 * sides + 1 > MAX_VARIANTS)
        return reference_refuse(entry->origin, name, kind->name,
                                "would need %.0f deviations, over the limit of %d; narrow their "
                                "range, or take fewer bits",
                                2 * sides + 1, MAX_VARIANTS);
    for (int step = -(int)sides; step <= (int)sides; step++) {
        request.deviation = middle + step * (most - least) / (2 * sides + 1);
        TRY(step == 0 ? PEAKTAG_OK : add_made(self, entry, kind, name, &request, true));
    }
    return PEAKTAG_OK;
}

/* Real samples are a receiver's audio, unless the signal is looked for on a carrier in them. */
static bool is_audio(const settings *self, const list_entry *entry) {
    const frequency_settings *range =
        entry_has_frequencies(entry) ? &entry->frequency : &self->frequency;
    return format_is_real(self->format) && entry->request.shift == 0 && !range->carriers &&
           !range->is_whole_band && (range->min < 0 ? range->max > 0 : range->max == 0);
}

/* With several ids, each name ends in its own, padded so that the names sort. */
static int add_waveform(settings *self, const list_entry *entry, const waveform_kind *kind, int id,
                        bool one_of_several) {
    char name[MAX_NAME + 32];
    const int width = kind->last_id > 9 && kind->milliseconds > 0 ? 2 : 1;
    const char *stem = entry->name ? entry->name : kind->name;
    if (one_of_several || (entry->ids && !entry->name))
        (void)snprintf(name, sizeof name, "%s%s%0*d", stem, entry->name ? "" : "_", width, id);
    else
        (void)snprintf(name, sizeof name, "%s", stem);
    waveform_request request = entry->request;
    request.sample_rate = self->sample_rate;
    request.longest = MAX_LENGTH;
    request.id = id;
    request.is_audio = is_audio(self, entry);
    request.gives_coherent = entry_gives(entry, "coherent");
    request.milliseconds = kind->milliseconds;
    request.prefers_symbols = self->is_scan;
    if (entry->protocol && (self->is_fixed || self->report == REPORT_BEST)) {
        request.coherent = true; /* these settings need it, and override the protocol */
        request.gives_coherent = false;
    }
    /* A discriminator's output has nothing of a signal that its protocol says is BPSK. */
    if (entry->protocol && request.is_audio && entry_gives(entry, "modulation") &&
        request.modulation == MODULATION_BPSK)
        return LEFT_OUT;
    if (entry_gives(entry, "deviation.min") || entry_gives(entry, "deviation.max"))
        return add_deviations(self, entry, kind, name, request);
    const int code = add_made(self, entry, kind, name, &request, false);
    if (code != PEAKTAG_OK)
        return code;

    /* NRZI starts from either level, and a carrier's phase serves for that only in BPSK. */
    request.starts_high = true;
    const bool has_two_forms =
        request.coding == CODING_NRZI && !request.is_audio && request.modulation != MODULATION_BPSK;
    return has_two_forms ? add_made(self, entry, kind, name, &request, true) : PEAKTAG_OK;
}

/* Reads "7" or "1-32", and moves *text past it and any comma. */
static bool read_range(const char **text, long *first, long *last) {
    char *end = NULL;
    *first = *last = strtol(*text, &end, 10);
    if (end != *text && *end == '-')
        *last = strtol(*text = end + 1, &end, 10);
    const bool whole = end != *text && (*end == '\0' || *end == ',') && *first <= *last;
    *text = end + (*end == ',');
    return whole;
}

static int add_family(settings *self, const list_entry *entry, const waveform_kind *kind) {
    TRY(entry_check_keys(entry, kind->name, "name waveform shift ", kind->keys));
    if (!entry->ids && !kind->needs_id)
        return add_waveform(self, entry, kind, 0, false);
    const char *text = entry->ids ? entry->ids : "";
    const bool several = *text && strpbrk(text + 1, ",-");
    do {
        long first = 0, last = 0;
        if (!read_range(&text, &first, &last) || first < kind->first_id || last > kind->last_id)
            return fail_at(entry->origin,
                           "references: %s needs an id from %d to %d; write id = 2, id = [1, 2] or "
                           "id = \"1-2\"",
                           kind->name, kind->first_id, kind->last_id);
        for (long id = first; id <= last; id++) {
            const reference_list *list = &self->references;
            const int code = add_waveform(self, entry, kind, (int)id, several);
            TRY(code != PEAKTAG_OK
                    ? code
                    : reference_check_room(list, (uint64_t)(last - id),
                                           list->items[list->count - 1].length, entry->origin));
        }
    } while (*text);
    return PEAKTAG_OK;
}

static int add_references(settings *self, const list_entry *entry) {
    if (entry_gives(entry, "clutter.lags") || entry_gives(entry, "clutter.frequency"))
        return fail_at(entry->origin, "references: clutter needs a live reference; remove it, or "
                                      "give the entry a `channel` as its only source");
    if (!entry->file == !entry->waveform)
        return fail_at(entry->origin, "references: an entry needs either a `file` or a `waveform`, "
                                      "or else a `channel`; give it one");
    if (entry->file)
        return file_entry_add(self, entry);
    const waveform_kind *kind = waveform_named(entry->waveform);
    if (kind)
        return add_family(self, entry, kind);
    return fail_at(entry->origin,
                   "references: there is no waveform \"%s\"; `peaktag waveform` lists them, and a "
                   "protocol goes in `find`",
                   entry->waveform);
}

/* References share a search if they point to the same frequencies. */
static const frequency_settings *first_equal(const settings *self, const frequency_settings *own,
                                             uint32_t before) {
    if (frequencies_are_equal(own, &self->frequency))
        return NULL;
    for (const reference *each = self->references.items; each < self->references.items + before;
         each++)
        if (each->frequency && frequencies_are_equal(own, each->frequency))
            return each->frequency;
    return own;
}

int entry_add(settings *self, list_entry *entry) {
    const uint32_t first = self->references.count;
    const bool has_own = entry_has_frequencies(entry);
    TRY(has_own ? entry_settle_frequencies(self, entry) : PEAKTAG_OK);
    TRY(add_references(self, entry));
    const frequency_settings *shared = has_own ? first_equal(self, &entry->frequency, first) : NULL;
    for (uint32_t i = first; i < self->references.count; i++) {
        self->references.items[i].frequency = shared;
        self->references.items[i].spacing = entry->spacing;
    }
    if (entry->protocol)
        entry->protocol->references += self->references.count - first;
    return PEAKTAG_OK;
}

void entry_describe_waveforms(FILE *out) {
    for (const waveform_kind *kind = waveform_kinds; kind->name; kind++)
        (void)fprintf(out, "%-12s%s\n%12skeys: %sshift\n", kind->name, kind->summary, "",
                      kind->keys);
    (void)fputc('\n', out);
    for (const setting *row = table_find(entry_table, "id"); row->key; row++)
        (void)fprintf(out, "%-20s%s%s%s\n", row->key, row->meaning,
                      row->initial ? "; by default " : "", row->initial ? row->initial : "");
}
