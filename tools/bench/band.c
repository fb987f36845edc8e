/* A narrow word in a wide capture, and on many carriers at once. */
#include "tools/bench/rows.h"

#define WORD_AT(keys)                                                                              \
    "references=({waveform=\"sync-word\";hex=\"1acffc1d\";modulation=\"gmsk\";" keys "})"
#define COHERENT "demodulate=false;"
#define WORD WORD_AT(COHERENT "symbol_rate=9600")
#define ONE_CORE " backend=cpu threads=1"
#define IN_20_MS "sample_rate=20e6 frequency.min=-5e3 frequency.max=5e3 "
#define WHOLE_BAND "sample_rate=2.4e6 frequency=all "
#define NEAR IN_20_MS WORD
#define ANYWHERE WHOLE_BAND WORD
#define BLUETOOTH                                                                                  \
    "sample_rate=100e6 format=ci16 carriers.first=-40e6 carriers.step=2e6 carriers.count=40 "      \
    "frequency.min=-150e3 frequency.max=150e3 "                                                    \
    "references=({waveform=\"sync-word\";hex=\"6b7d9171\";modulation=\"gmsk\";" COHERENT           \
    "symbol_rate=1e6})"

/* In MS/s. */
static double rate_of(const bench *self, const char *own, uint32_t symbol) {
    workload load =
        workload_open(&(workload_plan){&self->settings, own, .symbol = symbol, .plants_own = true});
    const double rate = measure_rate(&load, FEED_BY_PUSH, self->seconds);
    workload_close(&load);
    return rate / 1e6;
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
    print_rates((measured){"Bluetooth LE, 40 channels of ci16", rate_of(self, BLUETOOTH, 100)},
                (measured){"real time", 100}, "MS/s");
}

void bench_words(const bench *self) {
#define COMPARE(name, own, keys, symbol)                                                           \
    print_rates(                                                                                   \
        (measured){name, rate_of(self, own WORD_AT(keys) ONE_CORE, symbol)},                       \
        (measured){"coherent alone", rate_of(self, own WORD_AT(COHERENT keys) ONE_CORE, symbol)},  \
        "MS/s")
    COMPARE("both searches, anywhere in 2.4 MS/s", WHOLE_BAND, "symbol_rate=9600", 250);
    COMPARE("both, 9600 Bd in 20 MS/s", IN_20_MS, "symbol_rate=9600", 2083);
    COMPARE("both, 4 samples a symbol", "sample_rate=4e6 frequency.min=-150e3 frequency.max=150e3 ",
            "symbol_rate=1e6", 4);
    print_rates(
        (measured){
            "by symbols alone, anywhere in 2.4 MS/s",
            rate_of(self, WHOLE_BAND WORD_AT("coherent=false;symbol_rate=9600") ONE_CORE, 250)},
        (measured){"real time", 2.4}, "MS/s");
}
