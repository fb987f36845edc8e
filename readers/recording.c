#include "readers/recording.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

sample_format recording_format(const recording *self) {
    return format_of(self->as_floats ? (sample_type){self->type.is_complex} : self->type);
}

const char *recording_format_name(const recording *self) {
    const uint32_t bits = self->type.packed_bits;
    return format_names[bits ? FORMAT_RI8 + bits + (self->type.is_complex ? 0 : 2)
                             : recording_format(self)];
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

bool recording_add(recording *self, recording_piece piece, uint64_t bytes) {
    if ((self->piece_count & (self->piece_count + 1)) == 0) {
        recording_piece *pieces = realloc(self->pieces, 2 * (self->piece_count + 1) * sizeof piece);
        if (!pieces)
            return recording_refuse(self,
                                    "has more parts than fit in memory; convert it to a raw file");
        self->pieces = pieces;
    }
    if (self->piece_count > 0) {
        const recording_piece *last = &self->pieces[self->piece_count - 1];
        const uint64_t end = last->index + last->count,
                       own = piece.after_gap ? piece.index : end - last->ahead;
        /* After a step back, it is the file's own again as soon as that has caught up. */
        piece.index = own >= end ? own : max_u64(end, own + last->ahead);
        piece.ahead = piece.index - own;
        if (piece.index < last->index || piece.index > UINT64_MAX - (1ULL << 62))
            return recording_refuse(
                self, "has jumps in its index that add up to nearly 2^64; correct them");
    }
    piece.place = self->count;
    const uint64_t growth = self->type.packed_bits ? 8 / self->type.packed_bits : 1;
    piece.count = bytes * growth / recording_sample_bytes(self);
    self->spare_bytes = bytes * growth % recording_sample_bytes(self) / growth;
    self->count += piece.count;
    self->pieces[self->piece_count++] = piece;
    return true;
}

bool recording_settle(recording *self, const char *format, uint32_t channels) {
    if (self->type.bytes == 0 || strcmp(recording_format_name(self), format) != 0)
        self->type = sample_type_named(format);
    if (self->channels == 0)
        self->channels = channels;
    return self->piece_count > 0 ||
           recording_add(self, (recording_piece){.frequency = self->frequency}, self->file_bytes);
}

/* The last piece whose place, or index, is not past the one wanted. */
static const recording_piece *find_piece(const recording *self, uint64_t wanted, bool by_index) {
    size_t low = 0;
    for (size_t high = self->piece_count; high - low > 1;) {
        const size_t middle = (low + high) / 2;
        const recording_piece *piece = &self->pieces[middle];
        if ((by_index ? piece->index : piece->place) <= wanted)
            low = middle;
        else
            high = middle;
    }
    return &self->pieces[low];
}

const recording_piece *recording_piece_at(const recording *self, uint64_t place) {
    return find_piece(self, place, false);
}

uint64_t recording_place_of(const recording *self, uint64_t index) {
    const recording_piece *piece = find_piece(self, index, true);
    return piece->place + min_u64(index - min_u64(index, piece->index), piece->count);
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
    const bool own_format = is_format(type, recording_format(self));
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

/* Interleaves the planes, of which the file's one piece has a run of self->count each. */
static bool read_planes(recording *self, uint64_t place, size_t count, char *samples) {
    const size_t bytes = recording_sample_bytes(self) / self->planes;
    const size_t out_bytes = format_bytes(recording_format(self)) * self->channels / self->planes;
    _Alignas(float) char run[1 << 14] = {0};
    for (size_t done = 0, part; done < count; done += part) {
        part = min_u64(count - done, sizeof run / out_bytes);
        for (size_t plane = 0; plane < self->planes; plane++) {
            const uint64_t from = self->pieces->byte + (plane * self->count + place + done) * bytes;
            if (!read_values(self, from, part * bytes / self->type.bytes, run))
                return false;
            for (size_t i = 0; i < part; i++)
                memcpy(samples + ((done + i) * self->planes + plane) * out_bytes,
                       run + i * out_bytes, out_bytes);
        }
    }
    return true;
}

bool recording_read(recording *self, uint64_t place, size_t count, void *samples) {
    if (self->planes)
        return read_planes(self, place, count, samples);
    const size_t bytes = recording_sample_bytes(self);
    const size_t out_bytes = format_bytes(recording_format(self)) * self->channels;
    for (size_t done = 0, part; done < count; done += part) {
        const recording_piece *piece = recording_piece_at(self, place + done);
        const uint64_t into = place + done - piece->place;
        part = min_u64(count - done, piece->count - into);
        if (!read_values(self, piece->byte + into * bytes, part * bytes / self->type.bytes,
                         (char *)samples + done * out_bytes))
            return false;
    }
    return true;
}

void recording_close(recording *self) {
    if (self->descriptor >= 0)
        close(self->descriptor);
    free(self->pieces);
    free(self->data_path);
    free(self->metadata_path);
}
