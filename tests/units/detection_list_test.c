/* The list keeps every detection in order, however far one search is ahead of another. */
#include <criterion/criterion.h>

#include "plugin/confirm/detection_list.h"

TestSuite(detection_list, .timeout = 60);

enum { SEARCHES = 3, END = 30000, REACH = 10 };

/* Each search has every third index, and may give a batch of them back to front. */
static void add_batch(detection_list *all, uint64_t *next, size_t count) {
    cr_assert_eq(detections_reserve(all, count), PEAKTAG_OK);
    const bool is_reversed = drand48() < 0.5;
    for (size_t i = 0; i < count; i++, *next += SEARCHES)
        all->items[all->count + (is_reversed ? count - 1 - i : i)] =
            (detection){*next, .event.kind = PEAKTAG_EVENT_PEAK, .word.reach = REACH};
    detections_merge(all, count);
}

Test(detection_list, gives_each_once_in_order_with_its_neighbours) {
    detection_list all = {0};
    uint64_t next[SEARCHES] = {0, 1, 2}, published = 0;
    srand48(1);
    while (published < END) {
        const size_t search = (size_t)lrand48() % SEARCHES;
        add_batch(&all, &next[search], (size_t)lrand48() % (search == 0 ? 400 : 150));
        const uint64_t horizon = min_u64(next[0], min_u64(next[1], next[2]));
        for (; published + REACH < horizon; published++, all.resolved++) {
            cr_assert_eq(detections_index_after(&all, 0), published);
            const detection_span near = detections_near(&all, published);
            cr_assert_leq(near.items->index, published - min_u64(published, REACH - 1));
            cr_assert_geq(near.items[near.count - 1].index, published + REACH);
            cr_assert_leq(near.count, 4 * REACH + 1);
        }
        detections_forget(&all, published);
    }
    detections_free(&all);
}
