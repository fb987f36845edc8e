/* SigMF: a pair of files by either name, or an archive that holds them. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "readers/containers.h"

enum { ENDING = 4 }; /* "meta" or "data" */

/* Leaves *value as it is if the key is absent. */
static bool read_whole(recording *self, const json_t *object, const char *key, uint64_t *value) {
    const json_t *found = json_object_get(object, key);
    return !found || json_is_null(found) || metadata_whole(found, value) ||
           recording_refuse(
               self, "has a %s that is not a whole number from 0 to 2^63 - 1; correct its metadata",
               key);
}

/* "2024-01-31T12:00:00.123456789Z" */
static bool read_time(const char *text, int64_t *time_ns) {
    struct tm date = {0};
    const char *rest = text ? strptime(text, "%Y-%m-%d", &date) : NULL;
    rest = rest && (*rest == 'T' || *rest == ' ') ? strptime(rest + 1, "%H:%M:%S", &date) : NULL;
    if (!rest || date.tm_year < 0 || date.tm_year > 350)
        return false;
    *time_ns = (int64_t)timegm(&date) * 1000000000;
    rest += *rest == '.';
    for (int64_t digit = 100000000; isdigit((unsigned char)*rest); digit /= 10)
        *time_ns += digit * (*rest++ - '0');
    rest = strptime(rest, "%z", &date);
    *time_ns -= date.tm_gmtoff * 1000000000LL;
    return rest && !*rest;
}

static bool read_global(recording *self, const json_t *global) {
    const char *type = json_string_value(json_object_get(global, "core:datatype"));
    self->type = sample_type_named(type ? type : "");
    if (self->type.bytes == 0)
        return recording_refuse(
            self, "has the core:datatype \"%.40s\"; make it one of SigMF's, such as \"cf32_le\"",
            type ? type : "");
    const json_t *rate = json_object_get(global, "core:sample_rate");
    self->sample_rate = json_number_value(rate);
    if (rate && !json_is_null(rate) && !(self->sample_rate > 0))
        return recording_refuse(
            self, "has a core:sample_rate that is not a number above 0; correct its metadata");
    uint64_t channels = 1;
    if (!read_whole(self, global, "core:num_channels", &channels) ||
        !read_whole(self, global, "core:offset", &self->first_number))
        return false;
    self->channels = (uint32_t)min_u64(channels, UINT16_MAX);
    return channels > 0 ||
           recording_refuse(self, "has a core:num_channels of 0; correct its metadata");
}

/* A capture starts a new stretch if the radio was retuned, or its global index jumps. Jumps in
 * time are found later, once the rate is known. */
static bool read_capture(recording *self, const json_t *capture, file_segment *run) {
    const file_segment *last =
        self->segment_count > 0 ? &self->segments[self->segment_count - 1] : NULL;
    const uint64_t counted = last ? last->index - last->ahead + last->count : self->first_number;
    uint64_t header = 0;
    run->index = counted;
    if (!read_whole(self, capture, "core:header_bytes", &header) ||
        !read_whole(self, capture, "core:global_index", &run->index))
        return false;
    run->byte += header;
    const json_t *tuned = json_object_get(capture, "core:frequency");
    run->frequency = tuned || !last ? json_number_value(tuned) : last->frequency;
    run->after_gap = last && (run->index != counted || run->frequency != last->frequency);
    const bool follows_on =
        last && !run->after_gap && json_object_get(capture, "core:global_index");
    const json_t *stamp = follows_on ? NULL : json_object_get(capture, "core:datetime");
    run->has_time = read_time(json_string_value(stamp), &run->time_ns);
    if (stamp && !run->has_time)
        self->warning = "has a core:datetime that is left out; write it as 2024-01-31T12:00:00Z";
    return true;
}

/* The bytes of the file that are still to be assigned, and the core:sample_start of position 0. */
typedef struct {
    uint64_t start, end, base;
} dataset;

