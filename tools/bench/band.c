/* A narrow word in a wide capture, and on many carriers at once. */
#include "tools/bench/rows.h"

#define WORD_AT(keys)                                                                              \
    "references=({waveform=\"sync-word\";hex=\"1acffc1d\";modulation=\"gmsk\";" keys "})"
#define COHERENT "demodulate=false;"
#define WORD WORD_AT(COHERENT "symbol_rate=9600")
#define ONE_CORE " backend=cpu threads=1"
#define IN_20_MS "sample_rate=20e6 frequency.min=-5e3 frequency.max=5e3 "
#define IN_4_MS "sample_rate=4e6 frequency.min=-150e3 frequency.max=150e3 "
#define WHOLE_BAND "sample_rate=2.4e6 frequency=all "
#define NEAR IN_20_MS WORD
#define ANYWHERE WHOLE_BAND WORD
#define BLUETOOTH                                                                                  \
    "sample_rate=100e6 format=ci16 carriers.first=-40e6 carriers.step=2e6 carriers.count=40 "      \
    "frequency.min=-150e3 frequency.max=150e3 "                                                    \
    "references=({waveform=\"sync-word\";hex=\"6b7d9171\";modulation=\"gmsk\";" COHERENT           \
    "symbol_rate=1e6})"

/* In MS/s. */
static double fed_rate(const bench *self, const char *own, uint32_t symbol, feeding by) {
    workload load =
        workload_open(&(workload_plan){&self->settings, own, .symbol = symbol, .plants_own = true});
    const double rate = measure_rate(&load, by, self->seconds);
    workload_close(&load);
    return rate / 1e6;
}

static double rate_of(const bench *self, const char *own, uint32_t symbol) {
    return fed_rate(self, own, symbol, FEED_BY_PUSH);
}

void bench_band(const bench *self) {
    print_rates((measured){"9600 Bd in 20 MS/s, one thread", rate_of(self, NEAR ONE_CORE, 2083)},
                (measured){"real time", 20}, "MS/s");
    const measured rtl_sdr = {"real time", 2.4};
    print_rates(
        (measured){"anywhere in 2.4 MS/s, one thread", rate_of(self, ANYWHERE ONE_CORE, 250)},
        rtl_sdr, "MS/s");
    print_rates((measured){"the same on the best back end", rate_of(self, ANYWHERE, 250)}, rtl_sdr,
                "MS/s");
    print_rates((measured){"Bluetooth LE, 40 channels of ci16",
                           fed_rate(self, BLUETOOTH, 100, FEED_BY_COMMIT)},
                (measured){"real time", 100}, "MS/s");
}

static void compare_searches(const bench *self, const char *name, const char *both,
                             const char *coherent, uint32_t symbol) {
    print_rates((measured){name, rate_of(self, both, symbol)},
                (measured){"coherent alone", rate_of(self, coherent, symbol)}, "MS/s");
}

#define BOTH_AND_COHERENT(own, keys) own WORD_AT(keys), own WORD_AT(COHERENT keys)
#define BY_SYMBOLS WHOLE_BAND WORD_AT("coherent=false;symbol_rate=9600")
#define COMPARE_WORDS(own)                                                                         \
    compare_searches(self, "both searches, anywhere in 2.4 MS/s",                                  \
                     BOTH_AND_COHERENT(own WHOLE_BAND, "symbol_rate=9600"), 250);                  \
    compare_searches(self, "both, 9600 Bd in 20 MS/s",                                             \
                     BOTH_AND_COHERENT(own IN_20_MS, "symbol_rate=9600"), 2083);                   \
    compare_searches(self, "both, 4 samples a symbol",                                             \
                     BOTH_AND_COHERENT(own IN_4_MS, "symbol_rate=1e6"), 4);                        \
    print_rates(                                                                                   \
        (measured){"by symbols alone, anywhere in 2.4 MS/s", rate_of(self, own BY_SYMBOLS, 250)},  \
        (measured){"real time", 2.4}, "MS/s")

void bench_words(const bench *self) {
    puts("on one thread:");
    COMPARE_WORDS("backend=cpu threads=1 ");
    if (!self->baselines)
        return;
    puts("on the GPU:");
    COMPARE_WORDS("backend=cuda ");
}
