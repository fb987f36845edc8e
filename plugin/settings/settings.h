/* An instance's settings, from the file, the overrides and the caller's references.
 * settings.c has the keys, parse.c reads their values, and load.c makes them ready to run. */
#ifndef PLUGIN_SETTINGS_SETTINGS_H
#define PLUGIN_SETTINGS_SETTINGS_H

#include "host_dsp/waveforms/waveform.h"
#include "plugin/settings/frequencies.h"
#include "plugin/settings/reference.h"
#include "plugin/settings/table.h"

enum { BACKEND_AUTO, BACKEND_CUDA, BACKEND_CPU, BACKEND_LIQUID };
enum { REPORT_PEAKS, REPORT_BEST };
enum { WAIT_SLEEP, WAIT_SPIN };
enum { CUDA_PATH_AUTO, CUDA_PATH_CUFFT };
enum { CONFIRM_AUTO, CONFIRM_ON_DEVICE, CONFIRM_ON_HOST };
enum { INPUT_HOST, INPUT_DEVICE };

/* An entry of the `references` or the `stages` list, as it is written. */
typedef struct list_entry {
    struct list_entry *next;
    char *origin;   /* where it was written */
    uint64_t given; /* a bit for each row of its table */
    char *name;

    char *file, *waveform, *ids; /* of a reference */
    uint32_t format;
    double start, count;
    waveform_request request;
    double least_deviation, most_deviation;
    frequency_settings frequency;

    uint32_t channel, step, clutter_lags; /* of a live reference */
    double least_lag, most_lag, clutter_frequency;
    bool has_clutter;

    char *library, *arguments; /* of a stage */
    bool is_bare;              /* `library` was written with no folder */

    struct protocol *protocol; /* whose file it is from; or NULL */
    uint32_t spacing;          /* that protocol's, in samples; or 0 */
} list_entry;

enum { MOST_FRAME_PERIODS = 16, MOST_PROTOCOL_CHANNELS = 256 };

/* A protocol's file. Frequencies are in Hz, and times in seconds. */
typedef struct protocol {
    struct protocol *next;
    char *name, *path;

    char *title, *standard, *channel_list, *period_list;
    double bandwidth, least_rate, carrier_error, least_spacing, dwell;
    double radio_frequency, radio_rate;
    list_entry *entries, *scan_entries; /* until the settings take one of the two */

    double channels[MOST_PROTOCOL_CHANNELS], periods[MOST_FRAME_PERIODS];
    size_t channel_count, period_count;
    uint32_t references; /* that have been made */
} protocol;

/* settings.c says what each one means. Those without a default are 0 until they are given. */
typedef struct {
    double sample_rate;
    uint32_t format, backend, frame, history, report;
    frequency_settings frequency;
    double threshold, pfa;
    bool is_fixed; /* `threshold` holds, in place of `pfa` */
    uint32_t spacing, overlap;
    double period_samples, dwell_seconds, carrier, intermediate; /* see dwell.h */
    uint32_t periods;
    uint32_t channels;
    uint32_t burst_before, burst_length;
    bool screen, scores, margins, remove_dc, swap_iq, burst_correct;
    uint32_t wait, threads, device, fft_size;
    uint32_t cuda_input, cuda_path, cuda_staging, cuda_confirm;
    double cuda_timeout;
    bool cuda_debug;
    char *cuda_library;
    char *radio_driver, *radio_antenna, *radio_settings;
    double radio_frequency, radio_rate, radio_gain;

    char *find, *find_file; /* the second is where it was written; or NULL, in an override */
    protocol *protocols;
    bool replaces_found;  /* an override of `references` has replaced those of a file's `find` */
    bool has_usual_dwell; /* `integrate` is a protocol's */
    bool is_scan;         /* the protocols give the references that a scan needs */
    bool is_too_slow;     /* loading has failed, as the samples cannot hold a protocol */

    list_entry *entries; /* as they were written */
    reference_list references;
    list_entry *stages;
    char *file;       /* or NULL */
    char *files_read; /* that and every @include, as argz.h keeps a list */
    size_t files_read_bytes;
    char *origins[MAX_SETTINGS]; /* "radio.cfg:3", for each row of the table that was given */
} settings;

extern const setting instance_table[], entry_table[], stage_table[], protocol_table[];

/* The first reads the files and the overrides, and checks each value alone. The second makes them
 * ready to run. settings_free() follows whether or not they succeed. */
int settings_read(settings *self, const peaktag_setup *setup);
int settings_prepare(settings *self, const peaktag_setup *setup);
/* As settings_read(), but leaves out the protocols that `find` names. */
int settings_read_keys(settings *self, const peaktag_setup *setup);
/* Reads the file at a protocol's path into it. */
int settings_parse_protocol(settings *self, protocol *into);
void settings_free(settings *self);

/* `frequency` and `carriers` have two forms each. A file may use only one, and an override of
 * either replaces the other: this gives the keys that it replaces, by number, and then NULL. */
int frequencies_check_forms(const settings *self);
const char *frequencies_replaced_by(const char *key, size_t number);
int frequencies_settle(settings *self);
/* Whether an entry or, with none, the instance gives `frequency`, in either form. */
bool frequencies_give_range(const settings *self, const list_entry *entry);

/* Applies "key=value". */
int settings_override(settings *self, const char *assignment);

/* Writes the path of each file that the settings come from or name, with a NUL after it. */
void settings_print_files(const settings *self, FILE *out);

/* Frees a list whose keys are that table's, and leaves it empty. */
void settings_clear_list(list_entry **list, const setting *table);

bool settings_given(const settings *self, const char *key);

/* Where the key was given, or else where it could have been. */
const char *settings_origin(const settings *self, const char *key);
#define settings_fail(self, key, ...) fail_at(settings_origin(self, key), __VA_ARGS__)

/* The most sub-bands that each of so many carriers may be cut into, or an error if that is none. */
int settings_subbands_each(const settings *self, uint32_t carriers);

#endif
