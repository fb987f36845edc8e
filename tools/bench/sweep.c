/* The rate as one of length, references and frequencies varies. */
#include "tools/bench/rows.h"

static void measure_point(const bench *self, const char *axis, uint32_t references, uint32_t length,
                          uint32_t frequencies) {
    workload load =
        workload_open(&(workload_plan){&self->settings, "", references, length, frequencies, 0});
    const double rate = measure_rate(&load, FEED_BY_PUSH, self->seconds / 6);
    printf("%s,%s,%u,%u,%u,%.4g,%.4g,\"%s\"\n", load.info.backend, axis, length, references,
           frequencies, rate / 1e6, rate * references * frequencies / 1e9, load.method);
    workload_close(&load);
}

void bench_sweep(const bench *self) {
    static const uint32_t lengths[] = {16,   64,    256,   1024,  2048,  3000,   4096,   6000,
                                       8192, 12000, 16384, 32768, 65536, 262144, 1048576};
    static const uint32_t frequencies[] = {1, 3, 11, 41, 101, 201};
    puts("backend,axis,length,references,frequencies,MS/s,G cells/s,method");
    for (size_t i = 0; i < sizeof lengths / sizeof *lengths; i++)
        measure_point(self, "one", 1, lengths[i], 1);
    for (size_t i = 0; i < sizeof lengths / sizeof *lengths; i++)
        measure_point(self, "length", 16, lengths[i], 21);
    for (uint32_t references = 1; references <= 256; references *= 4)
        measure_point(self, "references", references, 1024, 21);
    for (size_t i = 0; i < sizeof frequencies / sizeof *frequencies; i++)
        measure_point(self, "frequencies", 16, 1024, frequencies[i]);
}
