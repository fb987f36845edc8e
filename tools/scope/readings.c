#include "tools/scope/readings.h"

void readings_add(readings *self, const peaktag_output *out) {
    for (size_t i = 0; i < out->event_count; i++)
        if (out->events[i].reference)
            self->peaks[self->peak_count++ % KEPT_PEAKS] = out->events[i];
    self->horizon = out->horizon;
}

static int by_score(const void *one, const void *other) {
    const peaktag_event *a = one, *b = other;
    return (a->score < b->score) - (a->score > b->score);
}

size_t readings_rank(const readings *self, const peaktag_info *info,
                     peaktag_event ranked[KEPT_PEAKS]) {
    const uint64_t lately = info->history + 2 * info->delay + (uint64_t)info->sample_rate;
    size_t count = 0;
    for (uint64_t back = 1; back <= KEPT_PEAKS && back <= self->peak_count; back++) {
        const peaktag_event *peak = &self->peaks[(self->peak_count - back) % KEPT_PEAKS];
        size_t same = 0;
        while (same < count &&
               (ranked[same].reference != peak->reference || ranked[same].channel != peak->channel))
            same++;
        const bool is_new =
            same == count || (peak->has_delay && event_block(peak) == event_block(&ranked[same]));
        if (is_new && peak->offset + lately >= self->horizon)
            ranked[count++] = *peak;
    }
    qsort(ranked, count, sizeof *ranked, by_score);
    return count;
}
