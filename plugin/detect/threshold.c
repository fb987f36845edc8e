#include "plugin/detect/threshold.h"

#include <stdlib.h>

threshold threshold_of(const settings *wanted) {
    return (threshold){.is_cfar = !wanted->is_fixed, .pfa = wanted->pfa, .score = wanted->threshold};
}

threshold *threshold_copy(threshold entry) {
    threshold *copy = malloc(sizeof *copy);
    if (copy)
        *copy = entry;
    return copy;
}

void threshold_free(threshold *list) {
    threshold_forget(&list, UINT64_MAX);
    free(list);
}

void threshold_append(threshold *list, threshold *more) {
    while (more && list->next)
        list = list->next;
    while (more) {
        threshold *entry = more;
        more = entry->next;
        entry->next = NULL;
        if (entry->from == list->from) {
            *list = *entry;
            free(entry);
        } else {
            list = list->next = entry;
        }
    }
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

uint64_t threshold_job_end(const threshold *entry) {
    while (entry->next && !entry->is_cfar && !entry->next->is_cfar)
        entry = entry->next;
    return entry->next ? entry->next->from : UINT64_MAX;
}
