#include "plugin/detect/secondary_peaks.h"

#include <stdlib.h>

static void insert(secondary_list *self, secondary_peak added) {
    uint32_t hole = self->count;
    self->count += self->count < MOST_SECONDARY_PEAKS;
    for (; hole > 0 && self->items[hole - 1].score < added.score; hole--)
        if (hole < MOST_SECONDARY_PEAKS)
            self->items[hole] = self->items[hole - 1];
    if (hole < MOST_SECONDARY_PEAKS)
        self->items[hole] = added;
}

void secondary_peaks_add(secondary_list *self, const candidate_lag *candidate, int64_t highest,
                         int64_t reach) {
    const secondary_peak last = self->last;
    const bool follows = candidate->place == last.place + 1, rises = candidate->score > last.score;
    if (highest != self->highest || (follows && rises)) {
        uint32_t kept = 0;
        for (const secondary_peak *each = self->items; each < self->items + self->count; each++)
            if (llabs(each->place - highest) <= reach &&
                !(follows && rises && each->place == last.place))
                self->items[kept++] = *each;
        self->count = kept;
    }
    self->highest = highest;
    self->last =
        (secondary_peak){candidate->lag, candidate->place, candidate->score, candidate->bin};
    if ((!follows || rises) && llabs(candidate->place - highest) <= reach)
        insert(self, self->last);
}
