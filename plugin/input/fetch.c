#include "plugin/input/fetch.h"

static int ask(fetcher *self, bool behind_input) {
    self->asked = true;
    self->asked_ns = now_ns();
    const backend *gpu = self->from;
    const int code = gpu->table->resident->fetch(gpu->handle, self->begin, self->end, behind_input);
    self->begin = self->end = 0;
    return code;
}

int fetch_searched(fetcher *self, uint64_t begin, uint64_t end) {
    if (self->begin < self->end && (begin > self->end || end < self->begin))
        TRY(ask(self, false));
    self->begin = self->begin < self->end ? min_u64(self->begin, begin) : begin;
    self->end = max_u64(self->end, end);
    return PEAKTAG_OK;
}

int fetch_poll(fetcher *self) {
    if (self->begin < self->end)
        TRY(ask(self, false));
    if (!self->asked)
        return PEAKTAG_OK;
    const bool late = backend_is_late(self->from, self->asked_ns);
    const int code =
        backend_answer(self->from, self->from->table->resident->fetched(self->from->handle), late);
    self->asked = code != PEAKTAG_OK;
    return code;
}

int fetch_wait(fetcher *self) {
    int code = PEAKTAG_OK;
    while ((code = fetch_poll(self)) == BACKEND_BUSY)
        eventcount_nap(NULL, 0, self->asked_ns);
    return code;
}

int fetch_unsearched(backend *from, uint64_t begin, uint64_t end) {
    fetcher own = {from, begin, end, false};
    TRY(ask(&own, true));
    return fetch_wait(&own);
}
