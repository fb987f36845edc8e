#include "plugin/settings/table.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "plugin/error.h"
#include "plugin/limits.h"
#include "plugin/settings/settings.h"

#define RECORD settings
#include "plugin/settings/rows.h"

const setting instance_table[] = {
    {"sample_rate", REAL(sample_rate, NULL, 1e-3, 1e12), "samples a second"},
    {"format", CHOICE(format, "cf32", format_names), "of the samples"},
    {"channels", WHOLE(channels, "1", 1, MAX_CHANNELS), "coherent inputs, interleaved"},
    {"report", CHOICE(report, "peaks", CHOICES("peaks", "best")), "what an event is"},
    {"frequency.min", REAL(frequency_min, "0", -1e12, 1e12), "lowest carrier offset, Hz"},
    {"frequency.max", REAL(frequency_max, "0", -1e12, 1e12), "highest carrier offset, Hz"},
    {"frequency.step", REAL(frequency_step, NULL, 1e-9, 1e12), "largest grid step, Hz"},
    {"threshold", REAL(threshold, NULL, 0, 1), "least score of a peak, in place of pfa"},
    {"pfa", REAL(pfa, "1e-9", 1e-30, 0.1), "false peaks for each sample and reference"},
    {"spacing", WHOLE(spacing, NULL, 1, MAX_SPACING), "least samples between peaks"},
    {"integrate.period", REAL(period, NULL, MIN_PERIOD, MAX_DWELL), "samples between repeats"},
    {"integrate.count", WHOLE(looks, NULL, 1, MAX_LOOKS), "periods in a dwell"},
    {"remove_dc", FLAG(remove_dc), "search the samples less their running mean"},
    {"swap_iq", FLAG(swap_iq), "search the samples with I and Q exchanged"},
    {"scores", FLAG(scores), "hand on s(n) with the samples"},
    {"frame", WHOLE(frame, "512", MIN_FRAME, MAX_FRAME), "samples in a frame"},
    {"history", WHOLE(history, "256", 0, (double)MAX_HISTORY / MIN_FRAME), "earlier frames kept"},
    {"backend", CHOICE(backend, "auto", CHOICES("auto", "cuda", "cpu", "liquid")), "what searches"},
    {"wait", CHOICE(wait, "sleep", CHOICES("sleep", "spin")), "how threads wait"},
    {"threads", WHOLE(threads, "0", 0, MAX_THREADS), "on the CPU; 0 is as many as help"},
    {"device", WHOLE(device, "0", 0, 1023), "which GPU"},
    {"fft_size", WHOLE(fft_size, NULL, 16, 8.0 * MAX_LENGTH), "points in a transform"},
    {"cuda.input", CHOICE(cuda_input, "host", CHOICES("host", "device")),
     "where the samples come from"},
    {"cuda.path", CHOICE(cuda_path, "auto", CHOICES("auto", "cufft")), "which kernels may run"},
    {"cuda.staging", CHOICE(cuda_staging, "auto", CHOICES("auto", "copy", "none")),
     "whether the GPU keeps its own copy of the ring"},
    {"cuda.timeout", REAL(cuda_timeout, "10", 1e-3, 1e9), "seconds that a job may go unanswered"},
    {"cuda.debug", FLAG(cuda_debug), "wait after each step, and name the one that fails"},
    {"cuda.library", TEXT(cuda_library), "where libpeaktag-cuda.so is"},
    {"radio.driver", TEXT(radio_driver), "SoapySDR's name for it"},
    {"radio.frequency", REAL(radio_frequency, NULL, 0, 1e12), "to tune it to, Hz"},
    {"radio.gain", REAL(radio_gain, NULL, -200, 200), "dB; automatic if not set"},
    {"radio.antenna", TEXT(radio_antenna), "its input"},
    {"radio.settings", TEXT(radio_settings), "its driver's own, as key=value, key=value"},
    {0},
};
_Static_assert(sizeof instance_table / sizeof *instance_table <= MAX_SETTINGS, "too many rows");

