/* Passive radar at blah2's default size: blocks of 0.75 s at 2 MS/s, 411 delays, +-200 Hz and 410
 * taps of clutter. Three aircraft lie 50 to 70 dB under the direct signal. */
#include <math.h>

#include "tools/bench/rows.h"

#define RATE 2e6
#define SEARCH                                                                                     \
    "sample_rate=2e6 channels=2 overlap=16 frequency.min=-200 frequency.max=200 "                  \
    "references=({channel=0;length=1500000;lags={min=-10;max=400;};clutter={lags=401;};})"

enum { BLOCK = 1500000, AIRCRAFT = 3, APART = 40, BUILDINGS = 8 };

/* Each Doppler is a whole number of cycles in the loop. The delays are around FIRST_BURST. */
static void make_signal(workload *load) {
    const size_t count = load->loop = load->info.ring;
    float complex *sent = allocate(count, sizeof *sent), *noise = allocate(count, sizeof *noise);
    float complex(*both)[2] = load->signal = allocate(count, sizeof *both);
    noise_fill_symbols(sent, count, 2, 1);
    noise_fill(noise, count, NOISE_WHITE, 2);
    for (size_t n = 0; n < count; n++) {
        both[n][0] = sent[n] + 1e-3F * noise[(n + count / 2) % count];
        both[n][1] = sent[n] + 3e-3F * noise[n];
        for (size_t i = 1; i <= BUILDINGS; i++)
            both[n][1] += sent[(n + count - 5 * i * i) % count] * (0.2F / (float)i);
    }
    for (size_t i = 0; i < AIRCRAFT; i++) {
        const double cycles = round((150 - 130.0 * (double)i) / RATE * (double)count);
        const double complex step = cexp(2 * M_PI * I * cycles / (double)count);
        double complex gain = pow(10, -2.5 - 0.5 * (double)i);
        for (size_t n = 0; n < count; n++, gain *= step)
            both[n][1] +=
                (float complex)(gain * sent[(n + count - FIRST_BURST - APART * i + APART) % count]);
    }
    load->apart = BLOCK;
    load->leeway = APART;
    load->per_burst = AIRCRAFT;
    free(noise);
    free(sent);
}

/* As a multiple of real time. */
static double radar_speed(const bench *self, const char *own, feeding by) {
    workload load;
    require(workload_try_open(&load, &(workload_plan){&self->settings, own}));
    make_signal(&load);
    const double rate = measure_rate(&load, by, self->seconds);
    workload_close(&load);
    return rate / RATE;
}

double one_thread_radar(const bench *self) {
    return radar_speed(self, SEARCH " backend=cpu threads=1", FEED_BY_COMMIT);
}

static void print_speed(const char *name, double speed) {
    print_rates((measured){name, speed * RATE / 1e6}, (measured){"real time", RATE / 1e6}, "MS/s");
}

void bench_radar(const bench *self) {
    if (self->baselines) {
        print_speed("radar, commit", radar_speed(self, SEARCH " backend=cuda", FEED_BY_COMMIT));
        print_speed("radar, push", radar_speed(self, SEARCH " backend=cuda", FEED_BY_PUSH));
    }
    print_speed("cpu, one thread, radar", one_thread_radar(self));
}
