#include "plugin/stream/look_back.h"

#include "plugin/sized.h"

static int hand_over_peaks(look_back *self, event_maker *maker, uint64_t frontier) {
    peaktag_lookback *asked = self->asked;
    const search_progress now = {&self->in, &self->threshold, frontier,
                                 bank_reach(&self->searches->bank, self->threshold.is_cfar, false)};
    while (events_are_ready(&self->queue, &now)) {
        tag made;
        TRY(events_confirm(maker, &self->queue, &now, true));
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
    const search_goal goal = {
        .source = maker->source,
        .picks = {&self->queue.candidates, &self->threshold, .pool = maker->pool},
        .detections = &self->queue.detections,
        .surface = self->surface.cells ? &self->surface : NULL};
    uint64_t frontier = UINT64_MAX;
    for (search *each = self->searches; each; each = each->next) {
        TRY(search_follow(each, &goal));
        TRY(search_step(each, &self->in, &goal));
        frontier = min_u64(frontier, each->frontier);
    }
    TRY(hand_over_peaks(self, maker, frontier));
    return frontier == UINT64_MAX ? PEAKTAG_END : PEAKTAG_OK;
}
