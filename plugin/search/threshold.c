#include "plugin/search/threshold.h"

#include <math.h>
#include <stdlib.h>

/* Several times the error of a back end's score. */
#define GATE_MARGIN 5e-4

threshold *threshold_create(double score) {
    threshold *entry = calloc(1, sizeof *entry);
    if (entry)
        entry->score = score;
    return entry;
}

void threshold_free(threshold *list) {
    threshold_forget(&list, UINT64_MAX);
    free(list);
}

void threshold_append(threshold **list, threshold *more) {
    while (*list)
        list = &(*list)->next;
    *list = more;
}

void threshold_forget(threshold **list, uint64_t lag) {
    while (*list && (*list)->next && (*list)->next->from <= lag) {
        threshold *passed = *list;
        *list = passed->next;
        free(passed);
    }
}

const threshold *threshold_at(const threshold *list, uint64_t lag) {
    while (list->next && list->next->from <= lag)
        list = list->next;
    return list;
}

float threshold_gate(const threshold *entry) {
    return (float)(entry->score * (1 - GATE_MARGIN));
}

float threshold_lowest_gate(const threshold *list, uint64_t lag) {
    float gate = 1;
    for (list = threshold_at(list, lag); list; list = list->next)
        gate = fminf(gate, threshold_gate(list));
    return gate;
}
