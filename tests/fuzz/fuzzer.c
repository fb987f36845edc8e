/* libFuzzer's target: each input becomes a file with the ending that ENDING names, and is read. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "peaktag/peaktag.h"
#include "readers/containers.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void write_file(const char *path, const uint8_t *data, size_t size) {
    FILE *file = fopen(path, "wbe");
    if (!file || fwrite(data, 1, size, file) != size || fclose(file) != 0)
        abort();
}

static void read_recording(const char *path) {
    static float samples[1 << 14];
    recording file;
    if (recording_open(&file, path) && recording_settle(&file, recording_format_name(&file), 1) &&
        file.channels <= 4 && !recording_read(&file, 0, min_u64(file.count, 2048), samples))
        abort(); /* it has promised samples that the file lacks */
    recording_close(&file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const char *ending = getenv("ENDING");
    char path[64], value[64];
    (void)snprintf(path, sizeof path, "input.%s", ending ? ending : "cfg");
    write_file(path, data, size);
    if (has_ending(path, ".sigmf-meta"))
        write_file("input.sigmf-data", data, size);
    if (has_ending(path, ".cfg"))
        peaktag_read_setting(&(peaktag_setup){.size = sizeof(peaktag_setup), .file = path},
                             "format", value, sizeof value);
    else
        read_recording(path);
    return 0;
}
