/* Adds the reference that an entry takes from a file, at the stream's sample rate. */
#include <math.h>
#include <string.h>

#include "host_dsp/math/energy.h"
#include "plugin/limits.h"
#include "plugin/settings/entry.h"
#include "readers/containers.h"

#define LEAST_KEPT 0.25 /* of its power, once it is resampled */

/* Returns false, with the file's fault set, unless it and the entry agree on what it holds. */
static bool settle(recording *file, const list_entry *entry) {
    const bool format_given = entry_gives(entry, "format");
    if (file->type.bytes == 0 && !format_given)
        return recording_refuse(
            file, "does not say its format; add format = \"cf32\" or another to its entry");
    if (file->type.bytes > 0 && !file->type_is_hint && format_given &&
        strcmp(recording_format_name(file), format_names[entry->format]) != 0)
        return recording_refuse(file, "is %s, but its entry says %s; remove `format`",
                                recording_format_name(file), format_names[entry->format]);
    if (file->channels > 1)
        return recording_refuse(file, "has %u channels; give a file of one", file->channels);
    if (!recording_settle(
            file, format_given ? format_names[entry->format] : recording_format_name(file), 1))
        return false;
    if (entry->start + entry->count > (double)file->count)
        return recording_refuse(file, "ends before that part does; lower `start` or `count`");
    if (entry->count == 0 && (file->spare_bytes > 0 || file->cut_short))
        return recording_refuse(file,
                                "ends in part of a %s sample; check its format, or copy it again",
                                recording_format_name(file));
    return true;
}

/* The file's rate / the stream's. A rate that only the file's name gives is ignored. */
static double step_of(const recording *file, double sample_rate) {
    const bool differs =
        file->sample_rate > 0 && !file->rate_is_hint &&
        fabs(file->sample_rate - sample_rate) >= fmax(file->rate_is_rounded, sample_rate * 1e-9);
    return differs ? file->sample_rate / sample_rate : 1;
}

/* `samples` has room for `length` and for `count`. Resampling leaves the first sample in place. */
static bool read_samples(recording *file, double start, size_t length, size_t count, double step,
                         cf32 *samples) {
    const number_range within = {(int64_t)start, (int64_t)start + (int64_t)length};
    const bool read = recording_resample(file, within, start, 1, length, samples, 1);
    if (!read || step == 1)
        return read;
    const double energy = energy_of(samples, length);
    return recording_resample(file, within, start, step, count, samples, 1) &&
           (!isless(energy_of(samples, count) * step, LEAST_KEPT * energy) ||
            recording_refuse(file,
                             "lies mostly outside the band of sample_rate = %.10g; raise that",
                             file->sample_rate / step));
}

static int add_samples(settings *self, const list_entry *entry, const char *name, recording *file) {
    const size_t length =
        (size_t)(entry->count > 0 ? entry->count : (double)file->count - entry->start);
    TRY(reference_check_length(length, entry->origin, name, entry->file));
    const double step = step_of(file, self->sample_rate);
    if (step > LARGEST_STEP || step < 1.0 / LARGEST_STEP)
        return reference_refuse(
            entry->origin, name, entry->file,
            "has %.10g samples a second, too far from sample_rate = %.10g; check both",
            file->sample_rate, self->sample_rate);
    const size_t count = (size_t)llround((double)length / step);
    TRY(reference_check_length(count, entry->origin, name, "resampled, it"));
    file->filter = step == 1 ? file->filter : resampler_make(step);
    cf32 *samples = malloc(max_u64(length, count) * sizeof *samples);
    const int code =
        !samples || (step != 1 && !file->filter.table) ? fail_memory("the references")
        : read_samples(file, entry->start, length, count, step, samples)
            ? reference_add(&self->references, name, samples, count, entry->origin, entry->file)
            : reference_refuse(entry->origin, name, entry->file, "%s", file->fault);
    free(samples);
    return code;
}

int file_entry_add(settings *self, const list_entry *entry) {
    TRY(entry_check_keys(entry, "a file", "name file ", "format start count "));
    /* An entry with no name takes its file's, without the ending. */
    char stem[MAX_NAME + 1];
    const char *base = basename(entry->file), *dot = strrchr(base, '.');
    (void)snprintf(stem, sizeof stem, "%.*s", (int)(dot > base ? dot - base : MAX_NAME), base);
    const char *name = entry->name ? entry->name : stem;
    recording file;
    const int code = recording_open(&file, entry->file) && settle(&file, entry)
                         ? add_samples(self, entry, name, &file)
                         : reference_refuse(entry->origin, name, entry->file, "%s", file.fault);
    recording_close(&file);
    return code;
}
