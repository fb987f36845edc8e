/* Every key that there is, and the records that hold their values. */
#include "plugin/settings/settings.h"

#include <stdlib.h>

#include "plugin/limits.h"

/* Shorthand for the rows of a table whose fields are in the struct that RECORD names. */
#define CHOICES(...) ((const char *const[]){__VA_ARGS__, NULL})
#define REAL(field, initial, least, most)                                                          \
    SETTING_REAL, offsetof(RECORD, field), initial, least, most, NULL
#define WHOLE(field, initial, least, most)                                                         \
    SETTING_WHOLE, offsetof(RECORD, field), initial, least, most, NULL
#define LARGE(field, least, most) SETTING_LARGE, offsetof(RECORD, field), NULL, least, most, NULL
#define FLAG(field) SETTING_FLAG, offsetof(RECORD, field), "false", 0, 0, NULL
#define FLAG_ON(field) SETTING_FLAG, offsetof(RECORD, field), "true", 0, 0, NULL
#define CHOICE(field, initial, choices)                                                            \
    SETTING_CHOICE, offsetof(RECORD, field), initial, 0, 0, choices
#define TEXT(field) SETTING_TEXT, offsetof(RECORD, field), NULL, 0, 0, NULL
#define LIST(field) SETTING_LIST, offsetof(RECORD, field), NULL, 0, 0, NULL

// clang-format off
#define FREQUENCY_ROWS                                                                             \
    {"frequency", CHOICE(frequency.all, NULL, CHOICES("all")),                                     \
     "the whole band; a range is frequency.min and .max, one offset is carriers, "                 \
     "and the tuning is radio.frequency"},                                                         \
    {"frequency.min", REAL(frequency.min, "0", -1e12, 1e12), "lowest carrier offset, Hz"},         \
    {"frequency.max", REAL(frequency.max, "0", -1e12, 1e12), "highest carrier offset, Hz"},        \
    {"frequency.step", REAL(frequency.step, NULL, 1e-9, 1e12), "largest grid step, Hz"},           \
    {"frequency.drift.min", REAL(frequency.drift_min, "0", -1e18, 1e18),                           \
     "lowest rate at which a carrier moves, Hz a second"},                                         \
    {"frequency.drift.max", REAL(frequency.drift_max, "0", -1e18, 1e18), "and the highest"},       \
    {"carriers", LIST(frequency.listed), "to search about, in Hz from the tuned frequency"},       \
    {"carriers.first", REAL(frequency.first_carrier, NULL, -1e12, 1e12), "or the first of them"},  \
    {"carriers.step", REAL(frequency.carrier_step, NULL, -1e12, 1e12), "from each to the next"},   \
    {"carriers.count", WHOLE(frequency.stepped_carriers, NULL, 1, MAX_SUBBANDS), "and how many"}
// clang-format on

