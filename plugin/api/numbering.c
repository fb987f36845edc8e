/* The references by their numbers, which follow the order that their names were first given in. */
#include <math.h>

#include "plugin/api/instance.h"

typedef struct {
    const char *name;
    size_t length;
    const float *unit; /* its samples, at unit energy */
    double energy, drift;
} numbered;

/* Counts the references in use whose rank is under `rank`, and sets *found if one has that rank.
 * The search list's lock is held. */
static uint32_t count_under(const peaktag *self, uint32_t rank, numbered *found) {
    uint32_t count = 0;
    for (const search *each = self->search_list.searches; each; each = each->next) {
        for (uint32_t i = 0; i < each->bank.plan.references; i++) {
            const bank_member *one = &each->bank.members[i];
            count += member_is_in_use(&each->bank, one) && one->name.rank < rank;
            if (member_is_in_use(&each->bank, one) && one->name.rank == rank)
                *found = (numbered){one->name.text, each->bank.plan.length,
                                    (const float *)bank_waveform(&each->bank, i),
                                    one->traits.energy, one->drift};
        }
    }
    return count;
}

/* Bisects for the last rank with at most `number` references under it. `name` may be NULL. */
static numbered find_numbered(peaktag *self, uint32_t number) {
    numbered found;
    pthread_mutex_lock(&self->search_list.lock);
    uint32_t low = 0;
    for (uint32_t high = self->names.count; low + 1 < high;) {
        const uint32_t middle = (low + high) / 2;
        *(count_under(self, middle, &found) <= number ? &low : &high) = middle;
    }
    found = (numbered){0};
    const bool exists = count_under(self, low, &found) == number;
    pthread_mutex_unlock(&self->search_list.lock);
    return exists ? found : (numbered){0};
}

int peaktag_get_reference(peaktag *instance, uint32_t number, const char **name, float *samples,
                          size_t *length) {
    if (!instance || !name || !length)
        return fail_null("peaktag_get_reference");
    pthread_mutex_lock(&instance->changing);
    const numbered found = find_numbered(instance, number);
    const double scale = sqrt(found.energy);
    for (size_t i = 0; samples && i < 2 * min_u64(*length, found.length); i++)
        samples[i] = (float)(found.unit[i] * scale);
    if (samples)
        drift_apply((cf32 *)samples, min_u64(*length, found.length), drift_middle(found.length),
                    -found.drift);
    pthread_mutex_unlock(&instance->changing);
    if (!found.name)
        return fail(PEAKTAG_ERROR_USAGE, "there is no reference %u; count them from 0", number);
    *name = found.name;
    *length = found.length;
    return PEAKTAG_OK;
}
