/* A linear feedback shift register. liquid-dsp's msequence cannot make a code that a standard or a
 * user has fixed, as its releases read a polynomial differently. */
#ifndef HOST_DSP_WAVEFORMS_SHIFT_REGISTER_H
#define HOST_DSP_WAVEFORMS_SHIFT_REGISTER_H

#include <stddef.h>
#include <stdint.h>

#define STAGE(number) (1U << ((number) - 1))

/* Each field is a bit mask of stages. */
typedef struct {
    uint32_t taps;    /* whose sum feeds stage 1 */
    uint32_t ones;    /* that hold a 1 */
    uint32_t outputs; /* whose sum is the output */
} shift_register;

/* Full of ones, with its last stage as the output. */
static inline shift_register shift_register_of(uint32_t taps) {
    return (shift_register){taps, UINT32_MAX, STAGE(32 - __builtin_clz(taps))};
}

/* Adds its output to `bits`, which are one to a byte, after `skip` steps. */
static inline void shift_register_add(shift_register self, size_t skip, uint8_t *bits,
                                      size_t count) {
    for (size_t i = 0; i < skip + count; i++) {
        if (i >= skip)
            bits[i - skip] ^= (uint8_t)__builtin_parity(self.ones & self.outputs);
        self.ones = self.ones << 1 | (uint32_t)__builtin_parity(self.ones & self.taps);
    }
}

#endif
