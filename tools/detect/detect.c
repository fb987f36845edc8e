/* peaktag detect: searches an input, and prints each event as it comes. */
#include <inttypes.h>
#include <unistd.h>

#include "tools/advice/advice.h"
#include "tools/detect/annotate.h"
#include "tools/detect/burst_file.h"
#include "tools/detect/margins.h"
#include "tools/detect/plot.h"
#include "tools/detect/print.h"
#include "tools/progress.h"

enum { EVENTS_AT_A_TIME = 256, DEFAULT_CHUNK = 65536, USUAL_ADVICE = 3 };

typedef struct {
    settings_options settings;
    size_t chunk;
    uint64_t start, count; /* of the slice, as positions in the file */
    bool sliced, annotates;
    double advice; /* seconds; under 0 until it is given */
    const char *plot_path, *bursts_path;

    input input;
    peaktag *instance;
    peaktag_info info;
    printer printer;
    progress progress;
    annotator *annotator;
    plot *plot;
    burst_file *bursts;
    uint64_t passed, peaks, gaps;
} detect_run;

/* Reads beyond the slice, as a peak depends on its neighbours and on earlier noise and DC. */
static void seek_slice(detect_run *self) {
    enum { DC_SETTLING = 20 }; /* time constants */
    enum { ALIGNED = 1024 };   /* so that the running mean rounds as it does in the whole file */
    input *from = &self->input;
    input_check_slice(from, self->start);
    const uint64_t before =
        self->info.settling + self->info.delay + DC_SETTLING * self->info.dc_samples;
    const uint64_t first = (self->start - min_u64(self->start, before)) / ALIGNED * ALIGNED;
    self->progress.total =
        min_u64(from->info.samples, self->start + self->count + self->info.delay + 1) - first;
    input_seek(from, first, self->progress.total);
}

static bool in_slice(const detect_run *self, uint64_t index) {
    const uint64_t position = input_position(&self->input, index);
    return position >= self->start && position - self->start < self->count;
}

/* Drops events outside the slice, and the gap that only stands for a file's first index. */
static bool is_wanted(const detect_run *self, const peaktag_event *event,
                      const peaktag_output *out) {
    if (event->kind == PEAKTAG_EVENT_GAP && self->input.file &&
        input_position(&self->input, event->offset) == 0)
        return false;
    const uint64_t frame_end =
        min_u64((event->frame + 1) * self->info.frame, max_u64(out->horizon, out->offset + 1));
    return in_slice(self, event->kind == PEAKTAG_EVENT_BEST ? frame_end - 1 : event->offset);
}

/* Passes a pull's events to each output. Returns false once no output can take more. */
static bool write_events(detect_run *self, peaktag_output *out) {
    peaktag_event shown[EVENTS_AT_A_TIME];
    size_t count = 0;
    bool cutting = true;
    for (const peaktag_event *event = out->events; event < out->events + out->event_count;
         event++) {
        if (event->cause)
            say("warning: going on with the CPU, as %s", event->cause);
        if (!is_wanted(self, event, out))
            continue;
        shown[count] = input_restate(&self->input, *event);
        self->gaps += event->kind == PEAKTAG_EVENT_GAP;
        self->peaks += event->reference != NULL;
        if (self->annotates && event->kind == PEAKTAG_EVENT_PEAK)
            annotate_add(self->annotator, event);
        if (self->bursts)
            cutting &= burst_file_add(self->bursts, out, (size_t)(event - out->events));
        out->events[count++] = *event;
    }
    out->event_count = count;
    if (self->plot)
        plot_add(self->plot, &self->info, out);
    if (count > 0)
        progress_clear(&self->progress);
    const bool printed = print_events(&self->printer, shown, count);
    /* A file is searched to its end for the other outputs. A stream may have no end. */
    if (!(printed && cutting) && (self->plot || self->bursts) && !self->input.file &&
        !input_is_interrupted()) {
        say("warning: the results can no longer be written, so the search and its %s end here",
            self->bursts ? "bursts" : "plot");
        input_interrupt();
    }
    progress_show(&self->progress, self->passed += out->sample_count, NULL);
    return printed || self->annotates || self->plot || self->bursts;
}

static int search(detect_run *self) {
    peaktag_event events[EVENTS_AT_A_TIME];
    peaktag_output out = output_for(events, EVENTS_AT_A_TIME);
    if (self->plot)
        plot_make_room(self->plot, self->instance, &out);
    if (self->bursts)
        burst_file_make_room(self->bursts, &out);
    self->progress = progress_begin(self->progress.total);
    int code = PEAKTAG_OK;
    do
        code = peaktag_pull(self->instance, &out,
                            self->input.feed(&self->input, self->instance, self->chunk));
    while (code == PEAKTAG_OK && write_events(self, &out));
    progress_clear(&self->progress);
    free(out.samples);
    free(out.margins);
    free(out.bursts);
    return code;
}

static void summarise(detect_run *self) {
    const peaktag_info info = info_of(self->instance);
    input_say_warnings(&self->input, self->instance);
    peaktag_recording_info read = {.size = sizeof read, .position = info.samples};
    if (self->sliced)
        peaktag_recording_get_info(self->input.file, &read);
    const uint64_t samples =
        min_u64(self->count, read.position - min_u64(read.position, self->start));
    const double seconds = seconds_now() - self->progress.started;
    say("%" PRIu64 " %s%s and %" PRIu64 " gap%s in %" PRIu64
        " samples (%.4g s), searched in %.3g s on %s",
        self->peaks, self->printer.best ? "best lag" : "peak", self->peaks == 1 ? "" : "s",
        self->gaps, self->gaps == 1 ? "" : "s", samples, (double)samples / info.sample_rate,
        seconds, info.backend);
}

