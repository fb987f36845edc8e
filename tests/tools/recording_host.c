/* A program on recording.h alone: HOST search|read SETTINGS RECORDING...
 * `search` prints the events as JSON. `read` prints the segments, and writes the samples to stderr
 * in reads of 7. Each first checks that misuse is refused. */
#include <inttypes.h>
#include <peaktag/recording.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int require(int code) {
    if (code < 0) {
        printf("{\"error\": %d}\n%s\n", code, peaktag_last_error());
        exit(1);
    }
    return code;
}

static void require_refused(int code) {
    if (code != PEAKTAG_ERROR_USAGE)
        abort();
}

static void search(peaktag_recording *file, peaktag_setup setup,
                   const peaktag_recording_info *info) {
    peaktag *instance = NULL;
    int64_t timeout_us = 0;
    setup.settings = (const char *[]){"channels=5", "format=ri8", "sample_rate=1e6"};
    setup.setting_count = 3;
    require(peaktag_open(&setup, &instance));
    require_refused(peaktag_recording_feed(file, instance, SIZE_MAX, &timeout_us));
    peaktag_close(instance);

    setup.settings = info->settings;
    setup.setting_count = info->setting_count;
    require(peaktag_open(&setup, &instance));
    peaktag_event events[4];
    peaktag_output out = {
        .size = sizeof out, .events = events, .max_events = 4, .event_size = sizeof *events};
    for (int status = PEAKTAG_OK; status == PEAKTAG_OK;) {
        require(peaktag_recording_feed(file, instance, SIZE_MAX, &timeout_us));
        status = require(peaktag_pull(instance, &out, timeout_us));
        uint64_t positions[4] = {0};
        for (size_t i = 0; i < out.event_count; i++)
            positions[i] = peaktag_recording_position(file, events[i].offset);
        require(peaktag_recording_restate(file, events, out.event_count));
        for (size_t i = 0; i < out.event_count; i++)
            if (events[i].kind == PEAKTAG_EVENT_PEAK)
                printf("[%" PRIu64 ", %" PRIu64 ", %" PRId64 "]\n", positions[i], events[i].offset,
                       events[i].has_time ? events[i].time_ns : -1);
    }
    peaktag_close(instance);
}

static void read_all(peaktag_recording *file, const peaktag_recording_info *info) {
    peaktag_segment each = {.size = sizeof each};
    while (each.position + each.count < info->samples) {
        require(peaktag_recording_get_segment(file, each.position + each.count, &each));
        printf("[%" PRIu64 ", %" PRIu64 ", %" PRIu64 ", %u, %" PRId64 ", %.0f]\n", each.position,
               each.count, each.index, each.after_gap, each.has_time ? each.time_ns : -1,
               each.frequency);
    }
    if (info->recordings == 0)
        require_refused(peaktag_recording_seek(file, 0, 1));
    char samples[7 * 64 * 8];
    for (size_t count = 0; require(peaktag_recording_read(file, samples, 7, &count)) == PEAKTAG_OK;)
        (void)fwrite(samples, info->sample_bytes, count, stderr);
}

int main(int argc, char **argv) {
    const peaktag_setup setup = {.size = sizeof setup, .file = argv[2]};
    peaktag_recording *file = NULL;
    require_refused(peaktag_recording_open(NULL, 0, &setup, &file));
    require(peaktag_recording_open((const char *const *)argv + 3, (size_t)argc - 3, &setup, &file));
    peaktag_recording_info info = {0};
    require_refused(peaktag_recording_get_info(file, &info));
    info.size = sizeof info;
    require(peaktag_recording_get_info(file, &info));
    printf("[\"%s\", %.0f, %u, %" PRIu64 "]\n", info.format, info.sample_rate, info.channels,
           info.samples);
    if (strcmp(argv[1], "search") == 0)
        search(file, setup, &info);
    else
        read_all(file, &info);
    for (const char *text; (text = peaktag_recording_warning(file));)
        printf("\"%s\"\n", text);
    peaktag_recording_close(file);
    return 0;
}
