#include "readers/recording.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host_dsp/math/samples.h"

const char *recording_format_name(const recording *self) {
    const uint32_t bits = self->type.packed_bits;
    return format_names[bits ? FORMAT_RI8 + bits + (self->type.is_complex ? 0 : 2)
                             : format_of(self->type)];
}

size_t recording_sample_bytes(const recording *self) {
    return (size_t)self->type.bytes * (self->type.is_complex ? 2 : 1) * self->channels;
}

bool recording_open_data(recording *self, const char *path) {
    struct stat status;
    self->descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (self->descriptor < 0 || fstat(self->descriptor, &status) != 0)
        return recording_refuse(self, "cannot be read (%m); check the path");
    self->file_bytes = (uint64_t)status.st_size;
    return S_ISREG(status.st_mode) ||
           recording_refuse(self, "is not a plain file; name a file of samples");
}

size_t recording_peek(const recording *self, uint64_t from, void *bytes, size_t count) {
    const ssize_t got = pread(self->descriptor, bytes, count, (off_t)from);
    return got > 0 ? (size_t)got : 0;
}

bool recording_add(recording *self, file_segment run, uint64_t bytes) {
    if ((self->segment_count & (self->segment_count + 1)) == 0) {
        file_segment *segments =
            realloc(self->segments, 2 * (self->segment_count + 1) * sizeof run);
        if (!segments)
            return recording_refuse(self,
                                    "has more parts than fit in memory; convert it to a raw file");
        self->segments = segments;
    }
    if (self->segment_count > 0) {
        const file_segment *last = &self->segments[self->segment_count - 1];
        const uint64_t end = last->index + last->count,
                       own = run.after_gap ? run.index : end - last->ahead;
        /* After a step back, the index is the file's own again once that has caught up. */
        run.index = own >= end ? own : max_u64(end, own + last->ahead);
        run.ahead = run.index - own;
        if (run.index < last->index || run.index > UINT64_MAX - (1ULL << 62))
            return recording_refuse(
                self, "has jumps in its index that add up to nearly 2^64; correct them");
    }
    run.position = self->count;
    const uint64_t growth = self->type.packed_bits ? 8 / self->type.packed_bits : 1;
    run.count = bytes * growth / recording_sample_bytes(self);
    self->spare_bytes = bytes * growth % recording_sample_bytes(self) / growth;
    self->count += run.count;
    self->segments[self->segment_count++] = run;
    return true;
}

bool recording_settle(recording *self, const char *format, uint32_t channels) {
    if (self->type.bytes == 0 || strcmp(recording_format_name(self), format) != 0)
        self->type = sample_type_named(format);
    if (self->channels == 0)
        self->channels = channels;
    return self->segment_count > 0 ||
           recording_add(self, (file_segment){.frequency = self->frequency}, self->file_bytes);
}

/* The last segment whose position, or index, is not past the one wanted. */
static const file_segment *find_segment(const recording *self, uint64_t wanted, bool by_index) {
    size_t low = 0;
    for (size_t high = self->segment_count; high - low > 1;) {
        const size_t middle = (low + high) / 2;
        const file_segment *run = &self->segments[middle];
        *((by_index ? run->index : run->position) <= wanted ? &low : &high) = middle;
    }
    return &self->segments[low];
}

const file_segment *recording_segment_at(const recording *self, uint64_t position) {
    return find_segment(self, position, false);
}

uint64_t recording_position_of(const recording *self, uint64_t index) {
    const file_segment *run = find_segment(self, index, true);
    return run->position + min_u64(index - min_u64(index, run->index), run->count);
}

/* IEEE 754's 16 bits: a sign, 5 of exponent and 10 of fraction. */
static float half_float(uint64_t bits) {
    const int exponent = (int)(bits >> 10 & 31), fraction = (int)(bits & 1023);
    const float size = exponent == 31  ? NAN
                       : exponent == 0 ? ldexpf((float)fraction, -24)
                                       : ldexpf((float)(1024 + fraction), exponent - 25);
    return bits >> 15 ? -size : size;
}

/* Scaled as the library scales its own formats. */
static float value_of(const unsigned char *bytes, sample_type type) {
    const uint64_t bits = number_in_order(bytes, type.bytes, type.big_endian);
    double wide = 0;
    float narrow = 0;
    memcpy(&wide, &bits, sizeof wide);
    memcpy(&narrow, &(uint32_t){(uint32_t)bits}, sizeof narrow);
    if (type.kind == 'f')
        return type.bytes == 8 ? (float)wide : type.bytes == 4 ? narrow : half_float(bits);
    const uint64_t half = 1ULL << (8 * type.bytes - 1);
    const double centred = type.kind == 'u' ? (double)(int64_t)(bits - half) + 0.5
                                            : (double)(int64_t)((bits ^ half) - half);
    return (float)(centred / (double)(half >> type.headroom));
}

static bool read_stored(recording *self, uint64_t from, size_t count, void *bytes) {
    for (size_t done = 0; done < count;) {
        const ssize_t got =
            pread(self->descriptor, (char *)bytes + done, count - done, (off_t)(from + done));
        if (got <= 0 && (got == 0 || errno != EINTR))
            return recording_refuse(self,
                                    "cannot be read to its end (%s); check the file and its disk",
                                    got == 0 ? "it has shrunk" : strerror(errno));
        done += got > 0 ? (size_t)got : 0;
    }
    return true;
}

