/* Reads the protocols that `find` names, and merges them into the settings. */
#include "plugin/settings/protocol.h"

#include <math.h>
#include <string.h>

#include "plugin/limits.h"
#include "plugin/settings/catalogue.h"
#include "plugin/settings/entry.h"
#include "plugin/settings/text.h"

static int read_list(const protocol *self, const char *key, const char *text, double *numbers,
                     size_t most, size_t *count) {
    for (char *end = NULL; text && *text; text = end + (*end == ',')) {
        const double number = strtod(text, &end);
        if (end == text || *count == most || !(number > 0 && isfinite(number)))
            return fail_at(self->path, "%s takes up to %zu numbers over 0, in square brackets", key,
                           most);
        numbers[(*count)++] = number;
    }
    return PEAKTAG_OK;
}

static int check(protocol *self) {
    if (!is_plain_name(self->name) || (self->title && !is_plain_name(self->title)) ||
        (self->standard && !is_plain_name(self->standard)))
        return fail_at(self->path,
                       "a protocol's name, title and standard must each be 1 to %d "
                       "bytes of UTF-8, on one line",
                       MAX_NAME);
    if (!self->entries)
        return fail_at(self->path, "a protocol needs `references`; copy one that `peaktag "
                                   "protocols` lists, and change it");
    if (self->bandwidth == 0)
        return fail_at(self->path, "a protocol needs the width of its signal in Hz; add it, as in "
                                   "bandwidth = 12.5e3;");
    for (int list = 0; list < 2; list++)
        for (list_entry *each = list ? self->scan_entries : self->entries; each;
             each = each->next) {
            each->protocol = self;
            if (entry_is_live(each))
                return fail_at(each->origin, "a protocol takes no live reference; give a waveform");
        }
    TRY(read_list(self, "channels", self->channel_list, self->channels, MOST_PROTOCOL_CHANNELS,
                  &self->channel_count));
    return read_list(self, "frame_periods", self->period_list, self->periods, MOST_FRAME_PERIODS,
                     &self->period_count);
}

int protocol_read(settings *self, char *path) {
    protocol **link = &self->protocols;
    while (*link)
        link = &(*link)->next;
    protocol *own = *link = path ? calloc(1, sizeof *own) : NULL;
    if (!own) {
        free(path);
        return fail_memory("the protocols");
    }
    own->path = path;
    TRY(table_keep_text(&own->name, strndup(basename(path), catalogue_name_length(path))));
    TRY(settings_parse_protocol(self, own));
    return check(own);
}

/* A protocol that is named twice is read once. */
static int read_named(settings *self, const char *name, catalogue *known) {
    const char *found = NULL;
    const bool is_path = strchr(name, '/') || strcasestr(name, ".cfg");
    if (!is_path && !known->paths)
        TRY(catalogue_list(known));
    if (!is_path)
        TRY(catalogue_find(known, name, settings_origin(self, "find"), &found));
    char *path = found ? strdup(found) : text_path_from(self->find_file, name);
    for (const protocol *each = self->protocols; path && each; each = each->next)
        if (strcmp(each->path, path) == 0) {
            free(path);
            return PEAKTAG_OK;
        }
    return protocol_read(self, path);
}

/* An override may keep the brackets and quotes of a list. */
int protocols_read(settings *self) {
    static const char around[] = " []\"'";
    __attribute__((cleanup(catalogue_free))) catalogue known = {0};
    for (const char *at = self->find ? self->find : ""; *at; at += *at == ',') {
        const char *first = at + strspn(at, around), *end = at = first + strcspn(first, ",");
        while (end > first && strchr(around, end[-1]))
            end--;
        char *name = strndup(first, (size_t)(end - first));
        const int code = !name   ? fail_memory("the protocols")
                         : *name ? read_named(self, name, &known)
                                 : PEAKTAG_OK;
        free(name);
        TRY(code);
    }
    return PEAKTAG_OK;
}

static void take_entries(settings *self) {
    list_entry *own = self->entries, **link = &self->entries;
    for (protocol *each = self->protocols; each && !self->replaces_found; each = each->next) {
        list_entry **from =
            self->is_scan && each->scan_entries ? &each->scan_entries : &each->entries;
        for (*link = *from, *from = NULL; *link;)
            link = &(*link)->next;
    }
    *link = own;
}

static int mark_given(settings *self, const char *key, const protocol *by) {
    return table_keep_text(&self->origins[table_find(instance_table, key) - instance_table],
                           strdup(by->path));
}

/* A lone protocol's is a count, which then holds for any code or period that replaces its own. */
static int give_dwell(settings *self, const protocol *from) {
    const list_entry *first = from->entries;
    const waveform_kind *kind = first->waveform ? waveform_named(first->waveform) : NULL;
    const double period = kind ? 1e-3 * kind->milliseconds * first->request.repeat : 0;
    self->has_usual_dwell = true;
    if (self->protocols->next || period == 0) {
        self->dwell_seconds = from->dwell;
        return mark_given(self, "integrate.time", from);
    }
    self->periods = (uint32_t)fmin(fmax(round(from->dwell / period), 1), UINT32_MAX);
    return mark_given(self, "integrate.count", from);
}

/* One instance has one dwell. The longest serves the others, if it holds their periods. */
static int take_dwell(settings *self) {
    const protocol *first = self->protocols, *longest = first;
    for (const protocol *each = first; each; each = each->next) {
        if ((each->dwell > 0) != (first->dwell > 0))
            return settings_fail(self, "find",
                                 "%s is found in dwells and %s in bursts, so they cannot share a "
                                 "search; find them one at a time",
                                 (each->dwell > 0 ? each : first)->name,
                                 (each->dwell > 0 ? first : each)->name);
        longest = each->dwell > longest->dwell ? each : longest;
    }
    if (longest->dwell == 0)
        return PEAKTAG_OK;
    if (!settings_given(self, "integrate.count") && !settings_given(self, "integrate.time"))
        TRY(give_dwell(self, longest));
    if (settings_given(self, "integrate.carrier") || first->channel_count == 0)
        return PEAKTAG_OK;
    self->carrier = *first->channels;
    return mark_given(self, "integrate.carrier", first);
}

int protocols_apply(settings *self) {
    if (!self->protocols)
        return PEAKTAG_OK;
    TRY(take_dwell(self));
    take_entries(self);
    for (const protocol *each = self->protocols; each; each = each->next) {
        if (self->radio_frequency == 0 && !settings_given(self, "radio.frequency"))
            self->radio_frequency = each->radio_frequency;
        if (!settings_given(self, "radio.sample_rate"))
            self->radio_rate = fmax(self->radio_rate, each->radio_rate);
    }
    return PEAKTAG_OK;
}

bool protocols_have_derived(const settings *self, const char *key) {
    return (strcmp(key, "radio.frequency") == 0 && self->radio_frequency > 0) ||
           (strcmp(key, "radio.sample_rate") == 0 && self->radio_rate > 0);
}

/* A dwell's last lags read one period past its end. */
bool protocols_shorten_dwell(settings *self, uint64_t samples, uint32_t dwells) {
    if (!self->has_usual_dwell || self->protocols->next || self->period_samples == 0)
        return false;
    const double held = floor((((double)samples + 1) / self->period_samples - 1) / dwells);
    const uint32_t usual = self->periods;
    if (held >= 1)
        self->periods = (uint32_t)fmin(held, ceil((double)usual / dwells));
    return self->periods < usual;
}
