#include "tools/command.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

void say_line(short_text line) {
    for (char *at = line.text; *at; at++) /* a file's name may hold anything */
        if ((unsigned char)*at < ' ')
            *at = ' ';
    (void)fprintf(stderr, "peaktag: %s\n", line.text);
}

short_text formatted(const char *format, ...) {
    short_text made;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(made.text, sizeof made.text, format, arguments);
    va_end(arguments);
    return made;
}

void say_fallback(const peaktag_info *info) {
    if (*info->fallback)
        say("using the %s back end: %s", info->backend, info->fallback);
}

int report_failure(int code) {
    say("%s", peaktag_last_error());
    return code == PEAKTAG_ERROR_SETTINGS || code == PEAKTAG_ERROR_USAGE ? EXIT_USAGE
                                                                         : EXIT_RUNNING;
}

int finish_output(int status) {
    /* EPIPE means that the reader, such as `head`, wants no more. */
    if ((fflush(stdout) == 0 && !ferror(stdout)) || errno == EPIPE)
        return status;
    say("cannot write the results (%m); make room, or send them elsewhere");
    return EXIT_RUNNING;
}

void *require_memory(void *memory) {
    if (!memory)
        exit_running("out of memory");
    return memory;
}

void *allocate(size_t count, size_t size) {
    return require_memory(calloc(count ? count : 1, size));
}

void require(int code) {
    if (code < 0)
        exit(report_failure(code));
}

pthread_t start_thread(void *(*run)(void *), void *argument) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, run, argument) != 0)
        exit_running("cannot start a thread; raise `ulimit -u`");
    return thread;
}

void write_in_quotes(FILE *out, const char *lead, const char *text, char escape) {
    (void)fprintf(out, "\"%s", lead);
    for (; *text; text++) {
        if (*text == '"' || *text == escape)
            (void)fputc(escape, out);
        (void)fputc(*text, out);
    }
    (void)fputc('"', out);
}

int print_description(peaktag *instance) {
    const size_t capacity = peaktag_describe(instance, NULL, 0) + 1;
    char *text = allocate(capacity, 1);
    peaktag_describe(instance, text, capacity);
    (void)fputs(text, stdout);
    free(text);
    return finish_output(EXIT_SUCCESS);
}

uint64_t event_block(const peaktag_event *event) {
    return event->offset - (uint64_t)llround(event->delay - event->fraction);
}

peaktag_info info_of(peaktag *instance) {
    peaktag_info info = {.size = sizeof info};
    peaktag_get_info(instance, &info);
    return info;
}

peaktag_output output_for(peaktag_event *events, size_t count) {
    return (peaktag_output){.size = sizeof(peaktag_output),
                            .events = events,
                            .max_events = count,
                            .event_size = sizeof *events};
}

peaktag_reference reference_at(peaktag *instance, uint32_t number) {
    peaktag_reference found = {.size = sizeof found};
    require(peaktag_get_reference(instance, number, &found.name, NULL, &found.length));
    return found;
}

peaktag_reference copy_reference(peaktag *instance, uint32_t number) {
    peaktag_reference copy = reference_at(instance, number);
    float *samples = allocate(2 * copy.length, sizeof *samples);
    require(peaktag_get_reference(instance, number, &copy.name, samples, &copy.length));
    copy.samples = samples;
    return copy;
}

uint32_t reference_number(peaktag *instance, const char *wanted) {
    const uint32_t count = info_of(instance).references;
    uint32_t number = 0;
    while (number < count && strcmp(reference_at(instance, number).name, wanted) != 0)
        number++;
    return number;
}

void add_override(settings_options *settings, const char *assignment) {
    if (settings->override_count == MAX_OVERRIDES)
        exit_usage("more than %d settings; put them in a file, and give it with -c", MAX_OVERRIDES);
    settings->overrides[settings->override_count++] = assignment;
}

void add_setting(settings_options *settings, const char *key, const char *value) {
    static short_text texts[MAX_OVERRIDES];
    static size_t used;
    texts[used % MAX_OVERRIDES] = formatted("%s=%s", key, value);
    add_override(settings, texts[used++ % MAX_OVERRIDES].text);
}

void add_number(settings_options *settings, const char *key, double value) {
    add_setting(settings, key, formatted("%.17g", value).text);
}

bool overrides_key(const settings_options *settings, const char *key) {
    for (size_t i = 0; i < settings->override_count; i++) {
        const char *assignment = settings->overrides[i];
        if (strcspn(assignment, " =") == strlen(key) && strncmp(assignment, key, strlen(key)) == 0)
            return true;
    }
    return false;
}

