/* Checks `frequency` and `carriers`, and fills in what an entry takes from the instance. */
#include <math.h>
#include <string.h>

#include "plugin/limits.h"
#include "plugin/settings/entry.h"

/* The keys of one entry or, with none, of the instance. */
typedef struct {
    const settings *instance;
    const list_entry *entry;
} key_source;

static bool gives(key_source from, const char *key) {
    return from.entry ? entry_gives(from.entry, key) : settings_given(from.instance, key);
}

#define refuse(from, key, ...)                                                                     \
    fail_at((from).entry ? (from).entry->origin : settings_origin((from).instance, key),           \
            __VA_ARGS__)

/* The first of those keys that is given, or NULL. The list ends with NULL. */
static const char *first_given(key_source from, const char *const *keys) {
    while (*keys && !gives(from, *keys))
        keys++;
    return *keys;
}

#define FIRST_GIVEN(from, ...) first_given(from, (const char *[]){__VA_ARGS__, NULL})
#define RANGE_KEYS "frequency.min", "frequency.max"
#define DRIFT_KEYS "frequency.drift.min", "frequency.drift.max"
#define STEPPED_KEYS "carriers.first", "carriers.step", "carriers.count"

static int check_forms(key_source from) {
    const char *range = FIRST_GIVEN(from, RANGE_KEYS), *stepped = FIRST_GIVEN(from, STEPPED_KEYS);
    if (range && gives(from, "frequency"))
        return refuse(from, range, "frequency = \"all\" and %s are both set; keep one", range);
    if (stepped && gives(from, "carriers"))
        return refuse(from, stepped, "a list of carriers and %s are both set; keep one", stepped);
    return PEAKTAG_OK;
}

int frequencies_check_forms(const settings *self) {
    return check_forms((key_source){self});
}

const char *frequencies_replaced_by(const char *key, size_t number) {
    static const char *const forms[][4] = {{"frequency", RANGE_KEYS}, {"carriers", STEPPED_KEYS}};
    for (size_t form = 0; form < 2; form++)
        for (size_t i = 0; i < 4 && forms[form][i]; i++)
            if (strcmp(key, forms[form][i]) == 0)
                return number < (i == 0 ? 3 : 1) ? forms[form][i == 0 ? number + 1 : 0] : NULL;
    return NULL;
}

static int allocate_carriers(frequency_settings *self, size_t count) {
    self->carrier_count = (uint32_t)count;
    self->carriers = calloc(count, sizeof *self->carriers);
    return self->carriers ? PEAKTAG_OK : fail_memory("the settings");
}

static int step_carriers(frequency_settings *self, key_source from) {
    if (!gives(from, "carriers.first") || !gives(from, "carriers.step") ||
        !gives(from, "carriers.count"))
        return refuse(from, FIRST_GIVEN(from, STEPPED_KEYS),
                      "carriers needs all three of its keys; write carriers = { first = -2e6; "
                      "step = 1e6; count = 5; };");
    TRY(allocate_carriers(self, self->stepped_carriers));
    for (uint32_t i = 0; i < self->carrier_count; i++)
        self->carriers[i] = self->first_carrier + i * self->carrier_step;
    return PEAKTAG_OK;
}

