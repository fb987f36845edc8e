/* peaktag waveform: lists the built-in waveforms, or writes one reference to a file. */
#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "formats/sample_type.h"
#include "tools/outputs.h"

#define OWN_MARK "user.peaktag.waveform" /* an extended attribute */
enum { NPY_HEADER = 128 };

/* Writes key=value in libconfig's syntax. Only numbers and booleans go without quotes. */
static void write_key(FILE *entry, const char *word) {
    const char *equals = strchr(word, '=');
    if (!equals)
        exit_usage("\"%s\" has no value; write it as key=value", word);
    const char *value = equals + 1;
    char *end = NULL;
    const double number = strtod(value, &end);
    const bool digits = strncmp(word, "hex=", 4) == 0 || strncmp(word, "bits=", 5) == 0;
    (void)fprintf(entry, "; %.*s", (int)(value - word), word);
    if (end != value && !*end && !digits)
        (void)fprintf(entry, "%.16g", number);
    else if (strcmp(value, "true") == 0 || strcmp(value, "false") == 0)
        (void)fputs(value, entry);
    else
        write_in_quotes(entry, "", value, '\\');
}

/* Returns a `references` setting with one entry, which the caller frees. */
static char *entry_of(const char *kind, const char *source, char **words, int count) {
    char *text = NULL;
    size_t length = 0;
    FILE *entry = require_memory(open_memstream(&text, &length));
    (void)fprintf(entry, "references=({%s=", kind);
    write_in_quotes(entry, "", source, '\\');
    for (int i = 0; i < count; i++)
        write_key(entry, words[i]);
    (void)fputs("; })", entry);
    (void)fclose(entry);
    return text;
}

/* Version 1.0 of .npy: the magic, a length and a Python dictionary, padded to 128 bytes. */
static void write_npy_header(FILE *file, size_t length) {
    (void)fwrite("\x93NUMPY\1\0\x76\0", 1, 10, file);
    (void)fprintf(file, "{'descr': '<c8', 'fortran_order': False, 'shape': (%-63zu,)}\n", length);
}

/* Raw samples have no header to say who wrote them. So OWN_MARK holds the size and modification
 * time that this command left, and no longer matches once another program writes the file. */
