#include "tools/progress.h"

#include <unistd.h>

progress progress_begin(uint64_t total) {
    const double now = seconds_now();
    return (progress){isatty(STDERR_FILENO) ? total : 0, now, now + 0.5};
}

void progress_show(progress *self, uint64_t done, const char *label) {
    static const char full[] = "##############################";
    const int width = sizeof full - 1;
    if (self->total == 0 || (!label && (done == 0 || seconds_now() < self->next_drawing)))
        return;
    const double now = seconds_now(), share = (double)done / (double)self->total;
    (void)fprintf(stderr, "\r[%-*.*s] %3.0f%%  ", width, (int)(share * width), full, 100 * share);
    if (label) {
        (void)fprintf(stderr, "%s\033[K", label);
    } else {
        const double rate = (double)done / (now - self->started);
        const unsigned left = (unsigned)((double)(self->total - done) / rate + 0.5);
        (void)fprintf(stderr, "%.3g MS/s  %u:%02u left\033[K", rate / 1e6, left / 60, left % 60);
    }
    self->next_drawing = now + 0.2;
    self->drawn = true;
}

void progress_clear(progress *self) {
    if (self->drawn)
        (void)fputs("\r\033[K", stderr);
    self->drawn = false;
}
