/* A heap of the peaks and best lags that wait to be confirmed. Banks pick them at different times,
 * and the heap gives them back in order of sample, channel and reference. */
#ifndef PLUGIN_DETECT_CANDIDATES_H
#define PLUGIN_DETECT_CANDIDATES_H

#include "plugin/bank/bank.h"
#include "plugin/detect/secondary_peaks.h"
#include "plugin/detect/whitened_blocks.h"

typedef struct {
    uint64_t index; /* of the sample that will carry the tag */
    uint64_t lag;
    uint64_t dwell;   /* when integrating */
    const bank *bank; /* NULL for a gap or a fault */
    const char *fault;
    uint64_t lost;  /* in a gap */
    uint64_t order; /* among the tags of one sample */
    uint32_t row;
    float score;
    uint16_t bin, secondary_count;
    uint8_t pass; /* a dwell's earlier cancellation passes are confirmed first */
    secondary_peak secondary_peaks[MOST_SECONDARY_PEAKS - 1]; /* highest first */

    bool is_cfar; /* the remaining fields are set only if so */
    const whitened_block_list *whitened_blocks;
    float threshold, statistic; /* the CFAR threshold, as a score and as a test statistic */
    bool is_unwhitened;         /* it is one of detect/copies.h's, to which no threshold applies */
    float whitened_score;       /* of the candidate that such a copy beat on its own lag, or 0 */
} candidate_peak;

/* The heap moves these, as the candidates themselves are large. */
typedef struct {
    uint64_t index, order;
    size_t place; /* among the items */
} heap_entry;

/* Starts zeroed, and grows to the most that it has had to hold. */
typedef struct {
    candidate_peak *items;
    heap_entry *entries; /* the heap, and then the places that are free */
    size_t count, capacity;
    /* The first candidate that was taken, until its batch is done. NULL between batches. */
    const candidate_peak *confirming;
} candidate_heap;

/* A gap or a fault has the order 0. */
static inline uint64_t tag_order(uint64_t channel, known_name name) {
    return (channel + 1) << 32 | name.rank;
}

int candidates_add(candidate_heap *self, candidate_peak added);

/* The index of the first, or UINT64_MAX. */
static inline uint64_t candidates_next_index(const candidate_heap *self) {
    return self->count > 0 ? self->entries->index : UINT64_MAX;
}

/* The same, among those that are being confirmed too. */
static inline uint64_t candidates_first_unconfirmed(const candidate_heap *self) {
    return min_u64(self->confirming ? self->confirming->index : UINT64_MAX,
                   candidates_next_index(self));
}

static inline const candidate_peak *candidates_next(const candidate_heap *self) {
    return self->count > 0 ? self->items + self->entries->place : NULL;
}

candidate_peak candidates_take(candidate_heap *self);
void candidates_free(candidate_heap *self);

#endif
