#include "tools/bench/workload.h"

#include <math.h>
#include <string.h>

#define RATE 1e6
#define NOISE 0.02 /* its amplitude, which leaves room in the integer formats */
#define BURST_OVER_NOISE 10.0
#define SATELLITE_OVER_NOISE 0.1

enum { LEAST_APART = 1 << 18, DWELLS_IN_LOOP = 16 };

static void read_method(workload *self) {
    char plan[4096];
    peaktag_describe(self->instance, plan, sizeof plan);
    const char *line = strstr(plan, "  method    ");
    const char *method = line ? line + strlen("  method    ") : "";
    (void)snprintf(self->method, sizeof self->method, "%.*s", (int)strcspn(method, ";\n"), method);
}

int workload_try_open(workload *self, const workload_plan *plan) {
    char *rest = NULL;
    const double edge = plan->references ? (plan->frequencies - 1) * RATE / 4 / plan->length : 0;
    short_text all = plan->references
                         ? formatted("sample_rate=%g frequency.min=%.17g frequency.max=%.17g %s",
                                     RATE, -edge, edge, plan->own)
                         : formatted("%s", plan->own);
    settings_options settings = {.file = plan->settings->file};
    for (char *word = strtok_r(all.text, " ", &rest); word; word = strtok_r(NULL, " ", &rest))
        add_override(&settings, word);
    for (size_t i = 0; i < plan->settings->override_count; i++)
        add_override(&settings, plan->settings->overrides[i]);

    const size_t count = plan->references, length = plan->length;
    float complex *samples = allocate(count * length, sizeof *samples);
    peaktag_reference *references = allocate(count, sizeof *references);
    char (*names)[16] = allocate(count, sizeof *names);
    if (plan->symbol && count > 0)
        noise_fill_symbols(samples, count * length, plan->symbol, 1);
    else
        noise_fill(samples, count * length, NOISE_WHITE, 1);
    for (size_t i = 0; i < count; i++) {
        (void)snprintf(names[i], sizeof *names, "r%u", (unsigned)i);
        references[i] =
            (peaktag_reference){sizeof *references, names[i], (const float *)(samples + i * length),
                                length - i * plan->shorter};
    }
    peaktag_setup setup = setup_from(&settings);
    setup.references = references;
    setup.reference_count = count;
    *self = (workload){.info.size = sizeof self->info, .open_seconds = -seconds_now()};
    const int code = peaktag_open(&setup, &self->instance);
    self->open_seconds += seconds_now();
    free(names);
    free(references);
    free(samples);
    if (code == PEAKTAG_OK) {
        peaktag_get_info(self->instance, &self->info);
        read_method(self);
    }
    return code;
}

static void plant(const workload *self, float complex *signal, uint32_t number, size_t every,
                  size_t first, double amplitude, double frequency) {
    const peaktag_reference wanted = copy_reference(self->instance, number);
    const float complex *samples = (const float complex *)wanted.samples;
    double energy = 0;
    for (size_t k = 0; k < wanted.length; k++)
        energy += crealf(samples[k] * conjf(samples[k]));
    const double complex step = cexp(2 * M_PI * I * frequency);
    double complex gain = amplitude * sqrt((double)wanted.length / energy);
    for (size_t start = 0; start < self->loop; start += every) {
        for (size_t k = 0; k < wanted.length; k++, gain *= step)
            signal[(first + start + k) % self->loop] += (float complex)(gain * samples[k]);
    }
    free((void *)wanted.samples);
}

/* Every channel gets the same signal. */
static void *encode(const workload *self, const float complex *signal) {
    const char *format = self->info.format;
    const size_t components = format[0] == 'c' ? 2 : 1, channels = self->info.channels;
    const size_t width = self->info.sample_bytes / channels / components;
    void *raw = allocate(self->loop, self->info.sample_bytes);
    for (size_t n = 0, i = 0; n < self->loop; n++) {
        for (size_t j = 0; j < channels * components; j++, i++) {
            const float value = (float)NOISE * ((const float *)&signal[n])[j & (components - 1)];
            if (width == 4)
                ((float *)raw)[i] = value;
            else if (width == 2)
                ((int16_t *)raw)[i] = (int16_t)lrintf(value * 32768);
            else
                ((uint8_t *)raw)[i] =
                    (uint8_t)lrintf(value * 128 + (format[1] == 'u' ? 127.5F : 0));
        }
    }
    return raw;
}

/* Bursts are a power of two apart, so that the ring holds a whole number of them. The references
 * of a user's own settings are not planted, as their carrier and period are not known here. */
void workload_make_signal(workload *self, const workload_plan *plan) {
    self->length = reference_at(self->instance, 0).length;
    for (self->apart = LEAST_APART; self->apart < 8 * self->length;)
        self->apart *= 2;
    self->apart = plan->apart ? plan->apart : self->apart;
    self->loop = self->apart > self->info.ring ? self->apart : self->info.ring;
    self->per_burst = plan->references > 0 || plan->plants_own;
    self->leeway = plan->symbol / 16;
    if (plan->satellites) {
        self->apart = self->length * plan->periods;
        self->loop = self->apart * DWELLS_IN_LOOP;
        self->per_burst = plan->satellites;
    }
    float complex *signal = allocate(self->loop, sizeof *signal);
    noise_fill(signal, self->loop, plan->noise, 2);
    for (uint32_t i = 0; i < plan->satellites; i++)
        plant(self, signal, i, self->length, FIRST_BURST, SATELLITE_OVER_NOISE,
              (i - 0.41 * plan->satellites) * plan->doppler / plan->satellites /
                  self->info.sample_rate);
    for (uint32_t i = 0; plan->references && i < self->loop / self->apart; i++)
        plant(self, signal, i % plan->references, self->loop, i * self->apart + FIRST_BURST,
              BURST_OVER_NOISE, sin(i + 1) * (plan->frequencies - 1) / 4 / plan->length);
    if (plan->plants_own)
        plant(self, signal, 0, self->apart, FIRST_BURST, BURST_OVER_NOISE, 0);
    self->signal = encode(self, signal);
    free(signal);
}

workload workload_open(const workload_plan *plan) {
    workload self;
    require(workload_try_open(&self, plan));
    workload_make_signal(&self, plan);
    return self;
}

void workload_close(workload *self) {
    peaktag_close(self->instance);
    free(self->signal);
}
