#include "tools/detect/burst_file.h"

#include <errno.h>
#include <jansson.h>
#include <string.h>

enum { SAMPLES_AT_A_TIME = 1 << 20, SAMPLE_BYTES = 2 * sizeof(float) };

struct burst_file {
    char *meta_path, *data_path;
    FILE *meta, *data;
    int error;             /* the first errno */
    const recording *file; /* or NULL */
    double sample_rate, tuned;
    uint32_t length;
    bool is_corrected;
    json_t *captures, *annotations;
    uint64_t written;
};

static char *with_ending(const char *path, const char *ending) {
    const int stem = (int)strlen(path) - (has_ending(path, ".sigmf-meta .sigmf-data") ? 11 : 0);
    char *made = NULL;
    if (asprintf(&made, "%.*s%s", stem, path, ending) < 0)
        exit_running("out of memory");
    return made;
}

static FILE *create(const char *path) {
    FILE *file = fopen(path, "wbe");
    if (!file)
        exit_usage("--bursts cannot write %s (%m); use a folder that you may write", path);
    return file;
}

burst_file *burst_file_begin(const char *path, const input *from, const peaktag_info *info,
                             const settings_options *settings) {
    if (info->burst_length == 0)
        exit_usage("--bursts needs to know how many samples to cut; add -s burst.length=COUNT");
    if (!has_ending(path, ".sigmf-meta .sigmf-data"))
        exit_usage("--bursts cannot write \"%s\"; end the name in .sigmf-meta", path);
    burst_file *self = allocate(1, sizeof *self);
    *self = (burst_file){with_ending(path, ".sigmf-meta"),
                         with_ending(path, ".sigmf-data"),
                         .file = from->file,
                         .sample_rate = info->sample_rate,
                         .tuned = strtod(setting_of(settings, "radio.frequency").text, NULL),
                         .length = info->burst_length,
                         .is_corrected =
                             strcmp(setting_of(settings, "burst.correct").text, "true") == 0,
                         .captures = json_array(),
                         .annotations = json_array()};
    if (input_reads(from, self->meta_path) || input_reads(from, self->data_path))
        exit_usage("%s is the recording itself; give --bursts another name", path);
    require_writable("--bursts", self->meta_path);
    self->data = create(self->data_path);
    self->meta = create(self->meta_path);
    return self;
}

void burst_file_make_room(const burst_file *self, peaktag_output *out) {
    out->max_events = min_u64(out->max_events, divide_up(SAMPLES_AT_A_TIME, self->length));
    out->bursts = allocate(out->max_events * self->length, SAMPLE_BYTES);
}

/* A corrected burst has its carrier in the middle of the band. */
static json_t *capture_of(const burst_file *self, const peaktag_event *peak, double *centre) {
    const double tuned =
        self->file ? recording_piece_at(self->file, recording_place_of(self->file, peak->offset))
                         ->frequency
                   : self->tuned;
    json_t *capture = json_pack("{sIsI}", "core:sample_start", (json_int_t)self->written,
                                "core:global_index", (json_int_t)peak->burst_offset);
    *centre = tuned == 0 ? 0 : tuned + (self->is_corrected ? peak->frequency : 0);
    if (tuned != 0)
        json_object_set_new(capture, "core:frequency", json_real(*centre));
    return capture;
}

static json_t *annotation_of(const burst_file *self, const peaktag_event *peak, double centre) {
    json_t *made =
        json_pack("{sI sI ss ss sf sf si sI sf sf sf sf sf sf sb}", "core:sample_start",
                  (json_int_t)self->written, "core:sample_count", (json_int_t)peak->burst_length,
                  "core:label", peak->reference, "core:generator", "peaktag",
                  "core:freq_lower_edge", centre - self->sample_rate / 2, "core:freq_upper_edge",
                  centre + self->sample_rate / 2, "peaktag:channel", (int)peak->channel,
                  "peaktag:offset", (json_int_t)peak->offset, "peaktag:fraction", peak->fraction,
                  "peaktag:frequency", peak->frequency, "peaktag:score", peak->score,
                  "peaktag:phase", peak->phase, "peaktag:gain", peak->gain, "peaktag:peak_snr_db",
                  peak->peak_snr_db, "peaktag:burst_is_short", (int)peak->burst_is_short);
    if (peak->has_delay)
        json_object_set_new(made, "peaktag:delay", json_real(peak->delay));
    if (peak->has_time)
        json_object_set_new(made, "peaktag:time_ns", json_integer(peak->time_ns));
    return made;
}

void burst_file_add(burst_file *self, const peaktag_output *out, size_t number) {
    const peaktag_event *peak = &out->events[number];
    if (peak->burst_length == 0 || self->error)
        return;
    if (fwrite(out->bursts + 2 * number * self->length, SAMPLE_BYTES, peak->burst_length,
               self->data) != peak->burst_length) {
        self->error = errno;
        return;
    }
    double centre = 0;
    json_t *capture = capture_of(self, peak, &centre);
    if (json_array_append_new(self->captures, capture) != 0 ||
        json_array_append_new(self->annotations, annotation_of(self, peak, centre)) != 0)
        exit_running("out of memory for the bursts' metadata");
    self->written += peak->burst_length;
}

int burst_file_finish(burst_file *self) {
    json_t *root =
        json_pack("{s{ss ss sf ss s[{ss ss sb}] sb} so so}", "global", "core:datatype", "cf32_le",
                  "core:version", "1.2.0", "core:sample_rate", self->sample_rate, "core:recorder",
                  "peaktag", "core:extensions", "name", "peaktag", "version", PEAKTAG_VERSION,
                  "optional", true, "peaktag:corrected", (int)self->is_corrected, "captures",
                  self->captures, "annotations", self->annotations);
    bool written = root && json_dumpf(root, self->meta, JSON_INDENT(2)) == 0;
    written &= fclose(self->meta) == 0;
    written &= fclose(self->data) == 0;
    if (!written || self->error)
        say("%s: cannot write the bursts (%s); check the disk", self->meta_path,
            strerror(self->error ? self->error : errno));
    const int status = written && !self->error ? EXIT_SUCCESS : EXIT_RUNNING;
    json_decref(root);
    free(self->meta_path);
    free(self->data_path);
    free(self);
    return status;
}
