/* The types of samples that files hold, by their names and by files' endings. */
#ifndef FORMATS_SAMPLE_TYPE_H
#define FORMATS_SAMPLE_TYPE_H

#include <math.h>

#include "backend/ring.h"

/* As SigMF names it: "ci16_le" is {true, 'i', 2, false}. `bytes` is 0 while it is not known. */
typedef struct {
    bool is_complex;
    char kind; /* 'f', 'i' or 'u' */
    uint32_t bytes;
    bool big_endian;
    uint32_t headroom;    /* bits of a whole number that lie above its full scale */
    uint32_t packed_bits; /* 1 or 2 in the file for each value, which is read as a byte; or 0 */
} sample_type;

/* Those of sample_format, and then the packed ones. */
extern const char *const format_names[];
sample_type sample_type_named(const char *name);
bool is_format(sample_type type, sample_format format); /* in either byte order */
sample_format format_of(sample_type type);              /* that it is read as */

/* The type that a path's ending names, if any. A hint may mean something else. */
sample_type sample_type_by_ending(const char *path, bool *is_hint);
/* Whether it has one of the endings, which have spaces between them, in any letter case. */
bool has_ending(const char *path, const char *endings);

/* One value of samples in a format that the library takes, with a full scale of 1; or 0 if it is
 * not finite. */
static inline float sample_value(sample_type type, const void *raw, size_t i) {
    const float value = type.kind == 'f'   ? ((const float *)raw)[i]
                        : type.bytes == 2  ? (float)((const int16_t *)raw)[i] / 32768
                        : type.kind == 'u' ? ((float)((const uint8_t *)raw)[i] - 127.5F) / 128
                                           : (float)((const int8_t *)raw)[i] / 128;
    return isfinite(value) ? value : 0;
}

#endif