static short_text mark_for(FILE *file) {
    struct stat status = {0};
    (void)fstat(fileno(file), &status);
    return formatted("%lld bytes at %lld.%09ld", (long long)status.st_size,
                     (long long)status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

/* Whether the rest of the file holds these samples, to within rounding. */
static bool holds_samples(FILE *file, const peaktag_reference *made) {
    float largest = 0, value = 0;
    for (size_t i = 0; i < 2 * made->length; i++)
        largest = fmaxf(largest, fabsf(made->samples[i]));
    for (size_t i = 0; i < 2 * made->length; i++)
        if (fread(&value, sizeof value, 1, file) != 1 ||
            !(fabsf(value - made->samples[i]) <= 1e-5F * largest))
            return false;
    return fgetc(file) == EOF;
}

static void require_own(const char *path, const peaktag_reference *made) {
    FILE *file = fopen(path, "rbe");
    short_text found = {""};
    const bool is_own =
        file && ((getxattr(path, OWN_MARK, found.text, sizeof found.text - 1) > 0 &&
                  strcmp(found.text, mark_for(file).text) == 0) ||
                 (fseek(file, has_ending(path, ".npy") ? NPY_HEADER : 0, SEEK_SET) == 0 &&
                  holds_samples(file, made)));
    if (file)
        (void)fclose(file);
    if (!is_own)
        exit_usage("%s exists and may be a recording, as it lacks the extended attribute that "
                   "marks a waveform; to replace it, remove it first, or else give -o another name",
                   path);
}

/* A file that was only partly written is marked too, so that the next run may replace it. */
static bool write_and_close(FILE *file, const char *path, const peaktag_reference *made) {
    if (has_ending(path, ".npy"))
        write_npy_header(file, made->length);
    (void)fwrite(made->samples, 2 * sizeof(float), made->length, file);
    const bool written = fflush(file) == 0 && !ferror(file);
    const int reason = errno;
    const short_text mark = mark_for(file);
    if (file != stdout)
        (void)fsetxattr(fileno(file), OWN_MARK, mark.text, strlen(mark.text), 0);
    errno = reason;
    return fclose(file) == 0 && written;
}

static int write_reference(settings_options *settings, const char *path) {
    add_override(settings, "backend=liquid");
    unpack_format(settings);
    peaktag_info info;
    peaktag *instance = open_instance(settings, &info);
    if (info.references > 1)
        exit_usage("that is %u references, and a file holds one; name one id", info.references);
    const peaktag_reference made = copy_reference(instance, 0);
    const bool to_stdout = strcmp(path, "-") == 0;
    outputs_protect(settings, NULL);
    if (to_stdout)
        output_claim_stdout();
    else if (output_claim("-o", path, false))
        require_own(path, &made);
    FILE *file = to_stdout ? stdout : fopen(path, "wbe");
    const bool written = file && write_and_close(file, path, &made);
    if (written)
        say("wrote %zu samples of cf32 to %s", made.length, path);
    else
        say("%s: cannot write the waveform (%m); check the path and the disk", path);
    free((void *)made.samples);
    peaktag_close(instance);
    return written ? EXIT_SUCCESS : EXIT_RUNNING;
}

/* A cut is the same at any rate, but the library requires sample_rate to match the recording. */
static void take_rate(settings_options *settings, const char *path) {
    peaktag_recording *file = NULL;
    peaktag_recording_info info = {.size = sizeof info};
    if (peaktag_recording_open(&path, 1, NULL, &file) == PEAKTAG_OK)
        require(peaktag_recording_get_info(file, &info));
    peaktag_recording_close(file);
    if (!*setting_of(settings, "sample_rate").text)
        add_number(settings, "sample_rate", info.sample_rate > 0 ? info.sample_rate : 1);
}

static void check_ending(const char *path) {
    bool is_hint = false;
    const sample_type type = sample_type_by_ending(path, &is_hint);
    const bool is_other = type.bytes > 0 && (!is_format(type, FORMAT_CF32) || type.big_endian);
    if (has_ending(path, ".wav") || strcasestr(basename(path), ".sigmf") || (is_other && !is_hint))
        exit_usage("%s would be read as another format, and this writes raw cf32; end it in .cf32",
                   path);
    if (is_other || has_ending(path, ".sdriq"))
        say("warning: %s gets raw cf32, though its ending says otherwise; end it in .cf32", path);
}

enum { OPTION_CUT = 1 };

static int run(int argc, char **argv) {
    settings_options settings = {0};
    const char *output = NULL, *cut = NULL;
    for (int option; (option = next_option(&waveform_command, argc, argv, &settings)) != -1;)
        *(option == OPTION_CUT ? &cut : &output) = optarg;
    if (!cut && optind == argc && !output)
        return print_description(NULL);
    if (!output || (!cut && optind == argc))
        exit_usage("name a waveform or a recording, and -o FILE; see peaktag waveform --help");
    if (cut)
        take_rate(&settings, cut);
    check_ending(output);
    const char *source = cut ? cut : argv[optind++];
    char *entry = entry_of(cut ? "file" : "waveform", source, argv + optind, argc - optind);
    add_override(&settings, entry);
    const int status = write_reference(&settings, output);
    free(entry);
    return status;
}

const command waveform_command = {
    "waveform",
    "list the built-in waveforms, write one, or cut a reference from a recording",
    "\n"
    "       peaktag waveform -s sample_rate=RATE NAME [KEY=VALUE]... -o FILE\n"
    "       peaktag waveform --cut RECORDING start=N count=N [format=F] -o FILE\n\n" SHARED_USAGE
    "  -o, --output FILE    where the samples go, as cf32, raw or in a .npy; - is stdout\n"
    "  --cut RECORDING      take them from a recording\n",
    (const struct option[]){{"output", required_argument, NULL, 'o'},
                            {"cut", required_argument, NULL, OPTION_CUT},
                            SHARED_OPTIONS},
    run,
};