enum { LONGEST_KEY = 64 };

const setting *table_find(const setting *table, const char *key) {
    for (const setting *row = table; row->key; row++)
        if (strcmp(row->key, key) == 0)
            return row;
    return NULL;
}

/* Levenshtein's distance, ignoring case. */
static size_t edits_between(const char *typed, const char *known) {
    const size_t length = strnlen(known, LONGEST_KEY);
    size_t row[LONGEST_KEY + 1];
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (size_t i = 0; i < LONGEST_KEY && typed[i]; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            const size_t replace = diagonal + (tolower((unsigned char)typed[i]) != known[j - 1]);
            diagonal = row[j];
            row[j] = min_u64(replace, min_u64(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

/* A key that holds all that was typed, as "frequency.step" does "step", or that starts as it does,
 * beats any misspelling. */
static size_t distance_between(const char *typed, const char *known) {
    const bool related = strcasestr(known, typed) || strncasecmp(known, typed, 3) == 0;
    return edits_between(typed, known) + (related ? 0 : LONGEST_KEY);
}

int table_require(const setting *table, const char *key, const char *const *also,
                  const char *origin, const setting **row) {
    *row = table_find(table, key);
    if (*row)
        return PEAKTAG_OK;
    const char *nearest = table->key;
    for (; also && *also; also++)
        if (distance_between(key, *also) < distance_between(key, nearest))
            nearest = *also;
    for (const setting *known = table; known->key; known++)
        if (distance_between(key, known->key) < distance_between(key, nearest))
            nearest = known->key;
    return fail(PEAKTAG_ERROR_SETTINGS, "%s: unknown key \"%s\"; the nearest known key is \"%s\"",
                origin, key, nearest);
}

static bool holds_number(const setting *row) {
    return row->type == SETTING_REAL || row->type == SETTING_WHOLE || row->type == SETTING_LARGE;
}

static bool holds_text(const setting *row) {
    return row->type == SETTING_TEXT || row->type == SETTING_LIST;
}

static bool read_number(const char *text, double *number) {
    char *end = NULL;
    *number = strtod(text, &end);
    return end != text && *end == '\0';
}

setting_value table_read_text(const setting *row, const char *text) {
    setting_value value = {VALUE_TEXT, 0, text};
    if (holds_number(row) && read_number(text, &value.number))
        value.kind = VALUE_NUMBER;
    if (row->type == SETTING_FLAG && (!strcasecmp(text, "true") || !strcasecmp(text, "false")))
        value = (setting_value){VALUE_FLAG, !strcasecmp(text, "true"), text};
    return value;
}

/* SigMF spells the formats of several bytes with their order: "cf32_le". */
static bool names_choice(const setting *row, const char *text, const char *choice) {
    const size_t length = strlen(choice);
    return strncasecmp(text, choice, length) == 0 &&
           (!text[length] || (row->choices == format_names && !strcasecmp(text + length, "_le")));
}

static bool store(const setting *row, void *field, setting_value value) {
    const bool in_range =
        value.kind == VALUE_NUMBER && value.number >= row->least && value.number <= row->most;
    const bool whole = in_range && value.number == floor(value.number);
    if ((row->type == SETTING_REAL && in_range) || (row->type == SETTING_LARGE && whole)) {
        *(double *)field = value.number;
        return true;
    }
    if (row->type == SETTING_WHOLE && whole) {
        *(uint32_t *)field = (uint32_t)value.number;
        return true;
    }
    if (row->type == SETTING_FLAG && value.kind == VALUE_FLAG) {
        *(bool *)field = value.number != 0;
        return true;
    }
    for (uint32_t i = 0; row->choices && value.kind == VALUE_TEXT && row->choices[i]; i++) {
        if (names_choice(row, value.text, row->choices[i])) {
            *(uint32_t *)field = i;
            return true;
        }
    }
    return false;
}

static void describe_wanted(const setting *row, char *text, size_t capacity) {
    if (holds_number(row))
        (void)snprintf(text, capacity, "a %snumber from %.10g to %.10g",
                       row->type == SETTING_REAL ? "" : "whole ", row->least, row->most);
    else if (row->type == SETTING_FLAG)
        (void)snprintf(text, capacity, "true or false");
    else if (row->type == SETTING_TEXT)
        (void)snprintf(text, capacity, "text in double quotes");
    else if (row->type == SETTING_LIST)
        (void)snprintf(text, capacity, "a number, or several in square brackets");
    for (size_t i = 0, used = 0; row->choices && row->choices[i] && used < capacity; i++)
        used +=
            (size_t)snprintf(text + used, capacity - used, "%s\"%s\"",
                             i == 0 ? "" : (row->choices[i + 1] ? ", " : " or "), row->choices[i]);
}

static void describe_value(setting_value value, char *text, size_t capacity) {
    if (value.kind == VALUE_NUMBER)
        (void)snprintf(text, capacity, "%.12g", value.number);
    else if (value.kind == VALUE_TEXT)
        (void)snprintf(text, capacity, "\"%.60s\"", value.text);
    else if (value.kind == VALUE_FLAG)
        (void)snprintf(text, capacity, "%s", value.number != 0 ? "true" : "false");
    else
        (void)snprintf(text, capacity, "a list or a group");
}

int table_store(const setting *row, void *record, setting_value value, const char *origin) {
    void *field = (char *)record + row->offset;
    char given[80];
    describe_value(value, given, sizeof given);
    if (row->type == SETTING_LIST && value.kind == VALUE_NUMBER)
        value = (setting_value){VALUE_NUMBERS, 0, given};
    if ((holds_text(row) && value.kind == VALUE_TEXT) ||
        (row->type == SETTING_LIST && value.kind == VALUE_NUMBERS)) {
        free(*(char **)field);
        *(char **)field = strdup(value.text);
        return *(char **)field ? PEAKTAG_OK : fail_memory("the settings");
    }
    if (store(row, field, value))
        return PEAKTAG_OK;
    char wanted[256];
    describe_wanted(row, wanted, sizeof wanted);
    if (holds_number(row) && value.kind == VALUE_TEXT)
        return fail(PEAKTAG_ERROR_SETTINGS,
                    "%s: %s cannot be %s; " HOW_TO_WRITE_NUMBERS " or quotes", origin, row->key,
                    given);
    return fail(PEAKTAG_ERROR_SETTINGS, "%s: %s cannot be %s; make it %s (%s)", origin, row->key,
                given, wanted, row->meaning);
}

int table_store_defaults(const setting *table, void *record) {
    for (const setting *row = table; row->key; row++)
        if (row->initial)
            TRY(table_store(row, record, table_read_text(row, row->initial), "default"));
    return PEAKTAG_OK;
}

void table_free_texts(const setting *table, void *record) {
    for (const setting *row = table; row->key; row++)
        if (holds_text(row))
            free(*(char **)((char *)record + row->offset));
}

void table_print(const setting *row, const void *record, const char *quote, FILE *out) {
    const void *field = (const char *)record + row->offset;
    switch (row->type) {
    case SETTING_LARGE:
    case SETTING_REAL: (void)fprintf(out, "%.15g", *(const double *)field); break;
    case SETTING_WHOLE: (void)fprintf(out, "%u", *(const uint32_t *)field); break;
    case SETTING_FLAG: (void)fputs(*(const bool *)field ? "true" : "false", out); break;
    case SETTING_CHOICE:
        (void)fprintf(out, "%s%s%s", quote, row->choices[*(const uint32_t *)field], quote);
        break;
    case SETTING_LIST:
    case SETTING_TEXT: (void)fprintf(out, "%s%s%s", quote, *(char *const *)field, quote); break;
    }
}