static bool wants_advice(const detect_run *self, const peaktag_info *searched) {
    return self->advice > 0 && self->peaks == 0 && self->input.file && !self->printer.best &&
           searched->samples >= searched->shortest && !input_is_interrupted();
}

static int detect(detect_run *self) {
    const settings_options as_given = self->settings; /* a plot adds its own */
    if (self->annotates && self->input.info.recordings > 1)
        exit_usage("--annotate describes one recording, and several are given; leave it out");
    if (self->plot_path)
        self->plot =
            plot_begin(self->plot_path, &self->input, self->start, self->count, &self->settings);
    self->instance = open_instance(&self->settings, &self->info);
    self->progress.total = self->input.info.samples;
    if (self->sliced)
        seek_slice(self);
    if (self->annotates)
        self->annotator = annotate_begin(&self->input, self->instance, &self->settings);
    if (self->bursts_path)
        self->bursts =
            burst_file_begin(self->bursts_path, &self->input, &self->info, &self->settings);
    say_fallback(&self->info);
    self->printer.tallies = self->plot != NULL;
    print_begin(&self->printer, &self->info);
    const int code = search(self);
    print_summary(&self->printer);
    int status = code < 0 ? report_failure(code) : EXIT_SUCCESS;
    bool failed = false;
    if (code == PEAKTAG_END) {
        summarise(self);
        failed = self->input.failed;
        failed |= self->annotates && !annotate_finish(self->annotator);
        failed |= self->plot && !plot_finish(self->plot, self->instance, &self->printer.found);
    }
    if (code < 0 && (self->annotates || self->plot))
        say("the search did not finish, so no annotations or plot are written");
    failed |= self->bursts && !burst_file_finish(self->bursts);
    status = print_finish(&self->printer, failed ? EXIT_RUNNING : status);
    const peaktag_info searched = info_of(self->instance);
    if (status == EXIT_SUCCESS && wants_advice(self, &searched)) {
        peaktag_close(self->instance);
        self->instance = NULL;
        if (!advise(&self->input, &as_given, &searched, self->advice))
            _exit(status);
    }
    input_close(&self->input);
    peaktag_close(self->instance);
    return status;
}

enum {
    OPTION_PRINT = 1,
    OPTION_CHUNK,
    OPTION_START,
    OPTION_COUNT,
    OPTION_ANNOTATE,
    OPTION_PLOT,
    OPTION_BURSTS,
    OPTION_ADVICE
};

static int run(int argc, char **argv) {
    detect_run self = {.chunk = DEFAULT_CHUNK, .count = 1ULL << 62, .advice = -1};
    for (int option; (option = next_option(&detect_command, argc, argv, &self.settings)) != -1;) {
        self.sliced |= option == OPTION_START || option == OPTION_COUNT;
        switch (option) {
        case OPTION_PRINT: self.printer.style = print_style_named(optarg); break;
        case OPTION_CHUNK: self.chunk = option_count("--chunk", optarg, 1, 1e12); break;
        case OPTION_START: self.start = option_count("--start", optarg, 0, 9e15); break;
        case OPTION_COUNT: self.count = option_count("--count", optarg, 0, 9e15); break;
        case OPTION_ANNOTATE: self.annotates = true; break;
        case OPTION_BURSTS: self.bursts_path = optarg; break;
        case OPTION_ADVICE: self.advice = (double)option_count("--advice", optarg, 0, 86400); break;
        default: self.plot_path = optarg;
        }
    }
    if (self.advice < 0)
        self.advice = self.sliced ? 0 : USUAL_ADVICE;
    self.input = input_open(argc, argv, &self.settings);
    return detect(&self);
}

const command detect_command = {
    "detect",
    "search a recording, stdin or a radio, and print the peaks",
    "[--find NAME] [-c FILE] [-s KEY=VALUE]... [OPTION]... "
    "RECORDING...|-|soapy:[ARGUMENTS]\n\n" SHARED_USAGE
    "  --print STYLE        table (on a terminal), jsonl (elsewhere), csv or summary\n"
    "  --start SAMPLE       search a slice of the file, from this sample\n"
    "  --count SAMPLES      and this long\n"
    "  --annotate           add the peaks to the recording's SigMF metadata\n"
    "  --plot FILE          draw the margins, a spectrogram and the strongest peak: .png or .svg\n"
    "  --bursts FILE        write the bursts that `burst` cuts, as one .sigmf-meta recording\n"
    "  --advice SECONDS     to spend on why a file gave no peaks: 3, or 0 for a slice; 0 turns it "
    "off\n"
    "  --chunk SAMPLES      the most samples in each push\n",
    (const struct option[]){{"print", required_argument, NULL, OPTION_PRINT},
                            {"chunk", required_argument, NULL, OPTION_CHUNK},
                            {"start", required_argument, NULL, OPTION_START},
                            {"count", required_argument, NULL, OPTION_COUNT},
                            {"annotate", no_argument, NULL, OPTION_ANNOTATE},
                            {"plot", required_argument, NULL, OPTION_PLOT},
                            {"bursts", required_argument, NULL, OPTION_BURSTS},
                            {"advice", required_argument, NULL, OPTION_ADVICE},
                            SHARED_OPTIONS},
    run,
};
