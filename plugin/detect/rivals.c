#include "plugin/detect/rivals.h"

#include <stdlib.h>

static void insert(rival_list *self, rival added) {
    uint32_t hole = self->count;
    self->count += self->count < MOST_RIVALS;
    for (; hole > 0 && self->items[hole - 1].score < added.score; hole--)
        if (hole < MOST_RIVALS)
            self->items[hole] = self->items[hole - 1];
    if (hole < MOST_RIVALS)
        self->items[hole] = added;
}

void rivals_add(rival_list *self, const candidate *hit, int64_t highest, int64_t reach) {
    const rival last = self->last;
    const bool follows = hit->place == last.place + 1, rises = hit->score > last.score;
    uint32_t kept = 0;
    for (const rival *each = self->items; each < self->items + self->count; each++)
        if (llabs(each->place - highest) <= reach &&
            !(follows && rises && each->place == last.place))
            self->items[kept++] = *each;
    self->count = kept;
    self->last = (rival){hit->lag, hit->place, hit->score, hit->bin};
    if ((!follows || rises) && llabs(hit->place - highest) <= reach)
        insert(self, self->last);
}
