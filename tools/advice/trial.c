#include "tools/advice/trial.h"

#include <math.h>

#include "tools/detect/margins.h"

enum { EVENTS_AT_A_TIME = 64, CHUNK = 65536, BLOCK = 4096, PATIENCE_US = 20000 };

#define MOST_BYTES (1ULL << 30)

change_list changed(change_list before, const char *key, const char *value) {
    (void)snprintf(before.items[before.count++], sizeof *before.items, "%.30s=%.30s", key, value);
    return before;
}

change_list changed_number(change_list before, const char *key, double value) {
    return changed(before, key, formatted("%.10g", value).text);
}

short_text changes_as_flags(const change_list *changes) {
    short_text all = {""};
    for (size_t i = 0; i < changes->count; i++)
        all = formatted("%s%s-s %s", all.text, i > 0 ? " " : "", changes->items[i]);
    return all;
}

typedef struct {
    input *from;
    peaktag *instance;
    peaktag_info info;
    bool by_score, until_found;
    uint64_t quiet_from; /* a lag that passes from this index on starts a new run */
    trial_result result;
} trial;

static void note_peak(trial *self, const peaktag_event *peak) {
    trial_result *all = &self->result;
    const bool is_first = all->peaks++ == 0;
    all->lowest = is_first ? peak->frequency : fmin(all->lowest, peak->frequency);
    all->highest = is_first ? peak->frequency : fmax(all->highest, peak->frequency);
    if (is_first || (self->by_score ? peak->score > all->best.score
                                    : peak->peak_snr_db > all->best.peak_snr_db)) {
        all->best = *peak;
        all->best.reference = NULL;
        all->place = input_position(self->from, peak->offset);
    }
}

static void note_margins(trial *self, const peaktag_output *out, uint64_t end) {
    const size_t channels = self->info.channels, count = out->sample_count * channels;
    for (size_t i = margins_next(out->margins, 0, count); i < count;
         i = margins_next(out->margins, i + 1, count)) {
        const uint64_t index = out->offset + i / channels,
                       position = input_position(self->from, index);
        if (position >= end)
            return;
        if (out->margins[i] > self->result.margin) {
            self->result.margin = out->margins[i];
            self->result.nearest = position;
        }
        if (out->margins[i] >= 1 && index >= self->quiet_from) {
            self->result.passes++;
            self->quiet_from = index + self->info.shortest;
        }
    }
}

/* Searches the lags from one position to another. Returns whether it reached the end in time. */
static bool search_part(trial *self, uint64_t first, uint64_t end, double until,
                        peaktag_output *out) {
    input_seek(self->from, first, end - first + self->info.shortest);
    self->quiet_from = 0;
    int code = peaktag_reset(self->instance);
    for (uint64_t left = end - first; code == PEAKTAG_OK && seconds_now() < until &&
                                      !(self->until_found && self->result.peaks > 0);) {
        const int64_t timeout = self->from->feed(self->from, self->instance, CHUNK);
        code = peaktag_pull(self->instance, out, timeout != 0 ? PATIENCE_US : 0);
        for (size_t i = 0; code == PEAKTAG_OK && i < out->event_count; i++)
            if (out->events[i].kind == PEAKTAG_EVENT_PEAK)
                note_peak(self, &out->events[i]);
        if (code == PEAKTAG_OK && out->margins)
            note_margins(self, out, end);
        self->result.searched += min_u64(out->sample_count, left);
        left -= min_u64(out->sample_count, left);
    }
    return code == PEAKTAG_END;
}

trial_result trial_run(const trial_plan *plan, const change_list *changes, double until) {
    settings_options settings = *plan->settings;
    trial self = {plan->from, .until_found = plan->until_found};
    if (seconds_now() >= until || input_is_interrupted() ||
        settings.override_count + changes->count > MAX_OVERRIDES)
        return self.result;
    for (size_t i = 0; i < changes->count; i++)
        add_override(&settings, changes->items[i]);
    const peaktag_setup setup = setup_from(&settings);
    if (peaktag_open(&setup, &self.instance) < 0)
        return self.result;
    self.info = info_of(self.instance);
    self.by_score = plan->count > 0;
    peaktag_event events[EVENTS_AT_A_TIME];
    peaktag_output out = output_for(events, EVENTS_AT_A_TIME);
    if (*setting_of(&settings, "margins").text == 't')
        margins_make_room(&out, self.info.channels);
    const uint64_t end = plan->count > 0 ? plan->first + plan->count : plan->from->info.samples;
    if (self.info.host_bytes <= MOST_BYTES && search_part(&self, plan->first, end, until, &out) &&
        plan->count == 0 && plan->first > 0)
        search_part(&self, 0, plan->first, until, &out);
    free(out.margins);
    peaktag_close(self.instance);
    return self.result;
}

bool trial_find_strongest(input *from, double until, uint64_t *strongest) {
    const sample_type type = sample_type_named(from->info.format);
    void *block = allocate(BLOCK, from->info.sample_bytes);
    uint64_t position = 0;
    double highest = 0;
    input_seek(from, 0, from->info.samples);
    for (size_t count = 0; seconds_now() < until &&
                           peaktag_recording_read(from->file, block, BLOCK, &count) == PEAKTAG_OK;
         position += count) {
        double energy = 0;
        for (size_t i = 0; i < count * from->info.sample_bytes / type.bytes; i++)
            energy += pow(sample_value(type, block, i), 2);
        *strongest = energy > highest ? position : *strongest;
        highest = fmax(highest, energy);
    }
    free(block);
    return highest > 0 || position < from->info.samples;
}
