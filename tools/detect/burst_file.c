#include "tools/detect/burst_file.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "formats/metadata.h"
#include "tools/detect/growing_metadata.h"
#include "tools/outputs.h"

#define EXTENSION_VERSION "0.3.0" /* of docs/peaktag.sigmf-ext.md */
enum { SAMPLES_AT_A_TIME = 1 << 20, SAMPLE_BYTES = 2 * sizeof(float) };

struct burst_file {
    growing_metadata meta;
    draft data_name;
    mode_t data_mode;
    int data; /* -1 until there is a burst */
    bool failed;
    const input *from;
    double sample_rate, tuned;
    uint32_t length;
    bool is_corrected;
    uint64_t written;
};

/* Names one of the two files. Returns true if it exists and is not empty. */
static bool claim(draft *name, const char *given, const char *ending) {
    char path[PATH_MAX + 1];
    (void)snprintf(path, sizeof path, "%.*s%s", (int)(strlen(given) - strlen(ending)), given,
                   ending);
    draft_name(name, path);
    return output_claim("--bursts", path, false);
}

/* The files are an earlier run's only if the metadata says so. */
static void claim_pair(burst_file *self, const char *given) {
    const bool has_meta = claim(&self->meta.name, given, ".sigmf-meta"),
               has_data = claim(&self->data_name, given, ".sigmf-data");
    const char *path = has_meta ? self->meta.name.path : self->data_name.path;
    metadata old = {0};
    const char *recorder = has_meta && metadata_load(&old, path)
                               ? json_string_value(metadata_global(&old, "core:recorder"))
                               : NULL;
    const bool is_own = recorder && strcmp(recorder, "peaktag") == 0 &&
                        metadata_global(&old, "peaktag:corrected") &&
                        !metadata_global(&old, "core:dataset");
    metadata_free(&old);
    if ((has_meta || has_data) && !is_own)
        exit_usage("%s belongs to a recording that %s; give --bursts another name, or remove it",
                   path,
                   has_meta ? "--bursts did not write" : "has no metadata to say who wrote it");
}

static void check_indices(const input *from) {
    for (peaktag_segment each = {0}; each.position + each.count < from->info.samples;) {
        each = input_segment(from, each.position + each.count);
        if (each.index + each.count > 1ULL << 63)
            exit_usage(
                "--bursts cannot number samples past SigMF's last index, 2^63 - 1; lower the "
                "recording's core:offset or core:global_index");
    }
}

/* SigMF's own library cannot open an empty dataset, so there is none until there is a burst. */
static bool remove_samples(burst_file *self) {
    struct stat old;
    const bool has_old = lstat(self->data_name.path, &old) == 0 && S_ISREG(old.st_mode);
    self->data_mode = has_old ? old.st_mode & ACCESSPERMS : DEFFILEMODE;
    return !has_old || unlink(self->data_name.path) == 0;
}

/* A protocol's own frequency says nothing of where a recording was made. */
static double given_tuning(settings_options settings) {
    add_override(&settings, "find=");
    return setting_number(&settings, "radio.frequency");
}

burst_file *burst_file_begin(const char *path, const input *from, const peaktag_info *info,
                             const settings_options *settings) {
    if (info->burst_length == 0)
        exit_usage("--bursts needs to know how many samples to cut; add -s burst.length=COUNT");
    if (!has_ending(path, ".sigmf-meta .sigmf-data"))
        exit_usage("--bursts cannot write \"%s\"; end the name in .sigmf-meta", path);
    check_indices(from);
    burst_file *self = allocate(1, sizeof *self);
    *self = (burst_file){.data = -1,
                         .from = from,
                         .sample_rate = info->sample_rate,
                         .tuned = given_tuning(*settings),
                         .length = info->burst_length,
                         .is_corrected =
                             strcmp(setting_of(settings, "burst.correct").text, "true") == 0};
    claim_pair(self, path);
    self->meta.global =
        json_pack("{ss ss sf ss s[{ss ss sb}] sb sb}", "core:datatype", "cf32_le", "core:version",
                  "1.2.0", "core:sample_rate", self->sample_rate, "core:recorder", "peaktag",
                  "core:extensions", "name", "peaktag", "version", EXTENSION_VERSION, "optional",
                  true, "peaktag:corrected", (int)self->is_corrected, "core:metadata_only", true);
    if (!growing_rewrite(&self->meta, false) || !remove_samples(self))
        exit_usage("--bursts cannot write %s (%m); make room, or use a folder that you may write",
                   path);
    return self;
}

void burst_file_make_room(const burst_file *self, peaktag_output *out) {
    out->max_events = min_u64(out->max_events, divide_up(SAMPLES_AT_A_TIME, self->length));
    out->bursts = allocate(out->max_events * self->length, SAMPLE_BYTES);
}

