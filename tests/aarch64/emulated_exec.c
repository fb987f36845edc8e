/* Criterion runs each test by executing its own program again, which the kernel cannot do for
 * another architecture's. This takes the place of libc's call, and starts the emulator instead. */
#include <errno.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MOST_ARGUMENTS = 64 };

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved
__attribute__((visibility("default"))) int execve(const char *path, char *const arguments[],
                                                  char *const environment[]) {
    const char *command[MOST_ARGUMENTS] = {getenv("EMULATOR"), "-0", arguments[0], path};
    for (size_t from = 1, to = 4; arguments[from]; from++, to++) {
        if (to + 1 == MOST_ARGUMENTS) {
            errno = E2BIG;
            return -1;
        }
        command[to] = arguments[from];
    }
    return (int)syscall(SYS_execve, command[0], command, environment);
}