#define RECORD settings
const setting instance_table[] = {
    {"sample_rate", REAL(sample_rate, NULL, 1e-3, 1e12), "samples a second"},
    {"format", CHOICE(format, "cf32", format_names), "of the samples"},
    {"channels", WHOLE(channels, "1", 1, MAX_CHANNELS), "coherent inputs, interleaved"},
    {"find", TEXT(find), "protocols to search for, with commas between"},
    {"report", CHOICE(report, "peaks", CHOICES("peaks", "best")), "what an event is"},
    FREQUENCY_ROWS,
    {"threshold", REAL(threshold, NULL, 0, 1), "least score of a peak, in place of pfa"},
    {"pfa", REAL(pfa, "1e-9", 1e-30, 0.1), "false peaks for each sample and reference"},
    {"spacing", WHOLE(spacing, NULL, 1, MAX_SPACING), "least samples between peaks"},
    {"overlap", WHOLE(overlap, "1", 1, MAX_OVERLAP),
     "most signals of one reference within spacing"},
    {"integrate.period", REAL(period_samples, NULL, MIN_PERIOD, MAX_DWELL),
     "samples between repeats"},
    {"integrate.count", WHOLE(periods, NULL, 1, MAX_PERIODS), "periods in a dwell"},
    {"integrate.time", REAL(dwell_seconds, NULL, 1e-9, 1e9),
     "seconds in a dwell, in place of count"},
    {"integrate.carrier", REAL(carrier, NULL, 1e-3, 1e15), "on the air, Hz: the period follows it"},
    {"integrate.intermediate", REAL(intermediate, NULL, -1e12, 1e12),
     "where it lies in the samples, Hz"},
    {"burst.length", WHOLE(burst_length, NULL, 1, MAX_LENGTH), "samples to cut out with each peak"},
    {"burst.before", WHOLE(burst_before, "0", 0, MAX_LENGTH), "of those, ahead of its offset"},
    {"burst.correct", FLAG(burst_correct), "take its fraction, frequency, phase and gain out"},
    {"remove_dc", FLAG(remove_dc), "search the samples less their running mean"},
    {"swap_iq", FLAG(swap_iq), "search the samples with I and Q exchanged"},
    {"scores", FLAG(scores), "hand on s(n) with the samples"},
    {"margins", FLAG(margins), "hand on how near each frame comes to the threshold"},
    {"frame", WHOLE(frame, "512", MIN_FRAME, MAX_FRAME), "samples in a frame"},
    {"history", WHOLE(history, "256", 0, (double)MAX_HISTORY / MIN_FRAME), "earlier frames kept"},
    {"backend", CHOICE(backend, "auto", CHOICES("auto", "cuda", "cpu", "liquid")), "what searches"},
    {"wait", CHOICE(wait, "sleep", CHOICES("sleep", "spin")), "how threads wait"},
    {"threads", WHOLE(threads, "0", 0, MAX_THREADS), "on the CPU; 0 is as many as help"},
    {"device", WHOLE(device, "0", 0, 1023), "which GPU"},
    {"screen", SETTING_FLAG, offsetof(settings, screen), "true", 0, 0, NULL,
     "measure only what a cheaper test cannot rule out"},
    {"fft_size", WHOLE(fft_size, NULL, 16, 8.0 * MAX_LENGTH), "points in an FFT"},
    {"cuda.input", CHOICE(cuda_input, "host", CHOICES("host", "device")),
     "where the samples come from"},
    {"cuda.path", CHOICE(cuda_path, "auto", CHOICES("auto", "cufft")), "which kernels may run"},
    {"cuda.staging", CHOICE(cuda_staging, "auto", CHOICES("auto", "copy", "none")),
     "whether the GPU keeps its own copy of the ring"},
    {"cuda.confirm", CHOICE(cuda_confirm, "auto", CHOICES("auto", "device", "host")),
     "where candidates are fitted and confirmed"},
    {"cuda.timeout", REAL(cuda_timeout, "10", 1e-3, 1e9), "seconds that a job may go unanswered"},
    {"cuda.debug", FLAG(cuda_debug), "wait after each step, and name the one that fails"},
    {"cuda.library", TEXT(cuda_library), "where libpeaktag-cuda.so is"},
    {"radio.driver", TEXT(radio_driver), "SoapySDR's name for it"},
    {"radio.frequency", REAL(radio_frequency, NULL, 0, 1e12), "to tune it to, Hz"},
    {"radio.sample_rate", REAL(radio_rate, NULL, 1e-3, 1e12),
     "its rate, if sample_rate is not set"},
    {"radio.gain", REAL(radio_gain, NULL, -200, 200), "dB; automatic if not set"},
    {"radio.antenna", TEXT(radio_antenna), "its input"},
    {"radio.settings", TEXT(radio_settings), "its driver's own, as key=value, key=value"},
    {0},
};
_Static_assert(sizeof instance_table / sizeof *instance_table <= MAX_SETTINGS, "too many rows");

