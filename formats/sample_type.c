#include "formats/sample_type.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

const char *const format_names[] = {"cf32", "ci16", "ci8", "cu8", "rf32", "ri16",
                                    "ri8",  "ci1",  "ci2", "ri1", "ri2",  NULL};

bool has_ending(const char *path, const char *endings) {
    for (size_t length; *endings; endings += length + strspn(endings + length, " ")) {
        length = strcspn(endings, " ");
        if (strlen(path) >= length && !strncasecmp(path + strlen(path) - length, endings, length))
            return true;
    }
    return false;
}

sample_type sample_type_named(const char *name) {
    const sample_type unknown = {0};
    if (!name[0] || !strchr("cr", name[0]) || !name[1] || !strchr("fiu", name[1]))
        return unknown;
    char *order = NULL;
    const unsigned long bits = strtoul(name + 2, &order, 10);
    if (name[1] == 'i' && (bits == 1 || bits == 2) && !*order)
        return (sample_type){name[0] == 'c', 'i', 1, .packed_bits = (uint32_t)bits};
    const bool exists = bits == 32 || (name[1] == 'f' ? bits == 64 : bits == 8 || bits == 16);
    if (!exists || (*order && strcmp(order, "_le") != 0 && strcmp(order, "_be") != 0))
        return unknown;
    return (sample_type){name[0] == 'c', name[1], (uint32_t)bits / 8,
                         bits > 8 && strcmp(order, "_be") == 0, 0};
}

bool is_format(sample_type type, sample_format format) {
    const sample_type other = sample_type_named(format_names[format]);
    return type.is_complex == other.is_complex && type.kind == other.kind &&
           type.bytes == other.bytes;
}

sample_format format_of(sample_type type) {
    for (sample_format format = FORMAT_CF32; format <= FORMAT_RI8; format++)
        if (is_format(type, format))
            return format;
    return type.is_complex ? FORMAT_CF32 : FORMAT_RF32;
}

/* These have one meaning wherever they are used. Any other ending gives way to `format`. */
#define SURE_ENDINGS                                                                               \
    ".cf64 .cf32 .fc32 .cfile .cs16 .ci16 .sc16 .cs8 .ci8 .sc8 .cu8 .rf32 .ri16 .ri8 .ci1 .ci2 "   \
    ".ri1 .ri2"

/* In URH's .complex16s and the like, the number counts the bits of I and Q together. */
static const struct {
    const char *type, *endings;
} aliases[] = {
    {"cf64", ".fc64"},           {"cf32", ".fc32 .cfile .complex"},
    {"ci32", ".cs32 .sc32"},     {"ci16", ".cs16 .sc16 .c16 .complex32s"},
    {"cu16", ".complex32u"},     {"ci8", ".cs8 .sc8 .c8 .complex16s"},
    {"cu8", ".uc8 .complex16u"},
};

sample_type sample_type_by_ending(const char *path, bool *is_hint) {
    *is_hint = !has_ending(path, SURE_ENDINGS);
    for (size_t i = 0; i < sizeof aliases / sizeof *aliases; i++)
        if (has_ending(path, aliases[i].endings))
            return sample_type_named(aliases[i].type);
    const char *dot = strrchr(basename(path), '.');
    char datatype[16] = ""; /* any of SigMF's serves as an ending */
    for (size_t i = 0; dot && dot[i + 1] && i < sizeof datatype - 1; i++)
        datatype[i] = (char)tolower((unsigned char)dot[i + 1]);
    return sample_type_named(datatype);
}
