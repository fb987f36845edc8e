#include "plugin/search/search.h"

int search_create(search **made, const search_kind *kind, size_t size) {
    *made = calloc(1, size);
    if (!*made)
        return fail_memory("the references");
    (*made)->kind = kind;
    (*made)->searched = &(*made)->bank;
    (*made)->on = (*made)->placements;
    return PEAKTAG_OK;
}

void search_destroy(search *list) {
    for (search *next = NULL; list; list = next) {
        next = list->next;
        search_close(list);
        list->kind->free(list);
        bank_free(&list->bank);
        free(list);
    }
}

int search_open(search *self, backend *on) {
    placement made = {on}, *at = &self->placements[self->placements->backend != NULL];
    TRY(self->kind->open(self, &made));
    *at = made;
    self->on = at;
    return PEAKTAG_OK;
}

void search_close(search *self) {
    for (placement *at = self->placements; at < self->placements + 2; at++) {
        if (at->backend && !at->backend->hung)
            at->close(at->handle);
        at->backend = NULL;
    }
    self->in_flight = 0;
}

int search_follow(search *self, const search_goal *goal) {
    backend *current = goal->source->backends->current;
    if (self->on->backend == current)
        return PEAKTAG_OK;
    self->kind->rewind(self, goal);
    return search_open(self, current);
}
