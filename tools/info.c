/* peaktag info: what the settings come to on this machine. */
#include "tools/command.h"

static int run(int argc, char **argv) {
    settings_options settings = {0};
    next_option(&info_command, argc, argv, &settings);
    if (optind < argc)
        exit_usage("info takes no \"%s\"; give a settings file with -c", argv[optind]);
    const peaktag_reference example = {sizeof example, "example", (const float[512]){1}, 256};
    const bool bare = !has_own_search(&settings);
    use_radio_rate(&settings);
    if (bare) {
        say("no references given, so this describes an example; give yours with --find or -c");
        if (!overrides_key(&settings, "sample_rate"))
            add_override(&settings, "sample_rate=1e6");
    }
    unpack_format(&settings);
    peaktag_setup setup = setup_from(&settings);
    setup.references = &example;
    setup.reference_count = bare;

    peaktag *instance = NULL;
    require(peaktag_open(&setup, &instance));
    const int status = print_description(instance);
    peaktag_close(instance);
    return status;
}

const command info_command = {
    "info",
    "show the back end, grid, FFT sizes, memory and tag delay that settings give",
    "[-c FILE] [-s KEY=VALUE]...\n\n" SHARED_USAGE,
    (const struct option[]){SHARED_OPTIONS},
    run,
};
