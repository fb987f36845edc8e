#include "tools/detect/tally.h"

#include <math.h>
#include <string.h>

/* The first row at or after this name and channel. */
static size_t place_of(const tally *self, const char *name, uint32_t channel) {
    size_t low = 0, high = self->count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        const int order = strverscmp(self->rows[middle].best.reference, name);
        if (order < 0 || (order == 0 && self->rows[middle].best.channel < channel))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool has_name(const tally *self, size_t place, const char *name) {
    return place < self->count && strcmp(self->rows[place].best.reference, name) == 0;
}

static double merit_of(const peaktag_event *event) {
    return event->kind == PEAKTAG_EVENT_PEAK ? event->peak_snr_db : event->score;
}

void tally_add(tally *self, const peaktag_event *event) {
    if (!event->reference)
        return;
    const size_t place = place_of(self, event->reference, event->channel);
    if (!has_name(self, place, event->reference) ||
        self->rows[place].best.channel != event->channel) {
        self->rows = require_memory(reallocarray(self->rows, self->count + 1, sizeof *self->rows));
        memmove(self->rows + place + 1, self->rows + place,
                (self->count++ - place) * sizeof *self->rows);
        self->rows[place] = (tally_row){0, *event};
    }
    tally_row *row = &self->rows[place];
    row->count++;
    if (merit_of(event) > merit_of(&row->best))
        row->best = *event;
}

double tally_highest(const tally *self, const char *name, bool by_cn0) {
    double highest = 0;
    for (size_t i = place_of(self, name, 0); has_name(self, i, name); i++)
        highest =
            fmax(highest, by_cn0 ? self->rows[i].best.cn0_dbhz : self->rows[i].best.peak_snr_db);
    return highest;
}
