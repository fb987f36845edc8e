/* NumPy's .npy, versions 1 to 3: a mark, a length, a Python dictionary, and then the array.
 *
 *     {'descr': '<c8', 'fortran_order': False, 'shape': (20000, 2), }
 */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "readers/containers.h"

enum { VERSION = 6, LENGTH = 8, MOST_HEADER = 4096, MOST_CHANNELS = 64 };

/* Without its axes of length 1. */
typedef struct {
    uint64_t slow, fast; /* the lengths of the axes, as they vary through the file */
    size_t axes;
} array_shape;

static bool refuse_header(recording *self) {
    return recording_refuse(self, "has a broken NumPy header; save it again with numpy.save");
}

/* Returns "" if the key is absent. */
static const char *value_of_key(const char *header, const char *key) {
    const char *at = strstr(header, key);
    return at ? at + strlen(key) + strspn(at + strlen(key), "'\": ") : "";
}

static bool read_type(recording *self, const char *descr) {
    if (*descr == '[')
        return recording_refuse(self, "holds a structured array; save its samples as a plain "
                                      "one, such as x[\"i\"] + 1j * x[\"q\"]");
    const char *code = descr + strspn(descr, "<>|=");
    if (!isalpha((unsigned char)*code))
        return refuse_header(self);
    if (*code == 'O')
        return recording_refuse(self, "holds pickled Python objects; save an array of numbers, "
                                      "such as numpy.asarray(x, \"complex64\")");
    const bool is_complex = *code == 'c';
    const unsigned long bytes = strtoul(code + 1, NULL, 10) / (is_complex ? 2 : 1);
    const char kind = is_complex ? 'f' : *code;
    if (!strchr("fiu", kind) ||
        !(bytes == 2 || bytes == 4 || bytes == 8 || (bytes == 1 && kind != 'f')))
        return recording_refuse(self, "holds the NumPy type %.*s; save x.astype(\"complex64\")",
                                (int)min_u64(strcspn(descr, "'\""), 20), descr);
    self->type = (sample_type){is_complex, kind, (uint32_t)bytes, *descr == '>' && bytes > 1, 0};
    if (bytes == 8 && kind != 'f') /* Python's own whole numbers, such as a code's 1 and -1 */
        self->type = (sample_type){false, 'i', 8, *descr == '>', 63};
    return true;
}

static bool read_shape(recording *self, const char *header, array_shape *shape) {
    const char *at = value_of_key(header, "shape"), *order = value_of_key(header, "fortran_order");
    if (*at++ != '(' || (*order != 'T' && *order != 'F'))
        return refuse_header(self);
    uint64_t lengths[2] = {1, 1};
    for (char *end = NULL; isdigit((unsigned char)*at); at = end + strspn(end, "L, ")) {
        const uint64_t length = strtoull(at, &end, 10);
        if (length != 1 && shape->axes == 2)
            return recording_refuse(self, "has more than two axes; save it as samples by channels");
        if (length != 1)
            lengths[shape->axes++] = length;
    }
    const bool reversed = *order == 'T' && shape->axes == 2;
    shape->slow = lengths[reversed];
    shape->fast = lengths[!reversed];
    return *at == ')' || refuse_header(self);
}

/* Time is the longer axis, where the two cannot be mistaken. The other counts the columns. */
static bool add_array(recording *self, array_shape shape, uint64_t start) {
    const uint64_t shorter = min_u64(shape.slow, shape.fast),
                   longer = max_u64(shape.slow, shape.fast);
    const bool is_plain =
        shorter > 0 && shorter <= MOST_CHANNELS && longer > (shorter == 2 ? 2 : MOST_CHANNELS);
    if (shape.axes == 2 && !is_plain)
        return recording_refuse(
            self,
            "has axes of %" PRIu64 " and %" PRIu64 ", which are not plainly samples and "
            "up to %d channels; save one channel, or x.ravel() if the rows follow on",
            shorter, longer, MOST_CHANNELS);
    const uint32_t columns = shape.axes == 2 ? (uint32_t)shorter : 1;
    self->may_be_real = columns == 2 && !self->type.is_complex;
    self->type.is_complex |= self->may_be_real;
    self->channels = self->may_be_real ? 1 : columns;
    self->planes = shape.axes == 2 && shape.slow == columns ? columns : 0;
    const uint64_t count = self->planes ? shape.fast : shape.slow, rest = self->file_bytes - start;
    self->cut_short = count > rest / recording_sample_bytes(self);
    if (self->cut_short && self->planes)
        return recording_refuse(self, "ends before its last channel does; save or copy it again");
    if (!self->cut_short && count * recording_sample_bytes(self) < rest)
        return recording_refuse(self, "has more after its array; save one array in each file");
    return recording_add(self, (file_segment){.byte = start}, rest);
}

bool npy_open(recording *self) {
    unsigned char bytes[MOST_HEADER + 1] = {0};
    recording_peek(self, 0, bytes, MOST_HEADER);
    if (bytes[VERSION] > 3)
        return recording_refuse(self,
                                "is version %u of .npy, and 1 to 3 are known; save it raw, "
                                "with x.tofile()",
                                bytes[VERSION]);
    const size_t length_bytes = bytes[VERSION] == 1 ? 2 : 4;
    const uint64_t start = LENGTH + length_bytes + number_at(bytes + LENGTH, length_bytes);
    if (start > self->file_bytes)
        return refuse_header(self);
    bytes[min_u64(start, MOST_HEADER)] = '\0';
    const char *header = (const char *)bytes + LENGTH + length_bytes;
    array_shape shape = {0};
    self->is_numpy = true;
    return read_type(self, value_of_key(header, "descr")) && read_shape(self, header, &shape) &&
           add_array(self, shape, start);
}
