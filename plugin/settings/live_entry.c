/* Checks an entry of `references` that names a channel. */
#include <string.h>

#include "plugin/limits.h"
#include "plugin/settings/entry.h"

static int check_name(const settings *self, list_entry *entry) {
    char usual[32];
    (void)snprintf(usual, sizeof usual, "channel%u", entry->channel);
    if (!entry->name)
        TRY(table_keep_text(&entry->name, strdup(usual)));
    TRY(reference_check_name(&self->references, entry->name, entry->origin));
    uint32_t before = 0;
    for (const list_entry *each = self->entries; each != entry; each = each->next) {
        before += entry_is_live(each);
        if (entry_is_live(each) && strcmp(each->name, entry->name) == 0)
            return live_refuse(entry, "the name is used twice; give each its own");
    }
    if (before == MAX_CHANNELS)
        return live_refuse(entry,
                           "there are more than %d live references; share them between instances",
                           MAX_CHANNELS);
    return PEAKTAG_OK;
}

static int check_blocks(const list_entry *entry) {
    const uint32_t length = entry->request.length;
    if (!entry_gives(entry, "length") || length < MIN_BLOCK)
        return live_refuse(entry,
                           "a live reference needs a `length` of at least %d, for its blocks; "
                           "write length = 65536;",
                           MIN_BLOCK);
    if (entry->step > length || (entry->step > 0 && entry->step < length / MAX_BLOCKS_AT_ONCE))
        return live_refuse(entry, "step = %u does not suit its length; give %u to %u", entry->step,
                           length / MAX_BLOCKS_AT_ONCE, length);
    if (!entry_gives(entry, "lags.min") || !entry_gives(entry, "lags.max"))
        return live_refuse(entry,
                           "a live reference needs both ends of its lags; write lags = { min = "
                           "-10; max = 400; };");
    if (entry->least_lag > entry->most_lag)
        return live_refuse(entry,
                           "lags.min = %.0f lies above lags.max = %.0f; put the lower one first",
                           entry->least_lag, entry->most_lag);
    return PEAKTAG_OK;
}

int live_entry_check(const settings *self, list_entry *entry) {
    TRY(entry_check_keys(entry, "a live reference", "name channel ",
                         "length step lags.min lags.max clutter.lags clutter.frequency "));
    TRY(check_name(self, entry));
    if (self->channels < 2)
        return live_refuse(entry,
                           "there is no other channel to correlate it with; set channels = 2, or "
                           "give several recordings");
    if (entry->channel >= self->channels)
        return live_refuse(entry, "there is no channel %u; count from 0, below channels = %u",
                           entry->channel, self->channels);
    if (self->periods > 0 || self->dwell_seconds > 0)
        return live_refuse(entry,
                           "a live reference cannot integrate; remove `integrate`, and raise its "
                           "length");
    const frequency_settings *searched = &self->frequency;
    if (searched->carrier_count > 1 || frequency_carrier(searched, 0) != 0 ||
        frequency_drifts(searched))
        return live_refuse(entry, "a live reference takes no `carriers` or `frequency.drift`; move "
                                  "them into the entries of the stored references");
    entry->has_clutter = entry_gives(entry, "clutter.lags");
    if (!entry->has_clutter && entry_gives(entry, "clutter.frequency"))
        return live_refuse(entry, "clutter needs its lags; add clutter.lags");
    if (entry->clutter_frequency > self->sample_rate / 2)
        return live_refuse(entry,
                           "clutter.frequency = %g lies outside the sampled band; give a few Hz",
                           entry->clutter_frequency);
    return check_blocks(entry);
}
