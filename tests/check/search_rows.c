/* The rows for the back ends. Each starts: name, back ends, method, length, lags. */
#include "rules/constants.h"
#include "tests/check/check.h"
#include "tests/check/search_row.h"

/* The fused method keeps all of its outputs for a short reference, three quarters for one of over a
 * fifth of the FFT, and half when it integrates. Each job has a whole segment and part of one. */
#define FUSED(size)                                                                                  \
    {"fused-" #size "-all", CUDA,      "fused, FFT " #size, 101,                                     \
     (size) + 77,           .bins = 3, .fft_size = (size)},                                          \
        {"fused-" #size "-most", CUDA, "fused, FFT " #size, (size) / 4 - 27, (size) - 77, .bins = 3, \
         .fft_size = (size)},                                                                        \
        {"fused-" #size "-dwell", CUDA,         "fused, FFT " #size,           101, .bins = 3,       \
         .fft_size = (size),      .periods = 3, .period_samples = (size) * 0.7}

#define SPLIT(size, on)                                                                            \
    {"split-" #size, on, "split, FFT " #size, 61, (size) + 77, .bins = 3, .fft_size = (size)}

#define SCREENED(name, on, size, length, ...)                                                      \
    {"screen-" name, on,        "screened",         length,                                        \
     __VA_ARGS__,    .jobs = 2, .fft_size = (size), .screened = true}

#define PARTITIONED(name, length, ...)                                                             \
    {"partitioned-" name, CUDA, "screened in", length, __VA_ARGS__, .jobs = 2, .screened = true}

#define FRAMES "a lone frame"

static const search_row ROWS[] = {
    {"shortest", EVERY, NULL, 8, 1501, .jobs = 5},
    {"long", EVERY, NULL, 1237, 3001, .jobs = 2, .format = FORMAT_CI16},
    {"rows", EVERY, NULL, 77, 1203, .jobs = 2, .references = 3, .channels = 2, .bins = 5},
    {"fixed-threshold", EVERY, NULL, 63, 1777, .jobs = 2, .references = 2, .bins = 3, .frame = 777,
     .fixed_threshold = 0.03F, .format = FORMAT_CU8},
    {"best", EVERY, NULL, 131, 1601, .jobs = 2, .references = 2, .bins = 3, .frame = 97,
     .best = true},
    {"best-unsplit", EVERY, NULL, 301, 1601, .frame = 300, .best = true, .format = FORMAT_RF32},
    {"planes", EVERY, NULL, 45, 451, .bins = 301, .format = FORMAT_CI8},
    {"dwells", EVERY, NULL, 53, .jobs = 2, .references = 2, .channels = 2, .bins = 3, .periods = 3,
     .period_samples = 333.4},
    {"dwell-planes", EVERY, NULL, 33, .bins = 259, .periods = 2, .period_samples = 101,
     .format = FORMAT_RI8},
    {"code-dopplers", EVERY, NULL, 53, .jobs = 2, .references = 2, .channels = 2, .bins = 7,
     .periods = 4, .period_samples = 333.4, .code_dopplers = {3, -4e-3, 5e-3}},
    {"one-period", EVERY, NULL, 99, .jobs = 2, .period_samples = 1500.5, .format = FORMAT_RI16},
    {"many-channels", EVERY, NULL, 77, 203, .jobs = 2, .channels = 300},
    {"in-place", CUDA | CUFFT, NULL, 77, 1203, .jobs = 2, .channels = 3, .staging = STAGING_NONE},
    {"chunks", CUFFT, "cuFFT 16384", 5003, 13001, .bins = 3, .fft_size = 16384},

    FUSED(1024),
    FUSED(2048),
    FUSED(4096),
    FUSED(8192),
    /* Few cards have the shared memory for these. The others run them by another method. */
    {"fused-16384-all", CUDA, "16384", 101, 16461, .bins = 3, .fft_size = 16384},
    {"fused-16384-most", CUDA, "16384", 4069, 16307, .bins = 3, .fft_size = 16384},
    {"fused-16384-dwell", CUDA, "16384", 101, .bins = 3, .fft_size = 16384, .periods = 3,
     .period_samples = 11468.8},

    /* These end in rows of 2,048, 4,096 and 8,192 points, and of 1,024 after two splits. With 48 KB
     * of shared memory, 8,192 points do not fit, and are split into rows of 512. */
    SPLIT(32768, CUDA | CUDA_48K),
    SPLIT(65536, CUDA | CUDA_48K),
    SPLIT(131072, CUDA | CUDA_48K),
    SPLIT(262144, CUDA),
    SPLIT(8192, CUDA_48K),
    {"split-dwell", CUDA_48K, "split", 61, .bins = 3, .fft_size = 8192, .periods = 3,
     .period_samples = 5734.4},
    {"split-dwell", CUDA, "split", 61, .jobs = 2, .references = 2, .bins = 5, .fft_size = 32768,
     .periods = 3, .period_samples = 33000.5, .code_dopplers = {2, -4e-5, 5e-5}},
    {"split-planes", CUDA, "split", 33, 1001, .references = 2, .bins = 259, .fft_size = 32768},

    /* With up to four row FFTs, every frame after the first takes one kernel. */
    {"frames-one-partition", CUDA, FRAMES, 101, .jobs = 6, .references = 2, .frame = 512},
    {"frames-partitions", CUDA, FRAMES, 2501, .jobs = 12, .bins = 3, .frame = 512},
    {"frames-odd", CUDA, FRAMES, 1999, .jobs = 40, .bins = 3, .frame = 97, .best = true,
     .format = FORMAT_CI8},
    {"frames-partial", CUDA, FRAMES, 1201, 77, .jobs = 12, .fixed_threshold = 1e-3F},
    {"frames-in-place", CUDA, FRAMES, 1201, .jobs = 6, .staging = STAGING_NONE},
    /* With more row FFTs it takes two kernels. With several channels it goes in steps, if the
     * batches are too large to be fused. */
    {"frames-bank", CUDA, FRAMES, 1101, .jobs = 8, .references = 3, .bins = 5, .frame = 512,
     .best = true},
    {"frames-bank-wide", CUDA, FRAMES, 301, 177, .jobs = 5, .references = 5, .bins = 251,
     .fixed_threshold = 0.02F},
    {"frames-steps", CUDA, FRAMES, 2501, .jobs = 12, .references = 2, .channels = 2, .bins = 5,
     .frame = 300, .fft_size = 32768, .denominator = 2048},
    {"frames-several", CUDA, FRAMES, 25001, 401, .jobs = 4, .channels = 2, .frame = 256},
    /* Whitened frames go in steps too. These pass the end of a block, and of a group. */
    {"frames-whitened", CUDA, FRAMES, 1201, .jobs = 14, .frame = 512, .statistic = 4, .band = 0.2},
    {"frames-groups", CUDA, FRAMES, 130, .jobs = 20, .references = 2, .bins = 37, .statistic = 6,
     .band = 0.1, .format = FORMAT_CI16},
    {"frames-blanked", CUDA, FRAMES, 701, .jobs = 40, .frame = 256, .statistic = 4,
     .remove_dc = true, .clicks = true, .spin = true},

    /* The fifth length finds no room to wait. */
    {"waiting-1", CUDA, FRAMES, 301, .jobs = 40, .frame = 256, .spin = true},
    {"waiting-2", CUDA, FRAMES, 301, .jobs = 40, .frame = 256, .spin = true, .lengths = 2},
    {"waiting-5", CUDA, FRAMES, 301, .jobs = 40, .frame = 256, .spin = true, .lengths = 5},
    {"waiting-bank", CUDA, FRAMES, 701, .jobs = 40, .references = 2, .bins = 7, .frame = 256,
     .spin = true, .lengths = 2},
    {"lengths", CPU | LIQUID, NULL, 31, .jobs = 3, .frame = 256, .lengths = 3},

    {"nearest", EVERY, NULL, 63, 1777, .references = 2, .bins = 3, .fixed_threshold = 0.2F,
     .nearest = true},

    /* Snapshots of 16 to 32,768 samples, and periodograms of 1,024 to 8,192. */
    {"whitened-shortest", EVERY, NULL, 9, 2003, .jobs = 20, .statistic = 3},
    {"whitened-rows", EVERY, NULL, 77, 1603, .jobs = 19, .references = 2, .channels = 2, .bins = 3,
     .statistic = 4, .band = 0.2, .format = FORMAT_CI16},
    {"whitened-groups", EVERY, NULL, 130, 1901, .jobs = 5, .bins = 37, .statistic = 6, .band = 0.1},
    {"whitened-nearest", EVERY, NULL, 150, 1901, .jobs = 3, .bins = 11, .statistic = 12,
     .nearest = true, .band = 0.15},
    {"whitened-many", EVERY, NULL, 33, 1701, .jobs = 2, .references = 70, .statistic = 7,
     .format = FORMAT_RI8},
    {"whitened-dwells", EVERY, NULL, 53, .jobs = 6, .references = 2, .channels = 2, .bins = 9,
     .periods = 3, .period_samples = 333.4, .statistic = 8, .band = 0.2},
    {"whitened-in-place", EVERY, NULL, 77, 9001, .jobs = 4, .statistic = 4, .finite = true},
    {"whitened-brief", EVERY, NULL, 40, 700, .statistic = 3},
    {"whitened-2048", EVERY, NULL, 2501, 3001, .jobs = 2, .statistic = 3, .band = 0.1},
    {"whitened-4096", EVERY, NULL, 4100, 2001, .jobs = 3, .channels = 2, .statistic = 3},
    {"whitened-8192", EVERY, NULL, 40001, 301, .jobs = 2, .statistic = 1},
    {"whitened-longest", CPU | CUDA, NULL, 140001, 201, .statistic = 1},
    {"whitened-busy", EVERY, NULL, 277, 9001, .jobs = 4, .statistic = 4, .band = 0.2, .busy = true},
    {"blanked-in-place", EVERY, NULL, 277, 9001, .jobs = 4, .statistic = 4, .finite = true,
     .clicks = true},
    {"blanked-short", EVERY, NULL, 77, 1603, .jobs = 22, .channels = 2, .statistic = 4,
     .format = FORMAT_CI16, .clicks = true},
    /* Short jobs, so that each slot meets the same blocks again. */
    {"blanked-frames", CPU | CUDA, NULL, 77, 131, .jobs = 260, .channels = 2, .statistic = 4,
     .clicks = true},
    {"blanked-dc", EVERY, NULL, 201, 2003, .jobs = 16, .statistic = 4, .remove_dc = true,
     .clicks = true},
    {"blanked-2048", EVERY, NULL, 2501, 3001, .jobs = 2, .statistic = 3, .clicks = true},
    {"blanked-in-rounds", EVERY, NULL, 4101, 9001, .jobs = 2, .statistic = 3, .clicks = true,
     .blanker = {4, BLANKER_SPAN, IMPULSE_RATIO}},
    {"blanked-keyed", EVERY, NULL, 277, 9001, .jobs = 4, .statistic = 4, .clicks = true,
     .blanker = {8, 4, IMPULSE_RATIO, 5}},
    {"blanked-keyed-in-rounds", EVERY, NULL, 4101, 9001, .jobs = 2, .statistic = 3, .clicks = true,
     .blanker = {4, 4, IMPULSE_RATIO, 11}},
    {"blanked-8192", EVERY, NULL, 40001, 301, .jobs = 2, .statistic = 1, .clicks = true},
    {"whitened-split", CUDA, "split", 130, 1901, .jobs = 2, .bins = 37, .fft_size = 32768,
     .statistic = 6, .band = 0.1},

    /* Too small to screen, so each group writes only the keys that pass. */
    {"passing-groups", CUDA, "fused", 130, 1901, .jobs = 6, .references = 2, .channels = 2,
     .bins = 37, .fft_size = 1024, .statistic = 6, .band = 0.1, .screened = true},
    {"passing-planes", CUDA, "fused", 201, 1501, .jobs = 2, .bins = 301, .fft_size = 2048,
     .statistic = 9, .band = 0.1, .screened = true},
    {"passing-dwells", CUDA, "fused", 53, .jobs = 6, .references = 2, .bins = 9, .fft_size = 1024,
     .periods = 3, .period_samples = 333.4, .statistic = 8, .band = 0.2, .screened = true},
    {"passing-shortest", CUDA, "fused", 16, 2003, .jobs = 6, .references = 3, .bins = 21,
     .denominator = 32, .fft_size = 1024, .statistic = 6, .screened = true},

    /* Each size of the screen's output, each number of folds, and then each method behind it. */
    SCREENED("most", CUDA, 4096, 901, 9001, .fixed_threshold = 0.025F, .references = 3, .bins = 11),
    SCREENED("all", CUDA, 4096, 101, 9001, .fixed_threshold = 0.2F, .references = 2, .channels = 2,
             .bins = 9, .denominator = 4096),
    SCREENED("folds-2", CUDA, 8192, 1901, 9001, .fixed_threshold = 0.012F, .references = 2,
             .bins = 9),
    SCREENED("folds-4", CUDA, 16384, 301, 19001, .fixed_threshold = 0.07F, .references = 2,
             .bins = 9),
    SCREENED("dwells", CUDA, 4096, 501, 0, .fixed_threshold = 0.021F, .references = 3, .bins = 9,
             .periods = 3, .period_samples = 2500.5),
    SCREENED("dwell-folds", CUDA, 8192, 501, 0, .fixed_threshold = 0.021F, .references = 3,
             .bins = 9, .periods = 3, .period_samples = 4092),
    SCREENED("code-dopplers", CPU | CUDA, 8192, 501, 0, .fixed_threshold = 0.024F, .references = 2,
             .bins = 29, .periods = 3, .period_samples = 4500, .code_dopplers = {10, -3e-4, 3e-4},
             .band = 0.02),
    SCREENED("planes", CUDA, 4096, 201, 4501, .fixed_threshold = 0.11F, .bins = 301),
    SCREENED("whitened", CUDA, 4096, 301, 9001, .statistic = 22, .references = 3, .bins = 9),
    SCREENED("groups", CUDA, 4096, 130, 9001, .statistic = 22, .references = 2, .bins = 37,
             .band = 0.1),
    SCREENED("shortest", CUDA, 4096, 16, 9001, .statistic = 13, .references = 3, .channels = 2,
             .bins = 21, .denominator = 32),
    SCREENED("narrow", CPU | CUDA, 16384, 601, 19001, .fixed_threshold = 0.045F, .references = 2,
             .channels = 2, .bins = 9, .band = 0.02),
    SCREENED("narrow-dwells", CPU | CUDA, 8192, 501, 0, .fixed_threshold = 0.024F, .references = 2,
             .bins = 9, .periods = 3, .period_samples = 4500, .band = 0.02),
    SCREENED("narrow-whitened", CPU | CUDA, 8192, 2101, 7001, .statistic = 24, .references = 3,
             .bins = 9, .band = 0.012),
    SCREENED("narrow-split", CPU | CUDA, 65536, 2001, 20001, .fixed_threshold = 0.013F,
             .references = 2, .bins = 5, .band = 0.004),
    /* In 16 bits: one block, several with the last part full, classes, groups, and a stride. */
    SCREENED("lanes", CPU, 1024, 201, 3001, .fixed_threshold = 0.11F, .references = 5, .bins = 15,
             .denominator = 512),
    SCREENED("blocks", CPU, 4096, 901, 9001, .fixed_threshold = 0.025F, .channels = 2, .bins = 41),
    SCREENED("classes", CPU, 512, 101, 2001, .fixed_threshold = 0.2F, .bins = 61,
             .denominator = 1024),
    SCREENED("lanes-whitened", CPU, 2048, 301, 9001, .statistic = 22, .references = 3, .bins = 29),
    SCREENED("lanes-narrow", CPU, 8192, 2101, 7001, .statistic = 24, .references = 2, .bins = 31,
             .band = 0.012),
    /* Each number of steps, both partition lengths, and more than one round and batch. */
    PARTITIONED("1", 4501, 27001, .fixed_threshold = 5e-3F, .references = 4, .bins = 8,
                .fft_size = 32768),
    PARTITIONED("2", 8301, 0, .fixed_threshold = 1.6e-3F, .references = 3, .bins = 15, .periods = 2,
                .period_samples = 3000.5, .code_dopplers = {8, -4e-4, 5e-4}, .fft_size = 32768),
    PARTITIONED("3", 17001, 1001, .statistic = 21, .references = 14, .bins = 7),
    PARTITIONED("4", 32768, 901, .fixed_threshold = 6e-4F, .references = 2, .channels = 2,
                .bins = 8),
    PARTITIONED("5", 40960, 3301, .fixed_threshold = 5e-4F, .references = 2, .bins = 7),
    PARTITIONED("long", 41001, 2301, .fixed_threshold = 5e-4F, .references = 2, .bins = 8),

    {"dc-rows", EVERY, NULL, 77, 1503, .jobs = 7, .channels = 2, .remove_dc = true,
     .swap_iq = true},
    {"dc-settled", EVERY, NULL, 31, 2003, .jobs = 6, .remove_dc = true, .format = FORMAT_CU8},
    {"dc-in-place", EVERY, NULL, 31, 4003, .jobs = 4, .remove_dc = true, .finite = true},
    {"dc-spoilt", EVERY, NULL, 31, 4003, .jobs = 4, .remove_dc = true},
    {"dc-whitened", EVERY, NULL, 99, 2003, .jobs = 16, .statistic = 4, .remove_dc = true,
     .format = FORMAT_CI16},
    {"dc-frames", CUDA, FRAMES, 1201, .jobs = 12, .frame = 512, .remove_dc = true},
    {"dc-painter", CUDA, NULL, 101, 2503, .jobs = 3, .channels = 2, .remove_dc = true,
     .columns = 67},
    {"swapped", EVERY, NULL, 101, .jobs = 3, .frame = 512, .swap_iq = true, .format = FORMAT_CI8},

    {"painter", CUDA | CUFFT, NULL, 101, 2503, .jobs = 3, .references = 3, .channels = 2,
     .columns = 67},
};

void check_searches(void) {
    static const char *const NAMES[] = {"cpu", "liquid", "cuda", "cufft", "cuda-48k"};
    for (unsigned backend = 0; backend < sizeof NAMES / sizeof *NAMES; backend++) {
        for (size_t i = 0; i < sizeof ROWS / sizeof *ROWS; i++) {
            search_row row = ROWS[i];
            row.on &= 1U << backend;
            if (row.on)
                check_row(NAMES[backend], row.name, search_row_run, &row);
        }
    }
}