#undef RECORD
#define RECORD list_entry
const setting entry_table[] = {
    {"name", TEXT(name), "what events call it"},
    {"file", TEXT(file), "its samples"},
    {"format", CHOICE(format, "cf32", format_names), "of the file"},
    {"start", LARGE(start, 0, MAX_INDEX), "its first sample in the file"},
    {"count", LARGE(count, MIN_LENGTH, MAX_LENGTH), "its samples in the file"},
    {"channel", WHOLE(channel, NULL, 0, MAX_CHANNELS - 1), "whose blocks are the reference"},
    {"step", WHOLE(step, NULL, 1, MAX_LENGTH), "samples from each block to the next"},
    {"lags.min", LARGE(least_lag, -MAX_LAG, MAX_LAG), "the earliest delay, in samples"},
    {"lags.max", LARGE(most_lag, -MAX_LAG, MAX_LAG), "the latest"},
    {"clutter.lags", WHOLE(clutter_lags, NULL, 0, MAX_CLUTTER_WEIGHTS), "the last to take out"},
    {"clutter.frequency", REAL(clutter_frequency, NULL, 0, 1e12), "to each side of 0, Hz"},
    FREQUENCY_ROWS,
    {"waveform", TEXT(waveform), "a built-in waveform"},
    {"id", LIST(ids), "which of its family: 7, \"1-32\" or [2, 5]"},
    {"symbol_rate", REAL(request.symbol_rate, NULL, 1e-6, 1e12), "by default, the sample rate"},
    {"symbol_rate.min", REAL(request.least_rate, NULL, 1e-6, 1e12), "or the least that it may be"},
    {"symbol_rate.max", REAL(request.most_rate, NULL, 1e-6, 1e12), "and the most"},
    {"hex", TEXT(request.hex), "the bits, in hexadecimal"},
    {"bits", TEXT(request.bits), "the bits, as 0, 1, and x for one that is not known"},
    {"symbols", LIST(request.symbols), "or the levels: [3, -1, 1, -3]"},
    {"lsb_first", FLAG(request.lsb_first), "each number is sent from its last bit"},
    {"coding", CHOICE(request.coding, "nrz", CHOICES("nrz", "manchester", "nrzi")),
     "the line code: nrz, manchester or nrzi"},
    {"scrambler", LIST(request.scrambler), "the delays of a self-synchronising one: [12, 17]"},
    {"coherent", FLAG_ON(request.coherent), "search with the matched filter"},
    {"demodulate", FLAG_ON(request.demodulate), "search by envelope or discriminator"},
    {"modulation",
     CHOICE(request.modulation, "bpsk", CHOICES("bpsk", "qpsk", "fsk", "gmsk", "ook")),
     "bpsk, qpsk, fsk, gmsk or ook; GFSK is fsk with a gaussian pulse"},
    {"pulse", CHOICE(request.pulse, "rect", CHOICES("rect", "rrc", "rc", "gaussian")),
     "rect, rrc, rc, or gaussian for fsk"},
    {"rolloff", REAL(request.rolloff, "0.35", 0.01, 1), "of an rrc or rc pulse"},
    {"bt", REAL(request.bt, "0.5", 0.1, 1), "of a gaussian pulse"},
    {"deviation", REAL(request.deviation, NULL, -1e12, 1e12),
     "of fsk, in Hz each way; under 0, a 1 is the lower tone"},
    {"deviation.min", REAL(least_deviation, NULL, 1e-6, 1e12), "or the least that it may be"},
    {"deviation.max", REAL(most_deviation, NULL, 1e-6, 1e12), "and the most"},
    {"length", WHOLE(request.length, NULL, 2, MAX_LENGTH), "symbols in the sequence"},
    {"degree", WHOLE(request.degree, NULL, 2, 24), "stages in the shift register"},
    {"taps", LIST(request.taps), "the stages that feed back: [9, 5]"},
    {"subcarrier_spacing", REAL(request.subcarrier_spacing, NULL, 15e3, 960e3), "Hz"},
    {"bandwidth", REAL(request.bandwidth, NULL, 1e-6, 1e12), "of the sweep or the channel, Hz"},
    {"duration", REAL(request.duration, NULL, 1e-12, 1e6), "of one sweep, in seconds"},
    {"spreading_factor", WHOLE(request.spreading_factor, NULL, 2, 24), "LoRa's, for a duration"},
    {"down", FLAG(request.down), "sweep from high to low"},
    {"repeat", WHOLE(request.repeat, "1", 1, MAX_LENGTH), "times that it is sent in a row"},
    {"frame_length", WHOLE(request.frame_length, NULL, 2, MOST_WORD_SYMBOLS),
     "symbols from each repeat of a word to the next"},
    {"shift", REAL(request.shift, "0", -1e12, 1e12),
     "from the tuned frequency, Hz; for any waveform"},
    {0},
};
_Static_assert(sizeof entry_table / sizeof *entry_table <= MAX_SETTINGS, "too many rows");

