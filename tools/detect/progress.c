#include "tools/detect/progress.h"

#include <stdio.h>
#include <unistd.h>

#include "tools/command.h"

enum { WIDTH = 30 };

progress progress_begin(uint64_t total) {
    const double now = seconds_now();
    return (progress){isatty(STDERR_FILENO) ? total : 0, now, now + 0.5, false};
}

void progress_show(progress *self, uint64_t done) {
    const double now = self->total > 0 && done > 0 ? seconds_now() : 0;
    if (now < self->next_drawing)
        return;
    const double share = (double)done / (double)self->total,
                 rate = (double)done / (now - self->started);
    const unsigned left = (unsigned)((double)(self->total - done) / rate + 0.5);
    (void)fprintf(stderr, "\r[%-*.*s] %3.0f%%  %.3g MS/s  %u:%02u left\033[K", WIDTH,
                  (int)(share * WIDTH), "##############################", 100 * share, rate / 1e6,
                  left / 60, left % 60);
    self->next_drawing = now + 0.2;
    self->drawn = true;
}

void progress_clear(progress *self) {
    if (self->drawn)
        (void)fputs("\r\033[K", stderr);
    self->drawn = false;
}
