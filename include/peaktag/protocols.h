/* The catalogue of protocols, and a scan for which of them some samples hold. To search for a
 * protocol, give its name to the setting `find`. docs/protocols.md has the rules.
 *
 * A whole scan, with `setup` as in peaktag.h, and error handling left out:
 *
 *     peaktag_protocol each = {.size = sizeof each};
 *     for (uint32_t i = 0; peaktag_get_protocol(&setup, i, &each) == PEAKTAG_OK; i++) {
 *         peaktag_scan_request scan = {.size = sizeof scan, i, samples, count};
 *         peaktag_scan(&setup, &scan);
 *         if (scan.matches > 0) printf("%s at %.0f Hz\n", each.name, scan.frequency);
 *     }
 *
 * Codes, messages and structs follow peaktag.h. */
#ifndef PEAKTAG_PROTOCOLS_H
#define PEAKTAG_PROTOCOLS_H

#include "peaktag.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Text that is too long is cut short. A number that the protocol does not give is 0. */
typedef struct {
    size_t size;
    char name[256], title[256], standard[256];
    char path[4096]; /* of its file */
    double least_sample_rate;
    double radio_frequency, radio_sample_rate;
    uint32_t is_named; /* by `find` */
} peaktag_protocol;

/* [any] Describes the protocol of that number, from 0, or returns PEAKTAG_END after the last. They
 * are those that the settings' `find` names or, without it, the whole catalogue in order of name.
 * `setup` may be NULL. If the protocol's file is wrong, `name` and `path` are still set. Blocks to
 * read files. */
PEAKTAG_API int peaktag_get_protocol(const peaktag_setup *setup, uint32_t number,
                                     peaktag_protocol *described);

/* How many samples the command and Python scan, unless they are told otherwise. */
enum { PEAKTAG_USUAL_SCAN = 1 << 22 };

typedef struct {
    size_t size;
    uint32_t protocol;   /* its number, as for peaktag_get_protocol() */
    const void *samples; /* on the host, in the `format` of the settings */
    size_t count;

    /* A buffer for the matches, or NULL. Their `reference` is NULL. */
    peaktag_event *events;
    size_t max_events, event_size;

    /* What peaktag_scan() did. */
    uint32_t
        was_tried;    /* 0 if the sample rate is too low for the protocol, or the samples too few */
    uint64_t matches; /* 0 unless they show that the protocol is there */
    size_t event_count;
    double frequency, peak_snr_db; /* of the best match */
    uint64_t length;               /* of its reference, in samples */
    char backend[16];
} peaktag_scan_request;

/* [any] Searches the samples for one protocol, over the whole band. The settings give their rate
 * and format, and their own references are left out. Blocks until it is done. */
PEAKTAG_API int peaktag_scan(const peaktag_setup *setup, peaktag_scan_request *request);

#ifdef __cplusplus
}
#endif

#endif
