/* peaktag protocols: lists what --find takes. */
#include <libgen.h>
#include <limits.h>
#include <string.h>

#include "peaktag/protocols.h"
#include "tools/command.h"

static short_text in_units(double hertz, const char *unit) {
    return hertz == 0     ? formatted("-")
           : hertz >= 1e6 ? formatted("%.7g M%s", hertz / 1e6, unit)
                          : formatted("%.7g k%s", hertz / 1e3, unit);
}

static int run(int argc, char **argv) {
    settings_options settings = {0};
    next_option(&protocols_command, argc, argv, &settings);
    if (optind < argc)
        exit_usage("protocols takes no \"%s\"; name one with --find", argv[optind]);
    const peaktag_setup setup = setup_from(&settings);
    peaktag_protocol each = {.size = sizeof each};
    short_text folders = {""};
    int status = EXIT_SUCCESS;
    for (uint32_t i = 0;; i++) {
        const int code = peaktag_get_protocol(&setup, i, &each);
        if (code == PEAKTAG_END)
            break;
        if (code < 0 && !*each.name)
            return report_failure(code);
        if (i == 0)
            printf("%-10s %-14s %-14s %s\n", "name", "least rate", "tunes to", "what it is");
        if (code < 0) {
            status = report_failure(code);
            continue;
        }
        printf("%-10s %-14s %-14s %s%s%s\n", each.name,
               in_units(each.least_sample_rate, "S/s").text,
               in_units(each.radio_frequency, "Hz").text, each.title, *each.standard ? "; " : "",
               each.standard);
        char folder[PATH_MAX];
        const char *named = dirname(each.path);
        const short_text line = formatted("    %s\n", realpath(named, folder) ? folder : named);
        if (!strstr(folders.text, line.text))
            folders = formatted("%s%s", folders.text, line.text);
    }
    printf("\nTheir files are in:\n%s", folders.text);
    return finish_output(status);
}

const command protocols_command = {
    "protocols",
    "list the protocols that --find and scan know",
    "[--find NAME[,NAME]]\n\n  --find NAME[,NAME]   list only these\n",
    (const struct option[]){SHARED_OPTIONS},
    run,
};
