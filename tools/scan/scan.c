/* peaktag scan: tries every protocol on a part of an input, and prints those that it finds. */
#include <inttypes.h>
#include <string.h>

#include "tools/detect/print.h"
#include "tools/picture/sheet.h"
#include "tools/progress.h"
#include "tools/scan/scan_plot.h"

enum { MOST_SAMPLES = 1 << 28, MOST_BOXES = 16384 };

typedef struct {
    settings_options settings;
    settings_options reading; /* the same without `find`, whose protocols may not share a search */
    uint64_t start, count;
    bool has_count;
    print_style style;
    const char *plot_path;

    excerpt part;
    scan_plot *plot;
    progress progress;
    uint32_t tried, named;
    short_text backend, left_out;
    int status;
} scan_run;

static void print_found(scan_run *self, const char *name, const peaktag_scan_request *found) {
    if (self->style == PRINT_JSONL) {
        printf("{\"protocol\":");
        write_in_quotes(stdout, "", name, '\\');
        printf(",\"count\":%" PRIu64 ",\"frequency\":%.10g,\"peak_snr_db\":%.2f}\n", found->matches,
               found->frequency, found->peak_snr_db);
    } else if (self->style == PRINT_CSV) {
        print_csv_text(name);
        printf(",%" PRIu64 ",%.10g,%.2f\n", found->matches, found->frequency, found->peak_snr_db);
    } else {
        if (self->named == 0)
            printf("%-10s %8s %12s %11s\n", "protocol", "count", "frequency", "peak_snr_db");
        printf("%-10s %8" PRIu64 " %12.0f %11.1f\n", name, found->matches, found->frequency,
               found->peak_snr_db);
    }
    self->named++;
    (void)fflush(stdout);
}

/* A protocol that cannot be tried does not keep the others from it. */
static void try_protocol(scan_run *self, uint32_t number, peaktag_event *boxes) {
    const peaktag_setup setup = setup_from(&self->settings);
    peaktag_protocol each = {.size = sizeof each};
    peaktag_scan_request found = {sizeof found, number,     self->part.samples, self->part.count,
                                  boxes,        MOST_BOXES, sizeof *boxes};
    int code = peaktag_get_protocol(&setup, number, &each);
    if (code == PEAKTAG_OK) {
        progress_show(&self->progress, number, each.name);
        code = peaktag_scan(&setup, &found);
    }
    progress_clear(&self->progress);
    if (code < 0) {
        say("%s was not tried: %s", each.name, peaktag_last_error());
        self->status = code == PEAKTAG_ERROR_SETTINGS ? EXIT_USAGE : EXIT_RUNNING;
        return;
    }
    self->tried += found.was_tried;
    if (found.was_tried)
        self->backend = formatted(" on %s", found.backend);
    else
        self->left_out =
            formatted("%s%s%s", self->left_out.text, *self->left_out.text ? ", " : "", each.name);
    if (found.matches > 0)
        print_found(self, each.name, &found);
    if (found.matches > 0 && self->plot)
        scan_plot_add(self->plot, each.name, &found);
}

static uint32_t count_protocols(const settings_options *settings) {
    const peaktag_setup setup = setup_from(settings);
    peaktag_protocol each = {.size = sizeof each};
    uint32_t count = 0;
    for (int code; (code = peaktag_get_protocol(&setup, count, &each)) != PEAKTAG_END; count++)
        require(*each.name ? PEAKTAG_OK : code);
    return count;
}

static void summarise(const scan_run *self, const input *from, uint32_t protocols) {
    const excerpt *part = &self->part;
    const bool is_cut = !self->has_count && part->count == self->count &&
                        (!from->file || self->start + part->count < from->info.samples);
    if (*self->left_out.text)
        say("not tried, as the sample rate is too low or the samples too few: %s",
            self->left_out.text);
    say("%" PRIu32 " of %" PRIu32 " protocols tried, and %" PRIu32
        " found, in %s%zu samples (%.4g s), searched in %.3g s%s%s",
        self->tried, protocols, self->named, is_cut && self->start == 0 ? "the first " : "",
        part->count, (double)part->count / part->info.sample_rate,
        seconds_now() - self->progress.started, self->backend.text,
        is_cut ? "; --start and --count choose another part" : "");
}

