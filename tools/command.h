/* What the subcommands share: their options, their messages and their exit codes. */
#ifndef TOOLS_COMMAND_H
#define TOOLS_COMMAND_H

#include <getopt.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "peaktag/peaktag.h"

enum { EXIT_RUNNING = 1, EXIT_USAGE = 2, MAX_OVERRIDES = 256 };

/* A string that is passed by value. `formatted(...).text` lasts to the end of the statement. */
typedef struct {
    char text[2048];
} short_text;

short_text formatted(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The -c and -s options. */
typedef struct {
    const char *file;
    const char *overrides[MAX_OVERRIDES];
    size_t override_count;
    const char *find; /* the override that --find has made; or NULL */
} settings_options;

typedef struct {
    const char *name, *summary, *usage;
    const struct option *long_options; /* its own, ending with SHARED_OPTIONS */
    int (*run)(int argc, char **argv);
} command;

#define SHARED_OPTIONS                                                                             \
    {"config", required_argument, NULL, 'c'}, {"set", required_argument, NULL, 's'},               \
        {"find", required_argument, NULL, 'f'}, {"help", no_argument, NULL, 'h'}, {0}

#define SHARED_USAGE                                                                               \
    "  --find NAME[,NAME]   protocols to search for; `peaktag protocols` lists them\n"             \
    "  -c, --config FILE    the settings\n"                                                        \
    "  -s, --set KEY=VALUE  a setting that overrides the file; may be repeated\n"

extern const command detect_command, scan_command, protocols_command, scope_command, info_command,
    bench_command, waveform_command;

/* Returns the next of the command's own options, or -1 after the last. It deals with --find, -c, -s
 * and --help itself, and exits on bad usage. */
int next_option(const command *self, int argc, char **argv, settings_options *settings);

/* Reads a whole number for an option, as 4096 or 1e6, and exits unless it lies in the range. */
uint64_t option_count(const char *option, const char *text, double least, double most);

void add_override(settings_options *settings, const char *assignment);
/* Adds key=value, in memory that lasts as long as the process. */
void add_setting(settings_options *settings, const char *key, const char *value);
void add_number(settings_options *settings, const char *key, double value);
/* Overrides a packed `format` with the one that the library gets: ri8 for ri2. */
void unpack_format(settings_options *settings);
/* Whether there is a file, or an override that gives references. */
bool has_own_search(const settings_options *settings);
/* A radio's rate, or a protocol's for one, stands in for a `sample_rate` that is not set. */
void use_radio_rate(settings_options *settings);
bool overrides_key(const settings_options *settings, const char *key);
peaktag_setup setup_from(const settings_options *settings);

/* These exit if the settings are wrong. A setting that is not set reads as "" or 0. */
short_text setting_of(const settings_options *settings, const char *key);
double setting_number(const settings_options *settings, const char *key);
peaktag *open_instance(const settings_options *settings, peaktag_info *info);

double seconds_now(void);
void sleep_until(double seconds);

/* Writes "peaktag: " and one line to stderr. */
void say_line(short_text line);
#define say(...) say_line(formatted(__VA_ARGS__))
#define exit_usage(...) (say(__VA_ARGS__), exit(EXIT_USAGE))
#define exit_running(...) (say(__VA_ARGS__), exit(EXIT_RUNNING))

/* Says why `auto` is not on the GPU, if it is not. */
void say_fallback(const peaktag_info *info);

/* Says the library's last error, and returns the exit status for its code. */
int report_failure(int code);

/* These exit with a message if they fail. allocate() zeroes the memory. */
void *allocate(size_t count, size_t size);
void *require_memory(void *memory);
void require(int code);
pthread_t start_thread(void *(*run)(void *), void *argument);

/* Writes `lead` and `text` in quotes, with `escape` before each quote or `escape` in `text`. */
void write_in_quotes(FILE *out, const char *lead, const char *text, char escape);

/* Prints peaktag_describe()'s text, and returns the exit status. */
int print_description(peaktag *instance);

/* For an event of a live reference, the index of its block's first sample. */
uint64_t event_block(const peaktag_event *event);

peaktag_info info_of(peaktag *instance);
/* An output for peaktag_pull() that takes only events. */
peaktag_output output_for(peaktag_event *events, size_t count);

/* A reference's name and length. The copy also has its samples, which the caller frees. */
peaktag_reference reference_at(peaktag *instance, uint32_t number);
peaktag_reference copy_reference(peaktag *instance, uint32_t number);
/* Returns the number of references if none has that name. */
uint32_t reference_number(peaktag *instance, const char *wanted);

/* Returns `status`, unless stdout could not be written. */
int finish_output(int status);

#endif
