#include "plugin/detect/threshold.h"

#include <stdlib.h>

threshold_setting threshold_of(const settings *wanted) {
    return (threshold_setting){
        .is_cfar = !wanted->is_fixed, .pfa = wanted->pfa, .score = wanted->threshold};
}

threshold_setting *threshold_copy(threshold_setting entry) {
    threshold_setting *copy = malloc(sizeof *copy);
    if (copy)
        *copy = entry;
    return copy;
}

void threshold_free(threshold_setting *list) {
    threshold_forget(&list, UINT64_MAX);
    free(list);
}

void threshold_append(threshold_setting *list, threshold_setting *more) {
    while (more && list->next)
        list = list->next;
    while (more) {
        threshold_setting *entry = more;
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

void threshold_forget(threshold_setting **list, uint64_t lag) {
    while (*list && (*list)->next && (*list)->next->from <= lag) {
        threshold_setting *passed = *list;
        *list = passed->next;
        free(passed);
    }
}

const threshold_setting *threshold_at(const threshold_setting *list, uint64_t lag) {
    while (list->next && list->next->from <= lag)
        list = list->next;
    return list;
}

uint64_t threshold_job_end(const threshold_setting *entry) {
    while (entry->next && !entry->is_cfar && !entry->next->is_cfar)
        entry = entry->next;
    return entry->next ? entry->next->from : UINT64_MAX;
}
