/* The peaktag command: chooses the subcommand. */
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "tools/command.h"

static const command *const commands[] = {&detect_command,  &scan_command, &protocols_command,
                                          &scope_command,   &info_command, &bench_command,
                                          &waveform_command};
enum { COMMAND_COUNT = sizeof commands / sizeof(const command *) };

static void print_usage(FILE *out) {
    (void)fputs("usage: peaktag COMMAND [--help] ...\n\n", out);
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        (void)fprintf(out, "  %-11s%s\n", commands[i]->name, commands[i]->summary);
}

/* Opens /dev/null on a closed stdin, stdout or stderr, so that no output file gets that descriptor
 * and the text meant for it. It is opened in the wrong direction, so that using it still fails. */
static void hold_closed_streams(void) {
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0)
            (void)open("/dev/null", (stream == STDIN_FILENO ? O_WRONLY : O_RDONLY) | O_CLOEXEC);
}

int main(int argc, char **argv) {
    hold_closed_streams();
    /* A driver that logs to std::cerr first flushes the original stdout, and would block if the
     * results were stuck there in a full pipe. So the results get a FILE of their own. */
    FILE *results = fdopen(STDOUT_FILENO, "w");
    stdout = results ? results : stdout;
    /* A closed pipe or `ulimit -f` then makes a write fail, and the run ends cleanly. */
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_USAGE;
    }
    const char *word = argv[1];
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        if (strcmp(word, commands[i]->name) == 0)
            return commands[i]->run(argc - 1, argv + 1);
    if (strcmp(word, "--version") == 0)
        printf("peaktag %s\n", peaktag_version());
    else if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0)
        print_usage(stdout);
    else
        exit_usage("unknown command \"%s\"; see peaktag --help", word);
    return finish_output(EXIT_SUCCESS);
}
