/* peaktag bench: runs the workloads that this machine can, or tries a user's own settings. */
#include <dlfcn.h>
#include <limits.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/bench/rows.h"
#include "tools/input/excerpt.h"

enum { LONGEST_LOOP = 1 << 24 }; /* of a recording, in samples */

/* A file in the folder of libpeaktag. */
static void beside_library(const char *name, char path[PATH_MAX]) {
    Dl_info library = {0};
    dladdr(peaktag_version(), &library);
    const char *slash = library.dli_fname ? strrchr(library.dli_fname, '/') : NULL;
    (void)snprintf(path, PATH_MAX, "%.*s/%s", slash ? (int)(slash - library.dli_fname) : 0,
                   slash ? library.dli_fname : "", name);
}

/* Runs a script in the library's folder, with $PYTHON or the system's Python. Returns false if this
 * build lacks the script. */
static bool run_script(const char *name, const char *argument, double seconds) {
    char script[PATH_MAX];
    beside_library(name, script);
    if (access(script, R_OK) != 0)
        return false;
    short_text time = formatted("%g", seconds);
    char *named = getenv("PYTHON"), *python = named ? named : "/usr/bin/python3";
    pid_t child = 0;
    int status = 0;
    if (posix_spawnp(&child, python, NULL, NULL,
                     (char *[]){python, script, (char *)argument, time.text, NULL}, environ) != 0 ||
        waitpid(child, &status, 0) < 0 || status != 0)
        exit_running("%s failed; set PYTHON to a Python that has what it imports", name);
    return true;
}

static void bench_flowgraph(const bench *self) {
    char program[PATH_MAX] = "";
    if (readlink("/proc/self/exe", program, sizeof program - 1) < 0 ||
        !run_script("peaktag-flowgraph-bench.py", program, self->seconds))
        say("flowgraph is left out: this build has no GNU Radio blocks");
}

static void compare_with_script(const bench *self, const char *script, double figure) {
    if (!run_script(script, formatted("%g", figure).text, self->seconds))
        say("%s is left out: it is not beside the library", script);
}

static void bench_peer(const bench *self) {
    compare_with_script(self, "peaktag-peer-bench.py", one_thread_cells(self));
}

static void bench_python(const bench *self) {
    compare_with_script(self, "peaktag-arrays-bench.py", pushed_preamble_rate(self));
}

static void bench_pyapril(const bench *self) {
    compare_with_script(self, "peaktag-april-bench.py", one_thread_radar(self));
}

static const struct {
    const char *name;
    bench_workload *run;
    enum { NOTHING, A_GPU, A_GPU_OR_BACKEND } needs; /* the last: a GPU, or `-s backend=` */
} workloads[] = {
    {"frame", bench_frame, A_GPU_OR_BACKEND},
    {"grids", bench_grids, A_GPU_OR_BACKEND},
    {"long", bench_long, A_GPU_OR_BACKEND},
    {"scope", bench_scope, A_GPU},
    {"bank", bench_bank, A_GPU},
    {"lengths", bench_lengths, A_GPU_OR_BACKEND},
    {"gps", bench_gps, A_GPU},
    {"sky", bench_sky, A_GPU},
    {"preamble", bench_preamble, A_GPU},
    {"dense", bench_dense, NOTHING},
    {"crowd", bench_crowd, NOTHING},
    {"traffic", bench_traffic, NOTHING},
    {"carrier", bench_carrier, NOTHING},
    {"band", bench_band, NOTHING},
    {"words", bench_words, NOTHING},
    {"threads", bench_threads, NOTHING},
    {"air", bench_air, NOTHING},
    {"radar", bench_radar, NOTHING},
    {"flowgraph", bench_flowgraph, NOTHING},
    {"python", bench_python, NOTHING},
    {"pyapril", bench_pyapril, NOTHING},
    {"peer", bench_peer, NOTHING},
    {"sweep", bench_sweep, NOTHING},
    {"false", bench_false, A_GPU_OR_BACKEND},
    {"soak", bench_soak, A_GPU},
};
enum { WORKLOAD_COUNT = sizeof workloads / sizeof *workloads, USUAL_COUNT = WORKLOAD_COUNT - 5 };

static const baseline_table *find_gpu(const bench *self) {
    settings_options on_gpu = self->settings;
    add_override(&on_gpu, "backend=cuda");
    workload load;
    if (workload_try_open(&load, &(workload_plan){&on_gpu, "", 1, 256, 1, 0}) < 0) {
        say("the GPU's workloads are left out: %s", peaktag_last_error());
        return NULL;
    }
    say("%s opened in %.2f s, the first start included", load.info.device, load.open_seconds);
    workload_close(&load);
    char path[PATH_MAX];
    beside_library("libpeaktag-baselines.so", path);
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        say("the GPU's workloads are left out: %s", dlerror());
    return library ? dlsym(library, BASELINES_SYMBOL) : NULL;
}

/* Returns WORKLOAD_COUNT if there is none. */
static size_t find_workload(const char *name) {
    size_t i = 0;
    while (i < WORKLOAD_COUNT && strcmp(workloads[i].name, name) != 0)
        i++;
    return i;
}

static size_t workload_named(const char *name) {
    if (find_workload(name) == WORKLOAD_COUNT)
        exit_usage("there is no workload \"%s\"; see peaktag bench --help", name);
    return find_workload(name);
}

