#include "plugin/detect/threshold.h"

#include <stdlib.h>

threshold threshold_of(const settings *wanted) {
    return (threshold){.score = wanted->threshold, .pfa = wanted->pfa};
}

threshold *threshold_create(const settings *wanted) {
    threshold *entry = malloc(sizeof *entry);
    if (entry)
        *entry = threshold_of(wanted);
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
