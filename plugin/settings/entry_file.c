/* A reference that is a recording, or a part of one. */
#include <math.h>
#include <string.h>

#include "host_dsp/math/samples.h"
#include "plugin/error.h"
#include "plugin/settings/entry.h"
#include "readers/open.h"

/* Returns false, with the file's fault set, unless it and the entry agree on what it holds. */
static bool settle(recording *file, const reference_entry *entry, double sample_rate) {
    const bool format_given = entry_gives(entry, "format");
    if (file->type.bytes == 0 && !format_given)
        return recording_refuse(
            file, "does not say its format; add format = \"cf32\" or another to its entry");
    if (file->type.bytes > 0 && !file->type_is_hint && format_given &&
        recording_format(file) != entry->format)
        return recording_refuse(file, "is %s, but its entry says %s; remove `format`",
                                format_names[recording_format(file)], format_names[entry->format]);
    if (file->sample_rate > 0 && !file->rate_is_hint &&
        fabs(file->sample_rate - sample_rate) >= fmax(file->rate_is_rounded, sample_rate * 1e-9))
        return recording_refuse(file,
                                "has %.10g samples a second, but sample_rate is %.10g; resample it",
                                file->sample_rate, sample_rate);
    if (file->channels > 1)
        return recording_refuse(file, "has %u channels; give a file of one", file->channels);
    if (!recording_settle(file, format_given ? entry->format : recording_format(file), 1))
        return false;
    if (entry->start + entry->count > (double)file->count)
        return recording_refuse(file, "ends before that part does; lower `start` or `count`");
    if (entry->count == 0 && (file->spare_bytes > 0 || file->cut_short))
        return recording_refuse(file,
                                "ends in part of a %s sample; check its format, or copy it again",
                                format_names[recording_format(file)]);
    return true;
}

static int add_samples(settings *self, const reference_entry *entry, const char *name,
                       recording *file) {
    const uint64_t start = (uint64_t)entry->start;
    const size_t length = entry->count > 0 ? (size_t)entry->count : file->count - start;
    TRY(reference_check_length(length, entry->origin, name, entry->file));
    const sample_format format = recording_format(file);
    void *raw = malloc(length * format_bytes(format));
    cf32 *samples = malloc(length * sizeof *samples);
    int code = PEAKTAG_OK;
    if (!raw || !samples)
        code = fail_memory("the references");
    else if (!recording_read(file, start, length, raw))
        code = reference_refuse(entry->origin, name, entry->file, file->fault);
    else if (samples_convert(raw, format, 1, length, samples) > 0)
        code = reference_refuse(entry->origin, name, entry->file, NOT_FINITE);
    else
        code = reference_add(&self->references, name, samples, length, entry->origin, entry->file);
    free(raw);
    free(samples);
    return code;
}

int entry_add_file(settings *self, const reference_entry *entry, const char *name) {
    recording file;
    const int code = recording_open(&file, entry->file) && settle(&file, entry, self->sample_rate)
                         ? add_samples(self, entry, name, &file)
                         : reference_refuse(entry->origin, name, entry->file, file.fault);
    recording_close(&file);
    return code;
}