/* On a command line, the list may keep its brackets. */
static int read_carriers(frequency_settings *self, key_source from) {
    const char *text = self->listed + (*self->listed == '[');
    size_t count = 1;
    for (const char *each = text; *each; each++)
        count += *each == ',' && each[1 + strspn(each + 1, " ]")];
    if (count > MAX_SUBBANDS)
        return refuse(from, "carriers", "carriers has %zu values, over the limit of %d; give fewer",
                      count, MAX_SUBBANDS);
    TRY(allocate_carriers(self, count));
    for (size_t i = 0; i < count; i++) {
        char *end = NULL;
        self->carriers[i] = strtod(text, &end);
        const char *next = end + strspn(end, " ");
        if (end == text || !isfinite(self->carriers[i]) ||
            (i + 1 < count ? *next != ',' : next[strspn(next, ", ]")] != '\0'))
            return refuse(
                from, "carriers",
                "carriers cannot be \"%.60s\"; give one or more offsets in Hz, with no "
                "unit, as in carriers = [-2e6, 0, 2e6]; the whole band is frequency = \"all\"",
                self->listed);
        if (i > 0 && *text == '0' && end - text == 3 && strspn(text, "0123456789") == 3)
            return refuse(from, "carriers",
                          "carriers cannot be \"%.60s\"; a comma parts two carriers, so write "
                          "each with no thousands separator",
                          self->listed);
        text = next + 1;
    }
    return PEAKTAG_OK;
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static int make_carriers(frequency_settings *self, key_source from) {
    if (gives(from, "carriers"))
        TRY(read_carriers(self, from));
    else if (FIRST_GIVEN(from, STEPPED_KEYS))
        TRY(step_carriers(self, from));
    else
        return PEAKTAG_OK;
    qsort(self->carriers, self->carrier_count, sizeof *self->carriers, ascending);
    for (uint32_t i = 1; i < self->carrier_count; i++)
        if (self->carriers[i] == self->carriers[i - 1])
            return refuse(from, FIRST_GIVEN(from, "carriers", "carriers.step"),
                          "carriers has %.10g twice; give each once", self->carriers[i]);
    return PEAKTAG_OK;
}

static int check_range(const frequency_settings *self, key_source from) {
    const double edge = from.instance->sample_rate / 2;
    if (self->min > self->max)
        return refuse(from, "frequency.min",
                      "frequency.min = %g lies above frequency.max = %g; set both, the lower one "
                      "first",
                      self->min, self->max);
    const bool low = -self->min > self->max;
    const char *key = low ? "frequency.min" : "frequency.max";
    if (fmax(-self->min, self->max) > edge)
        return refuse(from, key,
                      "%s = %g lies outside the sampled band; give an offset from the tuned "
                      "frequency, within +-%g Hz",
                      key, low ? self->min : self->max, edge);
    return PEAKTAG_OK;
}

/* The range about a carrier at the band's edge may wrap round, as the samples' spectrum does. */
static int check_carriers(const frequency_settings *self, key_source from) {
    const char *key = gives(from, "carriers") ? "carriers" : "carriers.first";
    const double edge = from.instance->sample_rate / 2;
    if (self->is_whole_band && (self->carrier_count > 1 || frequency_carrier(self, 0) != 0))
        return refuse(
            from, key,
            "frequency = \"all\" covers every carrier already; remove `carriers`, or give "
            "frequency.min and frequency.max about each");
    for (uint32_t i = 0; i < self->carrier_count; i++)
        if (fabs(self->carriers[i]) > edge)
            return refuse(from, key,
                          "carriers has %.10g, which lies outside the sampled band; give offsets "
                          "from the tuned frequency, within +-%g Hz",
                          self->carriers[i], edge);
    return PEAKTAG_OK;
}

static int check_drift(const frequency_settings *self, key_source from) {
    const char *key = self->drift_min != 0 ? "frequency.drift.min" : "frequency.drift.max";
    if (self->drift_min > self->drift_max)
        return refuse(from, key,
                      "frequency.drift.min = %g lies above frequency.drift.max = %g; set both, the "
                      "lower one first",
                      self->drift_min, self->drift_max);
    if (frequency_drifts(self) && (from.instance->periods > 0 || from.instance->dwell_seconds > 0))
        return refuse(from, key,
                      "frequency.drift is searched within one reference, and not across the "
                      "periods of `integrate`; remove one of them");
    return PEAKTAG_OK;
}

static int settle(frequency_settings *self, key_source from) {
    if (gives(from, "frequency")) {
        self->is_whole_band = true;
        self->max = from.instance->sample_rate / 2;
        self->min = -self->max;
    }
    TRY(check_range(self, from));
    TRY(make_carriers(self, from));
    TRY(check_carriers(self, from));
    return check_drift(self, from);
}

int frequencies_settle(settings *self) {
    return settle(&self->frequency, (key_source){self});
}

bool frequencies_give_range(const settings *self, const list_entry *entry) {
    return FIRST_GIVEN(((key_source){self, entry}), "frequency", RANGE_KEYS);
}

bool entry_has_frequencies(const list_entry *entry) {
    return FIRST_GIVEN((key_source){.entry = entry}, "frequency", RANGE_KEYS, "frequency.step",
                       DRIFT_KEYS, "carriers", STEPPED_KEYS);
}

/* An entry's own carriers take the place of the instance's whole band, and its own whole band that
 * of the instance's carriers. */
int entry_settle_frequencies(const settings *self, list_entry *entry) {
    const key_source from = {self, entry};
    const frequency_settings *usual = &self->frequency;
    frequency_settings *own = &entry->frequency;
    TRY(check_forms(from));
    const bool has_carriers = FIRST_GIVEN(from, "carriers", STEPPED_KEYS);
    if (!frequencies_give_range(self, entry) && !(has_carriers && usual->is_whole_band)) {
        own->min = usual->min;
        own->max = usual->max;
        own->is_whole_band = usual->is_whole_band;
    }
    if (!gives(from, "frequency.step"))
        own->step = usual->step;
    if (!FIRST_GIVEN(from, DRIFT_KEYS)) {
        own->drift_min = usual->drift_min;
        own->drift_max = usual->drift_max;
    }
    if (!has_carriers && !gives(from, "frequency") && usual->carriers) {
        TRY(allocate_carriers(own, usual->carrier_count));
        memcpy(own->carriers, usual->carriers, usual->carrier_count * sizeof *own->carriers);
    }
    return settle(own, from);
}

int settings_subbands_each(const settings *self, uint32_t carriers) {
    const uint32_t most = MAX_SUBBANDS / self->channels / carriers;
    if (most == 0)
        return settings_fail(
            self, "carriers",
            "%u carriers on %u channels are over the limit of %d in all; give fewer", carriers,
            self->channels, MAX_SUBBANDS);
    return (int)most;
}
