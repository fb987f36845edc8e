#include "plugin/settings/file_entry.h"

#include <math.h>
#include <string.h>

#include "host_dsp/math/energy.h"
#include "host_dsp/math/samples.h"
#include "plugin/limits.h"
#include "plugin/settings/entry_keys.h"
#include "readers/containers.h"
#include "readers/resample.h"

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

/* The file's samples for each of the stream's. A rate that only its name suggests is not taken. */
static double step_of(const recording *file, double sample_rate) {
    const bool differs =
        file->sample_rate > 0 && !file->rate_is_hint &&
        fabs(file->sample_rate - sample_rate) >= fmax(file->rate_is_rounded, sample_rate * 1e-9);
    return differs ? file->sample_rate / sample_rate : 1;
}

/* Its first sample stays where it is. */
static int add_resampled(settings *self, const list_entry *entry, const char *name,
                         const cf32 *samples, size_t length, double step) {
    if (step > LARGEST_STEP || step < 1.0 / LARGEST_STEP)
        return reference_refuse(
            entry->origin, name, entry->file,
            "has %.10g samples a second, too far from sample_rate = %.10g; check both",
            step * self->sample_rate, self->sample_rate);
    const size_t count = (size_t)llround((double)length / step);
    TRY(reference_check_length(count, entry->origin, name, "resampled, it"));
    const resampler between = resampler_make(step);
    cf32 *padded = calloc(length + 2 * between.half + 1, sizeof *padded);
    cf32 *made = malloc(count * sizeof *made);
    int code = between.table && padded && made ? PEAKTAG_OK : fail_memory("the references");
    if (code == PEAKTAG_OK) {
        memcpy(padded + between.half, samples, length * sizeof *samples);
        resample(&between, padded, (double)between.half, step, count, made, 1);
        code =
            energy_of(made, count) * step < LEAST_KEPT * energy_of(samples, length)
                ? reference_refuse(
                      entry->origin, name, entry->file,
                      "lies mostly outside the band of sample_rate = %.10g; raise that",
                      self->sample_rate)
                : reference_add(&self->references, name, made, count, entry->origin, entry->file);
    }
    free(between.table);
    free(padded);
    free(made);
    return code;
}

static int add_samples(settings *self, const list_entry *entry, const char *name, recording *file) {
    const uint64_t start = (uint64_t)entry->start;
    const size_t length = entry->count > 0 ? (size_t)entry->count : file->count - start;
    TRY(reference_check_length(length, entry->origin, name, entry->file));
    const sample_format format = recording_format(file);
    const double step = step_of(file, self->sample_rate);
    void *raw = malloc(length * format_bytes(format));
    cf32 *samples = malloc(length * sizeof *samples);
    int code = PEAKTAG_OK;
    if (!raw || !samples)
        code = fail_memory("the references");
    else if (!recording_read(file, start, length, raw))
        code = reference_refuse(entry->origin, name, entry->file, "%s", file->fault);
    else if (samples_convert(raw, format, 1, length, samples) > 0)
        code = reference_refuse(entry->origin, name, entry->file, NOT_FINITE);
    else if (step != 1)
        code = add_resampled(self, entry, name, samples, length, step);
    else
        code = reference_add(&self->references, name, samples, length, entry->origin, entry->file);
    free(raw);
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
