/* The message that goes with an error code, kept for each thread. */
#ifndef PLUGIN_ERROR_H
#define PLUGIN_ERROR_H

#include "peaktag/peaktag.h"

enum { MESSAGE_CAPACITY = 1024 };

/* Sets this thread's message. An argument may be the message before. */
int set_error(int code, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Sets the message and gives the code, in a way that lets an analyser see which code it is. */
#define fail(code, ...) (set_error(code, __VA_ARGS__), (code))

static inline int fail_memory(const char *what) {
    return fail(PEAKTAG_ERROR_MEMORY, "out of memory for %s", what);
}

/* An error that is kept for another thread, or for later. */
typedef struct {
    int code; /* 0 if there is none */
    char message[MESSAGE_CAPACITY];
} lasting_error;

/* Keeps this thread's last message with the code. */
void lasting_error_keep(lasting_error *self, int code);

static inline int lasting_error_raise(const lasting_error *self) {
    return self->code ? fail(self->code, "%s", self->message) : PEAKTAG_OK;
}

/* Returns from the caller if a call fails. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        const int try_code = (call);                                                               \
        if (try_code < 0)                                                                          \
            return try_code;                                                                       \
    } while (0)

#endif
