/* Peaks and best lags that have been found, waiting for their turn to become events. Banks find
 * them at different times; this heap gives them back by sample, channel and reference. */
#ifndef PLUGIN_DETECT_FINDS_H
#define PLUGIN_DETECT_FINDS_H

#include "plugin/bank/bank.h"
#include "plugin/detect/excerpts.h"
#include "plugin/detect/rivals.h"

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
    uint16_t bin, rival_count;
    uint8_t wave;                  /* those of a dwell's earlier waves are looked at before it */
    rival rivals[MOST_RIVALS - 1]; /* highest first */

    bool is_cfar; /* if so, it has the rest */
    const excerpt_list *excerpts;
    float bar, height; /* the firm score that it had to reach, and what that stands for */
} find;

typedef struct {
    find *items; /* grows to the most that it has had to hold */
    size_t count, capacity;
} find_heap;

/* A gap's or a fault's is 0. */
static inline uint64_t tag_order(uint64_t channel, known_name name) {
    return (channel + 1) << 32 | name.rank;
}

int finds_add(find_heap *self, find added);

/* The index of the first, or UINT64_MAX. */
static inline uint64_t finds_next_index(const find_heap *self) {
    return self->count > 0 ? self->items[0].index : UINT64_MAX;
}

static inline const find *finds_next(const find_heap *self) {
    return self->items;
}

find finds_take(find_heap *self);

#endif