bool has_own_search(const settings_options *settings) {
    return settings->file || overrides_key(settings, "references") ||
           overrides_key(settings, "find");
}

void use_radio_rate(settings_options *settings) {
    const short_text rate = setting_of(settings, "radio.sample_rate");
    if (*rate.text && !*setting_of(settings, "sample_rate").text)
        add_setting(settings, "sample_rate", rate.text);
}

peaktag_setup setup_from(const settings_options *settings) {
    return (peaktag_setup){.size = sizeof(peaktag_setup),
                           .file = settings->file,
                           .settings = settings->overrides,
                           .setting_count = settings->override_count};
}

short_text setting_of(const settings_options *settings, const char *key) {
    const peaktag_setup setup = setup_from(settings);
    short_text value;
    require(peaktag_read_setting(&setup, key, value.text, sizeof value.text));
    return value;
}

double setting_number(const settings_options *settings, const char *key) {
    return strtod(setting_of(settings, key).text, NULL);
}

void unpack_format(settings_options *settings) {
    const short_text format = setting_of(settings, "format");
    if (strlen(format.text) == 3 && format.text[2] != '8')
        add_setting(settings, "format", *format.text == 'c' ? "ci8" : "ri8");
}

peaktag *open_instance(const settings_options *settings, peaktag_info *info) {
    const peaktag_setup setup = setup_from(settings);
    peaktag *instance = NULL;
    require(peaktag_open(&setup, &instance));
    *info = info_of(instance);
    return instance;
}

double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

void sleep_until(double seconds) {
    const struct timespec then = {(time_t)seconds, (long)(fmod(seconds, 1) * 1e9)};
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &then, NULL);
}

/* The settings are read more than once, so those from a pipe are kept in a file in memory. */
static const char *rereadable(const char *path) {
    static short_text kept;
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISFIFO(status.st_mode))
        return path;
    const int from = open(path, O_RDONLY | O_CLOEXEC), to = memfd_create("settings", MFD_CLOEXEC);
    if (from < 0 || to < 0)
        exit_usage("%s: cannot read the settings (%m); check the path", path);
    ssize_t got = 1;
    for (ssize_t all = 0; all < (8 << 20) && got > 0; all += got)
        got = splice(from, NULL, to, NULL, 1 << 16, 0);
    if (got < 0)
        exit_usage("%s: cannot keep the settings (%m); put them in a file", path);
    close(from);
    kept = formatted("/proc/self/fd/%d", to);
    return kept.text;
}

/* Each --find adds to those before it. */
static void add_protocols(settings_options *settings, const char *names) {
    if (!*names)
        exit_usage("--find needs a protocol's name; `peaktag protocols` lists them");
    const char *before = settings->find ? strchr(settings->find, '=') + 1 : NULL;
    add_setting(settings, "find", before ? formatted("%s,%s", before, names).text : names);
    settings->find = settings->overrides[settings->override_count - 1];
}

int next_option(const command *self, int argc, char **argv, settings_options *settings) {
    const char *letters = self->long_options[0].val == 'o' ? ":c:s:ho:" : ":c:s:h";
    for (;;) {
        const int option = getopt_long(argc, argv, letters, self->long_options, NULL);
        switch (option) {
        case 'c':
            if (settings->file)
                exit_usage("-c is given twice; give one file, and @include the other in it");
            settings->file = rereadable(optarg);
            break;
        case 's': add_override(settings, optarg); break;
        case 'f': add_protocols(settings, optarg); break;
        case 'h':
            printf("usage: peaktag %s %s", self->name, self->usage);
            exit(finish_output(EXIT_SUCCESS));
        case ':':
            exit_usage("%s needs a value; see peaktag %s --help", argv[optind - 1], self->name);
        case '?':
            if (optopt > ' ')
                exit_usage("unknown option -%c; see peaktag %s --help", optopt, self->name);
            exit_usage("unknown option %s; see peaktag %s --help", argv[optind - 1], self->name);
        default: return option;
        }
    }
}

uint64_t option_count(const char *option, const char *text, double least, double most) {
    char *end = NULL;
    const double value = strtod(text, &end);
    if (end == text || *end || !(value >= least && value <= most) || value != floor(value))
        exit_usage("%s cannot be \"%s\"; give a whole number from %.0f to %.0f", option, text,
                   least, most);
    return (uint64_t)value;
}
