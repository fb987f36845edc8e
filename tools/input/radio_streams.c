#ifdef HAVE_SOAPY
#include "tools/input/radio_streams.h"

#include <SoapySDR/Formats.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "tools/input/input.h"

enum { MOST_CHANNELS = 64, BUFFER_SAMPLES = 16384 };

/* The last read of a stream, of which samples `next` to `count` are still to be given. */
typedef struct {
    SoapySDRStream *handle;
    size_t next, count;
    int flags;
    long long time_ns; /* of its sample 0 */
} stream;

struct radio_streams {
    SoapySDRDevice *device;
    const char *format;
    double rate;
    size_t channels, bytes; /* of one channel's sample */
    size_t count;           /* of streams: 1, or `channels` */
    bool active, has_warned;
    stream streams[MOST_CHANNELS];
    void *buffers[MOST_CHANNELS];
};

static void close_all(radio_streams *self) {
    for (stream *each = self->streams; each < self->streams + self->count && each->handle; each++) {
        if (self->active)
            SoapySDRDevice_deactivateStream(self->device, each->handle, 0, 0);
        SoapySDRDevice_closeStream(self->device, each->handle);
        *each = (stream){0};
    }
    self->active = false;
}

/* Returns how many of the streams it has opened. */
static size_t open_all(radio_streams *self) {
    size_t numbers[MOST_CHANNELS];
    for (size_t i = 0; i < self->channels; i++)
        numbers[i] = i;
    for (size_t i = 0; i < self->count; i++) {
        SoapySDRStream *handle =
            SoapySDRDevice_setupStream(self->device, SOAPY_SDR_RX, self->format, numbers + i,
                                       self->channels / self->count, NULL);
        if (!handle || (i > 0 && handle == self->streams->handle))
            return i;
        self->streams[i].handle = handle;
    }
    return self->count;
}

radio_streams *streams_open(SoapySDRDevice *device, const char *format, size_t channels,
                            double rate) {
    radio_streams own = {device, format, rate, channels, SoapySDR_formatToSize(format), .count = 1};
    size_t opened = open_all(&own);
    const short_text reason = formatted("%s", SoapySDRDevice_lastError());
    if (opened == 0 && channels > 1) {
        own.count = channels;
        opened = open_all(&own);
    }
    if (opened == 0)
        return NULL;
    if (opened < own.count)
        exit_usage("the radio cannot give %zu channels in one stream (%s) or in a stream each; "
                   "lower `channels`",
                   channels, reason.text);
    for (size_t i = 0; channels > 1 && i < channels; i++)
        own.buffers[i] = allocate(BUFFER_SAMPLES, own.bytes);
    return memcpy(allocate(1, sizeof own), &own, sizeof own);
}

void streams_close(radio_streams *self) {
    close_all(self);
    for (size_t i = 0; i < self->channels; i++)
        free(self->buffers[i]);
    free(self);
}

/* UHD starts several channels together only at a set time. */
static int activate(radio_streams *self) {
    const long long soon_ns = 200000000;
    const bool timed = self->channels > 1 && SoapySDRDevice_hasHardwareTime(self->device, "");
    const long long at_ns = timed ? SoapySDRDevice_getHardwareTime(self->device, "") + soon_ns : 0;
    int code = 0;
    for (size_t i = 0; code == 0 && i < self->count; i++)
        code = SoapySDRDevice_activateStream(self->device, self->streams[i].handle,
                                             timed ? SOAPY_SDR_HAS_TIME : 0, at_ns, 0);
    self->active = true;
    return code;
}

static bool are_stamped(const radio_streams *self) {
    int flags = SOAPY_SDR_HAS_TIME;
    for (size_t i = 0; i < self->count; i++)
        flags &= self->streams[i].flags;
    return flags != 0;
}

