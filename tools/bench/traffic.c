/* Real signals against noise of the same values: dense traffic, and a recording of the user's. */
#include <math.h>
#include <string.h>

#include "tools/bench/rows.h"

enum { LOOP = 1 << 20 };

static uint64_t draw(uint64_t *state, uint64_t below) {
    return (next_bits(state) >> 11) % below;
}

static void shuffle(char *samples, size_t count, size_t bytes) {
    uint64_t state = 1;
    for (size_t i = count; i > 1; i--) {
        char *last = samples + (i - 1) * bytes, *other = samples + draw(&state, i) * bytes;
        for (size_t k = 0; k < bytes; k++) {
            const char kept = last[k];
            last[k] = other[k];
            other[k] = kept;
        }
    }
}

loop_rates measure_loop(workload *load, const void *samples, size_t count, double seconds) {
    load->signal =
        memcpy(allocate(count, load->info.sample_bytes), samples, count * load->info.sample_bytes);
    load->loop = load->apart = count;
    const effort own = measure_effort(load, FEED_BY_PUSH, seconds);
    loop_rates made = {own.rate, .cores = own.cores};
    load->info = info_of(load->instance);
    made.peaks = (double)load->info.peaks / (double)load->info.samples * (double)count;
    shuffle(load->signal, count, load->info.sample_bytes);
    made.shuffled = measure_rate(load, FEED_BY_PUSH, seconds);
    return made;
}

/* Makes one packet of unit power, and returns its length. */
typedef size_t packet_maker(const peaktag_reference *start, uint64_t *state, float complex *out);

/* The short training field, the long one, and up to 30 symbols with their cyclic prefixes. */
static size_t make_wifi(const peaktag_reference *start, uint64_t *state, float complex *out) {
    enum { SHORT = 16, FIELD = 160, PREFIX = 16, SYMBOL = 80 };
    const size_t length = 2ULL * FIELD + SYMBOL * (2 + draw(state, 29));
    noise_fill(out, length, NOISE_WHITE, draw(state, UINT32_MAX));
    for (size_t k = 0; k < FIELD; k++) {
        out[k] = out[k % SHORT];
        out[FIELD + k] = ((const float complex *)start->samples)[k];
    }
    for (size_t k = 2ULL * FIELD; k < length; k += SYMBOL)
        memcpy(out + k, out + k + SYMBOL - PREFIX, PREFIX * sizeof *out);
    return length;
}

/* At a sample for each chip: the preamble, and 112 bits by their pulses' positions. */
static size_t make_mode_s(const peaktag_reference *start, uint64_t *state, float complex *out) {
    enum { BITS = 112 };
    memcpy(out, start->samples, start->length * sizeof *out);
    for (size_t i = 0; i < BITS; i++) {
        const bool bit = draw(state, 2);
        out[start->length + 2 * i] = bit;
        out[start->length + 2 * i + 1] = !bit;
    }
    return start->length + 2ULL * BITS;
}

/* Packets are on about half of the time, 15 to 30 dB over the noise, and up to 50 kHz off. */
static void compare_traffic(const bench *self, const char *name, const char *own,
                            packet_maker *make) {
    enum { LONGEST = 4096 };
    workload load;
    require(workload_try_open(&load, &(workload_plan){&self->settings, own}));
    const peaktag_reference start = copy_reference(load.instance, 0);
    float complex *air = allocate(LOOP, sizeof *air), packet[LONGEST];
    noise_fill(air, LOOP, NOISE_WHITE, 1);
    size_t sent = 0;
    for (uint64_t place = LONGEST, state = 2; place + LONGEST < LOOP; sent++) {
        const size_t length = make(&start, &state, packet);
        const double step = ((double)draw(&state, 100000) - 50e3) / load.info.sample_rate;
        const double gain = pow(10, (double)(15 + draw(&state, 16)) / 20);
        for (size_t k = 0; k < length; k++)
            air[place + k] +=
                (float complex)(gain * packet[k] * cexp(2 * M_PI * I * step * (double)k));
        place += length + length / 2 + draw(&state, length);
    }
    const loop_rates rates = measure_loop(&load, air, LOOP, self->seconds);
    print_rates((measured){name, rates.own / 1e6},
                (measured){"its values shuffled", rates.shuffled / 1e6}, "MS/s");
    print_figure("peaks for each packet", rates.peaks / (double)sent, "");
    free((void *)start.samples);
    free(air);
    workload_close(&load);
}

void bench_traffic(const bench *self) {
    compare_traffic(self, "dense Wi-Fi", "find=wifi sample_rate=20e6", make_wifi);
    compare_traffic(self, "dense Mode S", "find=adsb sample_rate=2e6", make_mode_s);
}
