#include "plugin/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char message[MESSAGE_CAPACITY];

int set_error(int code, const char *format, ...) {
    char text[MESSAGE_CAPACITY];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    /* A message is one line, whatever the names and paths in it hold. */
    for (char *c = text; *c; c++)
        if ((unsigned char)*c < ' ')
            *c = '?';
    memcpy(message, text, strlen(text) + 1);
    return code;
}

const char *peaktag_last_error(void) {
    return message;
}

void lasting_error_keep(lasting_error *self, int code) {
    self->code = code;
    memcpy(self->message, message, sizeof message);
}
