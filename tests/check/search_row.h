/* A row that drives one back end through its table, with no core. */
#ifndef TESTS_CHECK_SEARCH_ROW_H
#define TESTS_CHECK_SEARCH_ROW_H

#include "tests/check/lent_backend.h"

/* Counts that are left zero are 1, unless it says otherwise. */
typedef struct {
    const char *name;
    unsigned on;        /* the back ends that it is run on */
    const char *method; /* words that the bank's method must have, or NULL */
    uint32_t length;
    uint32_t lags; /* in each job, as far as the bank's limit allows; 0 for one whole frame */
    uint32_t jobs;
    uint32_t references, channels, bins;
    uint32_t frame; /* 0 for 200 */
    uint32_t fft_size;
    uint32_t denominator; /* of the grid; 0 for twice the FFT's size, which gives two classes */
    uint32_t periods;
    double period_samples;
    code_doppler_plan code_dopplers;
    bool best;
    float fixed_threshold; /* 0 makes every lag a candidate */
    float statistic;       /* if it is not 0, the jobs are whitened */
    bool nearest;
    bool screened;        /* and then the signal has many bursts about the threshold too */
    double band;          /* a reference's largest phase step; 0 for any angle */
    bool clicks;          /* impulses of many lengths and levels, which must be blanked */
    blanker_plan blanker; /* in place of the one that the references give */
    bool busy;            /* the first reference is sent over and over */
    bool remove_dc, swap_iq;
    bool finite; /* and then cf32 samples can be read where they lie */
    sample_format format;
    ring_staging staging;
    bool spin;
    uint32_t lengths; /* banks that search the same samples, each longer than the last */
    uint32_t columns; /* of a surface that the painter makes of the last channel; 0 for none */
} search_row;

/* Takes a search_row that is `on` just one back end. */
void search_row_run(const void *row);

#endif