static int run_workloads(bench *self, char **names, size_t count) {
    for (size_t i = 0; i < count; i++)
        workload_named(names[i]);
    self->baselines = find_gpu(self);
    int status = EXIT_SUCCESS;
    for (size_t i = 0; i < (count ? count : USUAL_COUNT); i++) {
        const size_t chosen = count ? workload_named(names[i]) : i;
        if (self->baselines || workloads[chosen].needs == NOTHING ||
            (workloads[chosen].needs == A_GPU_OR_BACKEND &&
             overrides_key(&self->settings, "backend")))
            workloads[chosen].run(self);
        else if (count > 0)
            status = EXIT_RUNNING;
    }
    return status;
}

/* Searches noise, unless the recording has samples. Returns the error of opening, if any. */
static int try_backend(bench *self, const excerpt *recording) {
    const workload_plan plan = {.settings = &self->settings, .own = ""};
    workload load;
    const int code = workload_try_open(&load, &plan);
    if (code < 0)
        return code;
    loop_rates rates = {0};
    if (recording->count > 0) {
        rates = measure_loop(&load, recording->samples, recording->count, self->seconds);
    } else {
        workload_make_signal(&load, &plan);
        rates.own = measure_rate(&load, FEED_BY_PUSH, self->seconds);
    }
    const double rate = rates.own;
    printf("%-7s %10.4g MS/s, %.3g times the sample rate: %s\n", load.info.backend, rate / 1e6,
           rate / load.info.sample_rate, rate > load.info.sample_rate ? "keeps up" : "too slow");
    if (rates.shuffled > 0)
        printf("%-7s %10.4g MS/s with its values shuffled, so it keeps %.2f of that speed, on %.1f "
               "cores\n",
               "", rates.shuffled / 1e6, rate / rates.shuffled, rates.cores);
    workload_close(&load);
    return PEAKTAG_OK;
}

static void try_each_backend(bench *self, const excerpt *recording) {
    static const char *const backends[] = {"backend=cuda", "backend=cpu", "backend=liquid"};
    add_override(&self->settings, "");
    for (size_t i = 0; i < sizeof backends / sizeof *backends; i++) {
        self->settings.overrides[self->settings.override_count - 1] = backends[i];
        const int code = try_backend(self, recording);
        if (code == PEAKTAG_ERROR_BACKEND)
            printf("%-7s %s\n", strchr(backends[i], '=') + 1, peaktag_last_error());
        else
            require(code);
    }
}

static int try_own(bench *self, int argc, char **argv) {
    excerpt recording = {0};
    input from = {0}; /* which owns some of the settings */
    if (optind < argc && find_workload(argv[optind]) < WORKLOAD_COUNT &&
        access(argv[optind], F_OK) != 0)
        exit_usage("give either your own settings or \"%s\"; see peaktag bench --help",
                   argv[optind]);
    if (optind < argc) {
        from = input_open(argc, argv, &self->settings);
        excerpt_read(&recording, &from, &self->settings, 0, LONGEST_LOOP);
        if (from.failed || recording.count == 0)
            exit_usage("%s gives no samples to time; check it", from.name);
        input_stop_radio(&from);
        input_release_signals();
    }
    unpack_format(&self->settings);
    use_radio_rate(&self->settings);
    if (overrides_key(&self->settings, "backend"))
        require(try_backend(self, &recording));
    else
        try_each_backend(self, &recording);
    free(recording.samples);
    input_close(&from);
    return EXIT_SUCCESS;
}

enum { OPTION_FRAMES = 1, OPTION_MILLISECONDS };

static int run(int argc, char **argv) {
    bench self = {.frames = 5000, .seconds = 1};
    for (int option; (option = next_option(&bench_command, argc, argv, &self.settings)) != -1;) {
        if (option == OPTION_FRAMES)
            self.frames = option_count("--frames", optarg, 1, 1e9);
        else
            self.seconds = (double)option_count("--milliseconds", optarg, 1, 1e9) / 1e3;
    }
    (void)setvbuf(stdout, NULL, _IOLBF, 0);
    if (has_own_search(&self.settings))
        return finish_output(try_own(&self, argc, argv));
    unpack_format(&self.settings);
    return finish_output(run_workloads(&self, argv + optind, (size_t)(argc - optind)));
}

const command bench_command = {
    "bench",
    "measure peaktag against its baselines, or whether settings keep up",
    "[OPTION]... [WORKLOAD]...\n"
    "       peaktag bench [OPTION]... -c FILE|--find NAME [RECORDING]...\n\n"
    "Workloads: frame grids long scope bank lengths gps sky preamble dense crowd carrier band "
    "threads\n"
    "air words traffic radar flowgraph python; by default, all that can run here. `peer` needs "
    "PyPI's\n"
    "matchedfilter, and `pyapril` its pyAPRiL.\n`sweep` writes CSV for many sizes, `false` counts "
    "false peaks in\n"
    "several kinds of noise, and `soak` runs 1e11 samples.\n\n" SHARED_USAGE
    "  --frames N           in each measure of latency; by default 5000\n"
    "  --milliseconds N     for each measure of rate; by default 1000\n",
    (const struct option[]){{"frames", required_argument, NULL, OPTION_FRAMES},
                            {"milliseconds", required_argument, NULL, OPTION_MILLISECONDS},
                            SHARED_OPTIONS},
    run,
};
