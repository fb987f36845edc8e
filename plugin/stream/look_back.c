#include "plugin/stream/look_back.h"

#include "plugin/sized.h"

static int hand_over_peaks(look_back *self, event_maker *maker) {
    peaktag_lookback *asked = self->asked;
    const search_progress now = {&self->in, &self->threshold, self->search->frontier,
                                 bank_reach(&self->search->bank, self->threshold.is_cfar, false)};
    while (events_are_ready(&self->queue, &now)) {
        tag made;
        TRY(events_confirm(maker, &self->queue, &now));
        const size_t count =
            events_resolve(maker, &self->queue, &now, &made, events_ready(&self->queue, &now, 1));
        made.event.reference = asked->reference->name;
        if (count > 0 && asked->peaks++ < asked->max_events)
            sized_write((char *)asked->events + asked->event_count++ * asked->event_size,
                        asked->event_size, &made.event, sizeof made.event);
    }
    return PEAKTAG_OK;
}

int look_back_step(look_back *self, event_maker *maker) {
    const search_goal goal = {.source = maker->source,
                              .picks = {&self->queue.candidates, &self->threshold},
                              .surface = self->surface.cells ? &self->surface : NULL};
    TRY(search_follow(self->search, &goal));
    TRY(search_step(self->search, &self->in, &goal));
    TRY(hand_over_peaks(self, maker));
    return search_is_done(self->search) ? PEAKTAG_END : PEAKTAG_OK;
}