/* Adds a capture's samples, which run up to the following capture or else to the end. */
static bool add_capture(recording *self, const json_t *capture, const json_t *following,
                        dataset *left) {
    file_segment run = {.byte = left->start};
    uint64_t next = UINT64_MAX;
    if (!read_capture(self, capture, &run) ||
        !read_whole(self, following, "core:sample_start", &next))
        return false;
    if (next < left->base + self->count || (next == UINT64_MAX && following))
        return recording_refuse(self, "has captures out of order; sort them by core:sample_start");
    run.byte = min_u64(run.byte, left->end);
    const size_t bytes = recording_sample_bytes(self);
    const uint64_t said = next - left->base - self->count, rest = left->end - run.byte;
    self->cut_short |= following && said > rest / bytes;
    left->start = run.byte + (said > rest / bytes ? rest : said * bytes);
    return recording_add(self, run, left->start - run.byte);
}

/* The samples are the file's bytes from `start`, up to self->file_bytes. */
static bool read_metadata(recording *self, metadata *about, uint64_t start) {
    const json_t *global = json_object_get(about->root, "global");
    json_t *capture = NULL;
    uint64_t trailing = 0, first = 0;
    metadata_rewind(about, about->captures);
    bool read =
        read_global(self, global) && read_whole(self, global, "core:trailing_bytes", &trailing) &&
        metadata_next(about, &capture) && read_whole(self, capture, "core:sample_start", &first);
    /* Some writers count captures from the file's start, although core:offset says otherwise. */
    dataset left = {start, self->file_bytes - min_u64(trailing, self->file_bytes - start),
                    first >= self->first_number ? self->first_number : 0};
    /* Samples before the first capture are treated as a capture with no fields. */
    if (read && (!capture || first > left.base))
        read = add_capture(self, NULL, capture, &left);
    for (json_t *following = NULL; read && capture; capture = following) {
        read = metadata_next(about, &following) && add_capture(self, capture, following, &left);
        json_decref(capture);
    }
    json_decref(capture);
    return read;
}

/* The other file's name, in the letter case of this one's. */
static char *with_ending(const char *path, const char *ending) {
    char *other = strdup(path);
    for (size_t i = 0, at = strlen(path) - ENDING; other && i < ENDING; i++, at++)
        other[at] = isupper((unsigned char)path[at]) ? (char)toupper(ending[i]) : ending[i];
    return other;
}

static bool open_pair(recording *self, const char *path, metadata *about) {
    self->metadata_path = with_ending(path, "meta");
    if (!metadata_load(about, self->metadata_path ? self->metadata_path : path))
        return false;
    /* What --bursts leaves when there are no peaks has no samples. */
    if (json_is_true(metadata_global(about, "core:metadata_only")) &&
        metadata_global(about, "peaktag:corrected"))
        return true;
    const char *named = json_string_value(metadata_global(about, "core:dataset"));
    if (named && strchr(named, '/'))
        return recording_refuse(self,
                                "has a core:dataset in another folder; put it beside the metadata");
    char *data = NULL;
    if (!named || has_ending(path, "data"))
        data = with_ending(path, "data");
    else if (asprintf(&data, "%.*s%s", (int)(basename(path) - path), path, named) < 0)
        data = NULL;
    self->data_path = data;
    if (data && recording_open_data(self, data))
        return true;
    const char *cause = data ? strdupa(self->fault) : "does not fit in memory";
    return recording_refuse(self, "has samples, %s, that %.200s", data ? data : path, cause);
}

bool sigmf_open(recording *self, const char *path) {
    metadata about = {0};
    uint64_t start = 0;
    const bool found = self->is_archive
                           ? recording_open_data(self, path) && unpack_sigmf(self, &about, &start)
                           : open_pair(self, path, &about);
    const bool opened = found && read_metadata(self, &about, start);
    if (*about.fault)
        memcpy(self->fault, about.fault, sizeof about.fault);
    metadata_free(&about);
    return opened;
}