void unpack_bits(const unsigned char *bytes, uint32_t bits, size_t first, size_t count,
                 int8_t *out) {
    static const int8_t levels[2][4] = {{1, 1, -1, -1}, {1, 3, -3, -1}}; /* by the top two bits */
    for (size_t i = 0, bit = first * bits; i < count; i++, bit += bits)
        out[i] = levels[bits - 1][(bytes[bit / 8] << bit % 8 >> 6) & 3];
}

/* A packed file is read as if it had a byte for each value. It has no header. */
static bool read_bytes(recording *self, uint64_t from, size_t count, void *out) {
    const uint32_t bits = self->type.packed_bits;
    if (bits == 0)
        return read_stored(self, from, count, out);
    unsigned char bytes[1 << 14];
    for (size_t done = 0, part; done < count; done += part) {
        const uint64_t bit = (from + done) * bits;
        part = min_u64(count - done, (sizeof bytes - 1) * 8 / bits);
        if (!read_stored(self, bit / 8, divide_up(bit % 8 + part * bits, 8), bytes))
            return false;
        unpack_bits(bytes, bits, bit % 8 / bits, part, (int8_t *)out + done);
    }
    return true;
}

static bool read_values(recording *self, uint64_t from, size_t count, void *out) {
    const sample_type type = self->type;
    const bool own_format = is_format(type, format_of(type));
    if (own_format && !type.big_endian)
        return read_bytes(self, from, count * type.bytes, out);
    unsigned char bytes[1 << 15] = {0};
    for (size_t done = 0, part; done < count; done += part) {
        part = min_u64(count - done, sizeof bytes / type.bytes);
        if (!read_bytes(self, from + done * type.bytes, part * type.bytes, bytes))
            return false;
        for (size_t i = 0; i < part; i++) {
            const float value = value_of(bytes + i * type.bytes, type);
            if (own_format && type.kind == 'i')
                ((int16_t *)out)[done + i] = (int16_t)(value * 32768);
            else
                ((float *)out)[done + i] = value;
        }
    }
    return true;
}

/* Interleaves the planes, which lie one after another with self->count values each. */
static bool read_planes(recording *self, uint64_t position, size_t count, char *samples) {
    const size_t bytes = recording_sample_bytes(self) / self->planes;
    const size_t out_bytes = format_bytes(format_of(self->type)) * self->channels / self->planes;
    _Alignas(float) char run[1 << 14] = {0};
    for (size_t done = 0, part; done < count; done += part) {
        part = min_u64(count - done, sizeof run / out_bytes);
        for (size_t plane = 0; plane < self->planes; plane++) {
            const uint64_t from =
                self->segments->byte + (plane * self->count + position + done) * bytes;
            if (!read_values(self, from, part * bytes / self->type.bytes, run))
                return false;
            for (size_t i = 0; i < part; i++)
                memcpy(samples + ((done + i) * self->planes + plane) * out_bytes,
                       run + i * out_bytes, out_bytes);
        }
    }
    return true;
}

bool recording_read(recording *self, uint64_t position, size_t count, void *samples) {
    if (self->planes)
        return read_planes(self, position, count, samples);
    const size_t bytes = recording_sample_bytes(self);
    const size_t out_bytes = format_bytes(format_of(self->type)) * self->channels;
    for (size_t done = 0, part; done < count; done += part) {
        const file_segment *run = recording_segment_at(self, position + done);
        const uint64_t into = position + done - run->position;
        part = min_u64(count - done, run->count - into);
        if (!read_values(self, run->byte + into * bytes, part * bytes / self->type.bytes,
                         (char *)samples + done * out_bytes))
            return false;
    }
    return true;
}

bool recording_resample(recording *self, number_range within, double position, double step,
                        size_t count, float complex *out, size_t stride) {
    const bool is_copy = step == 1 && fabs(position - round(position)) < 1e-6;
    const size_t half = is_copy ? 0 : self->filter.half;
    const int64_t begin = (int64_t)(is_copy ? round(position) : floor(position)) - (int64_t)half;
    const size_t span = (size_t)((double)(count - 1) * step) + 2 * half + 2;
    within.end = min_i64(within.end, (int64_t)self->count);
    const number_range held = range_overlap(within, (number_range){begin, begin + (int64_t)span});
    const sample_format format = format_of(self->type);
    char *raw = malloc(span * self->channels * format_bytes(format));
    float complex *padded = calloc(span, sizeof *padded);
    const bool read = raw && padded
                          ? recording_read(self, (uint64_t)held.first, range_count(held), raw)
                          : recording_refuse(self, "does not fit in memory");
    for (size_t channel = 0; read && channel < self->channels; channel++) {
        samples_scale(raw + channel * format_bytes(format), format, self->channels,
                      range_count(held), (float *)(padded + min_u64(held.first - begin, span)));
        for (size_t n = 0; is_copy && n < count; n++)
            out[n * stride + channel] = padded[n];
        if (!is_copy)
            resample(&self->filter, padded, position - (double)begin, step, count, out + channel,
                     stride);
    }
    free(raw);
    free(padded);
    return read;
}

void recording_close(recording *self) {
    if (self->descriptor >= 0)
        close(self->descriptor);
    free(self->segments);
    free(self->filter.table);
    free(self->data_path);
    free(self->metadata_path);
}