/* 0 if the tuning is not known. A corrected burst has its carrier in the middle of the band. */
static double centre_of(const burst_file *self, const peaktag_event *peak) {
    const input *from = self->from;
    const double tuned = from->file
                             ? input_segment(from, input_position(from, peak->offset)).frequency
                             : self->tuned;
    return tuned == 0 ? 0 : tuned + (self->is_corrected ? peak->frequency : 0);
}

static json_t *annotation_of(const burst_file *self, const peaktag_event *peak, double centre) {
    const double own = peak->band_centre - (self->is_corrected ? peak->frequency : 0),
                 edge = self->sample_rate / 2;
    json_t *made = json_pack(
        "{sI sI ss ss sf sf si sI sf sf sf sf sf sf sb}", "core:sample_start",
        (json_int_t)self->written, "core:sample_count", (json_int_t)peak->burst_length,
        "core:label", peak->reference, "core:generator", "peaktag", "core:freq_lower_edge",
        centre + fmax(own - peak->bandwidth / 2, -edge), "core:freq_upper_edge",
        centre + fmin(own + peak->bandwidth / 2, edge), "peaktag:channel", (int)peak->channel,
        "peaktag:offset", (json_int_t)peak->offset, "peaktag:fraction", peak->fraction,
        "peaktag:frequency", peak->frequency, "peaktag:score", peak->score, "peaktag:phase",
        peak->phase, "peaktag:gain", peak->gain, "peaktag:peak_snr_db", peak->peak_snr_db,
        "peaktag:burst_is_short", (int)peak->burst_is_short);
    if (peak->has_delay)
        json_object_set_new(made, "peaktag:delay", json_real(peak->delay));
    if (peak->has_errors) {
        json_object_set_new(made, "peaktag:errors", json_integer(peak->errors));
        json_object_set_new(made, "peaktag:inverted", json_boolean(peak->inverted));
    }
    if (peak->has_drift)
        json_object_set_new(made, "peaktag:drift", json_real(peak->drift));
    if (peak->has_time)
        json_object_set_new(made, "peaktag:time_ns", json_integer(peak->time_ns));
    return made;
}

static bool write_samples(burst_file *self, const void *samples, size_t count) {
    if (self->data < 0)
        self->data = open(self->data_name.path, O_WRONLY | O_CREAT | O_CLOEXEC, self->data_mode);
    for (size_t done = 0; self->data >= 0 && done < count * SAMPLE_BYTES;) {
        const ssize_t put =
            write(self->data, (const char *)samples + done, count * SAMPLE_BYTES - done);
        if (put < 0)
            return false;
        done += (size_t)put;
    }
    return self->data >= 0;
}

static void say_failure(burst_file *self) {
    if (!self->failed)
        say("%s: cannot write any more bursts (%m), and keeps those so far; check the disk",
            self->meta.name.path);
    self->failed = true;
}

/* In this order, a kill leaves no samples under the wrong capture, and no annotation without its
 * samples. The first burst ends core:metadata_only. One that is not written whole is removed. */
bool burst_file_add(burst_file *self, const peaktag_output *out, size_t number) {
    const peaktag_event peak = input_restate(self->from, out->events[number]);
    if (peak.burst_length == 0 || self->failed)
        return !self->failed;
    const double centre = centre_of(self, &out->events[number]);
    json_t *capture = json_pack("{sI sI so*}", "core:sample_start", (json_int_t)self->written,
                                "core:global_index", (json_int_t)peak.burst_offset,
                                "core:frequency", centre != 0 ? json_real(centre) : NULL);
    const bool begun = growing_append(&self->meta, LIST_CAPTURES, capture);
    if (begun && write_samples(self, out->bursts + 2 * number * self->length, peak.burst_length) &&
        (json_object_del(self->meta.global, "core:metadata_only") != 0 ||
         growing_rewrite(&self->meta, true)) &&
        growing_append(&self->meta, LIST_ANNOTATIONS, annotation_of(self, &peak, centre))) {
        self->written += peak.burst_length;
        return true;
    }
    say_failure(self);
    if (begun &&
        (ftruncate(self->data, (off_t)self->written * SAMPLE_BYTES) == 0 || !self->written))
        (void)growing_retract(&self->meta, LIST_CAPTURES);
    return false;
}

/* The last rewrite only removes the padding, so the file is still valid if it fails. */
bool burst_file_finish(burst_file *self) {
    if (self->data >= 0 && close(self->data) != 0)
        say_failure(self);
    if (self->written > 0)
        (void)growing_rewrite(&self->meta, false);
    else if (self->failed)
        (void)remove_samples(self);
    if (fclose(self->meta.file) != 0)
        say_failure(self);
    const bool written = !self->failed;
    json_decref(self->meta.global);
    free(self);
    return written;
}
