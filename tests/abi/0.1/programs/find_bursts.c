/* The whole loop: hides a chirp in noise a few times, pushes the samples, and prints the peaks.
 * Arguments are extra settings, as in: find_bursts backend=cpu */
#include <complex.h>
#include <math.h>
#include <peaktag/peaktag.h>
#include <stdio.h>
#include <stdlib.h>

enum { LENGTH = 256, SAMPLES = 1000000, BURSTS = 5, APART = 200003, MAX_SETTINGS = 16 };

static float complex preamble[LENGTH], signal[SAMPLES];

static void generate(void) {
    unsigned short seed[3] = {1, 2, 3};
    for (int k = 0; k < LENGTH; k++)
        preamble[k] = (float complex)cexp(I * M_PI * pow(k - LENGTH / 2.0, 2) / LENGTH * 0.9);
    for (int n = 0; n < SAMPLES; n++)
        signal[n] =
            (float complex)(sqrt(-log(1 - erand48(seed))) * cexp(2 * I * M_PI * erand48(seed)));
    for (int burst = 0; burst < BURSTS; burst++) /* as strong as the noise, 300 Hz more each time */
        for (int k = 0; k < LENGTH; k++)
            signal[burst * APART + k] +=
                preamble[k] * (float complex)cexp(2 * I * M_PI * burst * 300e-6 * k);
}

static int search(peaktag *correlator, int *found) {
    peaktag_event events[16];
    peaktag_output out = {
        .size = sizeof out, .events = events, .max_events = 16, .event_size = sizeof *events};
    int status = PEAKTAG_OK;
    for (size_t pushed = 0; status == PEAKTAG_OK;) {
        size_t taken = 0;
        if (pushed < SAMPLES)
            peaktag_push(correlator, signal + pushed, SAMPLES - pushed, &taken);
        else
            peaktag_drain(correlator);
        pushed += taken;
        /* Wait only when there is nothing to push. A failed push fails the pull too. */
        status = peaktag_pull(correlator, &out, taken > 0 ? 0 : PEAKTAG_FOREVER);
        for (const peaktag_event *peak = events; peak < events + out.event_count; peak++) {
            printf("%s at sample %7llu: score %.2f, carrier %+5.0f Hz, SNR %+.1f dB\n",
                   peak->reference, (unsigned long long)peak->offset, peak->score, peak->frequency,
                   peak->snr_db);
            *found += peak->offset % APART == 0;
        }
    }
    return status;
}

int main(int argc, char **argv) {
    const char *settings[MAX_SETTINGS] = {"sample_rate=1e6"};
    size_t count = 1;
    for (int i = 1; i < argc && count < MAX_SETTINGS; i++)
        settings[count++] = argv[i];
    generate();
    const peaktag_reference chirp = {sizeof chirp, "chirp", (const float *)preamble, LENGTH};
    const peaktag_setup setup = {.size = sizeof setup,
                                 .settings = settings,
                                 .setting_count = count,
                                 .references = &chirp,
                                 .reference_count = 1};
    peaktag *correlator = NULL;
    int found = 0;
    if (peaktag_open(&setup, &correlator) < 0 || search(correlator, &found) < 0) {
        (void)fprintf(stderr, "%s\n", peaktag_last_error());
    } else {
        peaktag_info info = {.size = sizeof info};
        peaktag_get_info(correlator, &info);
        printf("found %d of %d bursts on the %s back end\n", found, BURSTS, info.backend);
    }
    peaktag_close(correlator);
    return found == BURSTS ? EXIT_SUCCESS : EXIT_FAILURE;
}