/* Ctrl-C ends a stream's samples, which are then scanned. After that it ends the process. */
static int scan(scan_run *self, input *from, uint32_t protocols) {
    if (self->plot_path)
        sheet_claim(self->plot_path);
    excerpt_read(&self->part, from, &self->reading, self->start, self->count);
    input_stop_radio(from);
    if (from->file && input_is_interrupted())
        exit_running("stopped while %s was being read", from->name);
    input_release_signals();
    if (self->plot_path)
        self->plot = scan_plot_begin(
            &self->part, strcmp(setting_of(&self->reading, "swap_iq").text, "true") == 0);
    if (self->style == PRINT_CSV)
        puts("protocol,count,frequency,peak_snr_db");
    (void)fflush(stdout);
    peaktag_event *boxes = self->plot ? allocate(MOST_BOXES, sizeof *boxes) : NULL;
    self->progress = progress_begin(protocols);
    for (uint32_t i = 0; i < protocols; i++)
        try_protocol(self, i, boxes);
    summarise(self, from, protocols);
    const bool is_plotted =
        !self->plot || scan_plot_finish(self->plot, self->plot_path, self->start);
    free(boxes);
    free(self->part.samples);
    input_close(from);
    return finish_output(!is_plotted || from->failed ? EXIT_RUNNING : self->status);
}

/* Where the settings do not tune a radio, the first protocol that they name does. */
static void tune_by_protocol(scan_run *self) {
    const peaktag_setup setup = setup_from(&self->settings);
    peaktag_protocol first = {.size = sizeof first};
    require(peaktag_get_protocol(&setup, 0, &first));
    if (!first.is_named)
        return;
    if (!*setting_of(&self->reading, "radio.frequency").text && first.radio_frequency > 0)
        add_number(&self->reading, "radio.frequency", first.radio_frequency);
    if (!*setting_of(&self->reading, "radio.sample_rate").text && first.radio_sample_rate > 0)
        add_number(&self->reading, "radio.sample_rate", first.radio_sample_rate);
}

static input open_input(scan_run *self, int argc, char **argv) {
    self->reading = self->settings;
    add_override(&self->reading, "find=");
    const bool is_best = strcmp(setting_of(&self->reading, "report").text, "best") == 0;
    if (is_best || *setting_of(&self->reading, "threshold").text)
        exit_usage("a scan weighs peaks that have passed `pfa`; remove `%s`",
                   is_best ? "report" : "threshold");
    const size_t given = self->reading.override_count;
    if (optind < argc && names_radio(argv[optind]))
        tune_by_protocol(self);
    const input from = input_open(argc, argv, &self->reading);
    for (size_t i = given; i < self->reading.override_count; i++)
        add_override(&self->settings, self->reading.overrides[i]);
    return from;
}

enum { OPTION_PRINT = 1, OPTION_START, OPTION_COUNT, OPTION_PLOT };

static int run(int argc, char **argv) {
    scan_run self = {.count = PEAKTAG_USUAL_SCAN};
    for (int option; (option = next_option(&scan_command, argc, argv, &self.settings)) != -1;) {
        self.has_count |= option == OPTION_COUNT;
        switch (option) {
        case OPTION_PRINT: self.style = print_style_named(optarg); break;
        case OPTION_START: self.start = option_count("--start", optarg, 0, 9e15); break;
        case OPTION_COUNT: self.count = option_count("--count", optarg, 1, MOST_SAMPLES); break;
        default: self.plot_path = optarg;
        }
    }
    self.style = print_style_settled(self.style);
    const uint32_t protocols = count_protocols(&self.settings);
    input from = open_input(&self, argc, argv);
    return scan(&self, &from, protocols);
}

const command scan_command = {
    "scan",
    "say which protocols a recording, stdin or a radio holds",
    "[-s KEY=VALUE]... [OPTION]... RECORDING...|-|soapy:[ARGUMENTS]\n\n" SHARED_USAGE
    "  --print STYLE        table (on a terminal), jsonl (elsewhere) or csv\n"
    "  --start SAMPLE       scan a file from this sample\n"
    "  --count SAMPLES      and this many; by default 4194304\n"
    "  --plot FILE          draw a spectrogram with what was found: .png or .svg\n",
    (const struct option[]){{"print", required_argument, NULL, OPTION_PRINT},
                            {"start", required_argument, NULL, OPTION_START},
                            {"count", required_argument, NULL, OPTION_COUNT},
                            {"plot", required_argument, NULL, OPTION_PLOT},
                            SHARED_OPTIONS},
    run,
};
