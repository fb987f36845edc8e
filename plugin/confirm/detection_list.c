#include "plugin/confirm/detection_list.h"

#include <string.h>

#include "plugin/error.h"

enum { MOST_OUT_OF_ORDER = 64 }; /* places by which a detection is sorted among those that wait */

/* The items drift up through the memory as they are forgotten. Moving them back is far cheaper than
 * the page faults of fresh memory. There is room for the added ones twice, as they may wait to be
 * merged. */
int detections_reserve(detection_list *self, size_t more) {
    if (self->count + 2 * more >= self->capacity) {
        const size_t needed = 3 * self->count + 2 * more + 1;
        size_t size = self->memory ? (size_t)(self->items - self->memory) + self->capacity : 0;
        detection *memory = self->memory;
        if (size < needed)
            memory = malloc((size = needed + needed / 2) * sizeof *memory);
        if (!memory)
            return fail_memory("the peaks found");
        if (self->count > 0)
            memmove(memory + self->count, self->items, self->count * sizeof *memory);
        if (memory != self->memory)
            free(self->memory);
        self->memory = memory;
        self->items = memory + self->count;
        self->capacity = size - self->count;
    }
    memset(self->items + self->count, 0, more * sizeof *self->items);
    return PEAKTAG_OK;
}

/* How far after its own index it may bear on another detection. */
static uint64_t reach_of(const detection *one) {
    const signal_model *model = one->model;
    return max_u64(one->word.reach,
                   model ? max_u64((uint64_t)model->length + one->spacing,
                                   (uint64_t)(model->period_samples * model->periods) + 1)
                         : 0);
}

static size_t count_before(const detection_list *self, uint64_t index) {
    size_t low = 0, high = self->count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (self->items[middle].index < index)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Its neighbours' own neighbours count too. */
detection_span detections_near(const detection_list *self, uint64_t index) {
    const uint64_t reach = 2 * self->reach;
    const size_t first = count_before(self, index - min_u64(index, reach));
    return (detection_span){self->items + first, count_before(self, index + reach + 1) - first};
}

static void remove_at(detection_list *self, size_t place) {
    free(self->items[place].model);
    memmove(self->items + place, self->items + place + 1,
            (--self->count - place) * sizeof *self->items);
}

/* The distance from a detection to the nearer end of the lags that were searched about it. */
static int64_t depth_of(const detection *one) {
    const int64_t index = (int64_t)one->index;
    return (int64_t)min_u64((uint64_t)(index - one->separated.first),
                            (uint64_t)(one->separated.end - 1 - index));
}

static bool is_same_signal(const detection *a, const detection *b) {
    return a->order == b->order && a->spacing > 0 && b->spacing > 0 && !a->is_hidden &&
           !b->is_hidden && a->model->dwell == b->model->dwell &&
           model_correlation(a->model, b->model) > SAME_SIGNAL;
}

static bool outranks(const detection *a, const detection *b) {
    return a->power != b->power ? a->power > b->power : a->subband < b->subband;
}

/* Returns whether to keep `added` in place of its duplicates. A duplicate before its lags may have
 * been published already, so that one always wins, whatever the timing. Between two sub-bands, the
 * stronger does. */
static bool prevails(detection_list *self, const detection *added) {
    if (added->spacing == 0)
        return true;
    const detection_span near = detections_near(self, added->index);
    const size_t first = (size_t)(near.items - self->items);
    for (size_t i = first + near.count; i-- > first;) {
        const detection *known = &self->items[i];
        if (!is_same_signal(known, added))
            continue;
        if (detections_share_row(known, added) ? (int64_t)known->index < added->separated.first ||
                                                     depth_of(known) >= depth_of(added)
                                               : i < self->resolved || !outranks(added, known))
            return false;
        remove_at(self, i);
    }
    return true;
}

bool detection_comes_before(const detection *a, const detection *b) {
    if (a->index != b->index)
        return a->index < b->index;
    return a->order != b->order ? a->order < b->order : outranks(a, b);
}

/* Detections in order, which wait so that those after them in the list move only once for all. */
typedef struct {
    detection *items;
    size_t count;
} waiting_list;

static void wait_in_order(waiting_list *self, const detection *added) {
    size_t hole = self->count++;
    for (; hole > 0 && detection_comes_before(added, &self->items[hole - 1]); hole--)
        self->items[hole] = self->items[hole - 1];
    self->items[hole] = *added;
}

/* Makes room for so many, somewhere after that index, and returns the place. One search may be far
 * ahead of another, so it moves the start of the list down if that is the shorter part. */
static size_t open_gap(detection_list *self, size_t count, uint64_t index) {
    const size_t all = self->count, before = max_u64(count_before(self, index + 1), self->resolved);
    self->count += count;
    if (2 * before >= all || (size_t)(self->items - self->memory) < count)
        return all;
    self->items = memmove(self->items - count, self->items, before * sizeof *self->items);
    self->capacity += count;
    return before;
}

static void take_in(detection_list *self, waiting_list *from) {
    size_t end =
        from->count > 0 ? open_gap(self, from->count, from->items[from->count - 1].index) : 0;
    for (; from->count > 0; from->count--) {
        const detection *last = &from->items[from->count - 1];
        size_t first = (size_t)max_u64(
            count_before(&(detection_list){self->items, end}, last->index + 1), self->resolved);
        while (first > self->resolved && detection_comes_before(last, &self->items[first - 1]))
            first--;
        memmove(self->items + first + from->count, self->items + first,
                (end - first) * sizeof *self->items);
        self->items[first + from->count - 1] = *last;
        end = first;
    }
}

/* Only a detection that has a `spacing` is compared with those before it. */
void detections_merge(detection_list *self, size_t more) {
    waiting_list waiting = {self->items + self->count + more};
    const detection *const first = self->items + self->count;
    for (const detection *added = first; added < first + more; added++) {
        self->reach = max_u64(self->reach, reach_of(added));
        const bool is_refused = added->event.kind == 0; /* and then it has no index */
        if (added->spacing > 0 ||
            (!is_refused && waiting.count >= MOST_OUT_OF_ORDER &&
             detection_comes_before(added, &waiting.items[waiting.count - MOST_OUT_OF_ORDER])))
            take_in(self, &waiting);
        if (is_refused || !prevails(self, added))
            free(added->model);
        else if (waiting.count > 0 ||
                 (self->count > 0 && detection_comes_before(added, &self->items[self->count - 1])))
            wait_in_order(&waiting, added);
        else if (self->items + self->count++ < added)
            self->items[self->count - 1] = *added;
    }
    take_in(self, &waiting);
}

void detections_discard(detection_list *self, size_t more) {
    for (size_t i = self->count; i < self->count + more; i++)
        free(self->items[i].model);
}

/* Those that are kept move up to the unresolved ones, which may be very many. */
void detections_forget(detection_list *self, uint64_t index) {
    size_t first = self->resolved;
    for (size_t i = self->resolved; i-- > 0;) {
        const detection *each = &self->items[i];
        if (reach_of(each) > 0 && each->index + reach_of(each) > index)
            self->items[--first] = *each;
        else
            free(each->model);
    }
    if (first == 0)
        return;
    self->items += first;
    self->capacity -= first;
    self->count -= first;
    self->resolved -= first;
}

void detections_free(detection_list *self) {
    for (size_t i = 0; i < self->count; i++)
        free(self->items[i].model);
    free(self->memory);
    *self = (detection_list){0};
}