const setting stage_table[] = {
    {"name", TEXT(name), "what messages call it"},
    {"library", TEXT(library), "its shared object"},
    {"arguments", TEXT(arguments), "for the stage itself to read"},
    {0},
};

#undef RECORD
#define RECORD protocol
const setting protocol_table[] = {
    {"title", TEXT(title), "what it is"},
    {"standard", TEXT(standard), "where its constants are from"},
    {"bandwidth", REAL(bandwidth, NULL, 1e-3, 1e12), "of its signal, Hz"},
    {"least_sample_rate", REAL(least_rate, NULL, 0, 1e12), "at which it can be found"},
    {"carrier_error", REAL(carrier_error, NULL, 0, 1e12), "that is usual, Hz to each side"},
    {"channels", LIST(channel_list), "its carriers on the air, Hz"},
    {"least_spacing", REAL(least_spacing, NULL, 0, 1e6), "seconds between tags in one band"},
    {"frame_periods", LIST(period_list), "seconds from one tag to the next"},
    {"dwell", REAL(dwell, NULL, 1e-9, 1e9), "seconds over which its codes are integrated"},
    {"radio.frequency", REAL(radio_frequency, NULL, 0, 1e12), "to tune a radio to, Hz"},
    {"radio.sample_rate", REAL(radio_rate, NULL, 1e-3, 1e12), "to run a radio at"},
    {0},
};

static const char *origin_of(const settings *self, const char *key) {
    const setting *row = table_find(instance_table, key);
    return row ? self->origins[row - instance_table] : NULL;
}

bool settings_given(const settings *self, const char *key) {
    return origin_of(self, key) != NULL;
}

const char *settings_origin(const settings *self, const char *key) {
    return settings_given(self, key) ? origin_of(self, key) : self->file ? self->file : "settings";
}

void settings_clear_list(list_entry **list, const setting *table) {
    for (list_entry *entry; (entry = *list); free(entry)) {
        *list = entry->next;
        table_free_texts(table, entry);
        free(entry->frequency.carriers);
        free(entry->origin);
    }
}

void settings_free(settings *self) {
    table_free_texts(instance_table, self);
    settings_clear_list(&self->entries, entry_table);
    settings_clear_list(&self->stages, stage_table);
    for (protocol *each; (each = self->protocols); free(each)) {
        self->protocols = each->next;
        table_free_texts(protocol_table, each);
        settings_clear_list(&each->entries, entry_table);
        settings_clear_list(&each->scan_entries, entry_table);
        free(each->name);
        free(each->path);
    }
    free(self->find_file);
    reference_list_free(&self->references);
    free(self->frequency.carriers);
    for (size_t i = 0; i < MAX_SETTINGS; i++)
        free(self->origins[i]);
    free(self->file);
    free(self->files_read);
}
