/* The secondary peaks that are kept of a row's candidates. */
#include <criterion/criterion.h>

#include "plugin/detect/secondary_peaks.h"

TestSuite(secondary_peaks, .timeout = 60);

/* A score of 0 is no candidate. */
static secondary_list secondary_peaks_of(const float *scores, int64_t count, int64_t reach) {
    secondary_list list = {0};
    int64_t highest = 0;
    for (int64_t n = 0; n < count; n++) {
        highest = scores[n] > scores[highest] ? n : highest;
        if (scores[n] > 0)
            secondary_peaks_add(&list, &(candidate_lag){(uint64_t)n, n, scores[n]}, highest, reach);
    }
    return list;
}

Test(secondary_peaks, each_local_maximum_within_reach_is_one) {
    const float scores[] = {0, 7, 0, 0, 1, 2, 3, 2, 4, 9, 8, 5, 6, 0, 1, 8};
    const secondary_list list = secondary_peaks_of(scores, 16, 5);
    const uint64_t wanted[] = {9, 12, 6};
    cr_assert_eq(list.count, 3);
    for (size_t i = 0; i < list.count; i++)
        cr_expect_eq(list.items[i].lag, wanted[i]);
}

Test(secondary_peaks, the_highest_are_kept) {
    float scores[40] = {0};
    for (size_t n = 0; n < 20; n++)
        scores[2 * n + 1] = (float)(n * 7 % 20 + 1);
    const secondary_list list = secondary_peaks_of(scores, 40, 40);
    cr_assert_eq(list.count, MOST_SECONDARY_PEAKS);
    for (size_t i = 0; i < MOST_SECONDARY_PEAKS; i++)
        cr_expect_eq(list.items[i].score, (float)(20 - i));
}
