/* Whole numbers as files hold them, whatever this machine's byte order is. */
#ifndef READERS_BYTES_H
#define READERS_BYTES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

static inline uint64_t number_in_order(const unsigned char *bytes, size_t count, bool big_endian) {
    uint64_t value = 0;
    for (size_t i = 0; i < count; i++)
        value = value << 8 | bytes[big_endian ? i : count - 1 - i];
    return value;
}

static inline uint64_t number_at(const unsigned char *bytes, size_t count) {
    return number_in_order(bytes, count, false);
}

#endif