/* Reads each stream that has nothing left. Returns 0, or SoapySDR's code. */
static int refill(radio_streams *self, size_t room, long timeout_us) {
    int code = 0;
    for (size_t i = 0; i < self->count; i++) {
        stream *each = &self->streams[i];
        if (each->next < each->count)
            continue;
        if (self->count > 1 && each->flags & SOAPY_SDR_END_ABRUPT) {
            each->flags &= ~SOAPY_SDR_END_ABRUPT;
            return SOAPY_SDR_OVERFLOW;
        }
        stream read = {each->handle};
        const int got = SoapySDRDevice_readStream(self->device, each->handle, self->buffers + i,
                                                  room, &read.flags, &read.time_ns, timeout_us);
        if (got < 0 && got != SOAPY_SDR_TIMEOUT)
            return got;
        read.count = got > 0 ? (size_t)got : 0;
        *each = got > 0 ? read : *each;
        code = got > 0 ? code : SOAPY_SDR_TIMEOUT;
    }
    return code;
}

static long long next_time_ns(const radio_streams *self, const stream *from) {
    return from->time_ns + llround((double)from->next * 1e9 / self->rate);
}

/* Drops each stream's samples that are older than the latest stream's next one. */
static void align_by_stamps(radio_streams *self) {
    long long latest_ns = LLONG_MIN;
    for (const stream *each = self->streams; each < self->streams + self->count; each++)
        latest_ns = MAX(latest_ns, next_time_ns(self, each));
    for (stream *each = self->streams; each < self->streams + self->count; each++) {
        const double early = (double)(latest_ns - next_time_ns(self, each)) * 1e-9 * self->rate;
        each->next += (size_t)fmin(round(early), (double)(each->count - each->next));
    }
}

static int interleave(radio_streams *self, char *space, size_t room, int *flags,
                      long long *time_ns) {
    size_t count = room;
    for (size_t i = 0; i < self->count; i++)
        count = min_u64(count, self->streams[i].count - self->streams[i].next);
    for (size_t n = 0; n < count; n++)
        for (size_t i = 0; i < self->channels; i++, space += self->bytes) {
            const size_t next = self->streams[self->count > 1 ? i : 0].next;
            memcpy(space, (const char *)self->buffers[i] + (next + n) * self->bytes, self->bytes);
        }
    *time_ns = next_time_ns(self, self->streams);
    *flags = are_stamped(self) ? SOAPY_SDR_HAS_TIME : 0;
    const int endings = SOAPY_SDR_END_BURST | (self->count == 1 ? SOAPY_SDR_END_ABRUPT : 0);
    for (stream *each = self->streams; each < self->streams + self->count; each++) {
        each->next += count;
        *flags |= each->next == each->count ? each->flags & endings : 0;
    }
    return (int)count;
}

int streams_read(radio_streams *self, void *space, size_t room, int *flags, long long *time_ns) {
    /* SDRplay's driver empties a stream's queue at its first read, so those must come together. */
    const long timeout_us = self->active || self->count == 1 ? READ_TIMEOUT_US : 0;
    int code = self->active ? 0 : activate(self);
    if (code == 0 && self->channels == 1)
        return SoapySDRDevice_readStream(self->device, self->streams->handle, &space, room, flags,
                                         time_ns, timeout_us);
    code = code == 0 ? refill(self, min_u64(room, BUFFER_SAMPLES), timeout_us) : code;
    const bool lacks_stamps = self->count > 1 && !are_stamped(self);
    if (lacks_stamps && (code == SOAPY_SDR_OVERFLOW || code == SOAPY_SDR_CORRUPTION)) {
        close_all(self); /* each may have lost a different number, so all start again */
        return open_all(self) == self->count ? code : SOAPY_SDR_STREAM_ERROR;
    }
    if (code < 0)
        return code;
    if (lacks_stamps && !self->has_warned)
        say("warning: the radio has a stream for each channel and no time stamps, so the channels "
            "are aligned by their first samples; check their delay on a common signal");
    self->has_warned |= lacks_stamps;
    if (!lacks_stamps)
        align_by_stamps(self);
    return interleave(self, space, room, flags, time_ns);
}
#endif
