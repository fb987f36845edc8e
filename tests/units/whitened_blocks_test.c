/* Every kept block is found again, though jobs overlap and channels take turns. */
#include <criterion/criterion.h>

#include "plugin/detect/whitened_blocks.h"
#include "plugin/error.h"

TestSuite(whitened_blocks, .timeout = 60);

enum {
    BINS = 256,
    CHANNELS = 2,
    END = 1 << 19,
    MOST_LAGS = 90000,
    MOST_BLOCKS = 256,
    WINDOW = 100
};

static bool is_whitened(int64_t block, uint32_t channel) {
    return (block * 7 + channel) % 5 < 3;
}

static void take_job(whitened_block_list *all, const bank_plan *plan, const search_job *job,
                     sample_ring samples, thread_pool *pool) {
    static float gains[MOST_BLOCKS * BINS];
    bool marks[MOST_BLOCKS];
    const number_range blocks = job_extent_of(plan, job).blocks;
    cr_assert_leq(range_count(blocks) * CHANNELS, MOST_BLOCKS);
    for (uint32_t i = 0; i < range_count(blocks) * CHANNELS; i++) {
        marks[i] = is_whitened(blocks.first + i / CHANNELS, i % CHANNELS);
        gains[(size_t)i * BINS] = (float)(blocks.first * CHANNELS + i);
    }
    const search_result result = {.whitened = samples, .has_whitened_block = marks, .gains = gains};
    cr_assert_eq(whitened_blocks_take(all, plan, job, &result, pool), PEAKTAG_OK);
    for (const whitened_block *each = all->items; each < all->items + all->count; each++)
        cr_assert_eq((int64_t)*each->gains,
                     each->indices.first / block_samples(&plan->whitening) * CHANNELS +
                         each->channel);
}

Test(whitened_blocks, cover_just_what_their_jobs_whitened) {
    const bank_plan plan = {.length = 32,
                            .channels = CHANNELS,
                            .periods = 1,
                            .whitening = {.bins = BINS, .snapshot = 8, .windows = 4}};
    static cf32 samples[END * CHANNELS];
    for (int i = 0; i < END * CHANNELS; i++)
        samples[i] = (float)(i + 1);
    const sample_ring ring = {(unsigned char *)samples, END, CHANNELS, FORMAT_CF32};
    thread_pool *pool = pool_create(2);
    whitened_block_list all = {0};
    srand48(1);
    for (uint64_t first = 0, kept_from = 0; first < END - 2 * MOST_LAGS;) {
        const uint32_t lags = WINDOW + (uint32_t)lrand48() % (lrand48() % 4 ? 1000 : MOST_LAGS);
        const uint64_t end = first + lags + plan.length - 1;
        take_job(&all, &plan,
                 &(search_job){.first = first, .lags = lags, .runs = 1, .end = end, .horizon = END},
                 ring, pool);
        first += lags;
        for (int64_t from = (int64_t)kept_from; from + WINDOW <= (int64_t)end; from += 91) {
            const uint32_t channel = (uint32_t)from % CHANNELS;
            cf32 read[WINDOW] = {0};
            whitened_blocks_overlay(&all, channel, (number_range){from, from + WINDOW}, read);
            int wrong = 0;
            for (int64_t k = from; k < from + WINDOW; k++)
                wrong += read[k - from] != (is_whitened(k / block_samples(&plan.whitening), channel)
                                                ? samples[k * CHANNELS + channel]
                                                : 0);
            cr_assert_eq(wrong, 0);
        }
        kept_from += (uint64_t)lrand48() % (first - kept_from);
        whitened_blocks_forget(&all, kept_from);
        cr_assert(all.count == 0 || all.items->indices.end > (int64_t)kept_from);
    }
    whitened_blocks_free(&all);
    pool_destroy(pool);
}
