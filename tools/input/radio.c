/* A live radio, through SoapySDR: its stream, and the losses and silences in it. */
#include "tools/input/input.h"

#ifndef HAVE_SOAPY
input radio_input(const char *name, settings_options *settings) {
    (void)settings;
    exit_usage(
        "%s needs SoapySDR, which this build left out; install libsoapysdr-dev and build again",
        name);
}
#else
#include "tools/input/radio_setup.h"
#include "tools/input/radio_stamps.h"

enum { QUIET_SECONDS = 3, QUIET_READS = 3 };

/* Compares the sample count with the wall clock, to find unreported losses. Times are in seconds.
 */
typedef struct {
    double started, behind_since; /* 0 until then */
    uint64_t samples;             /* since the first read */
    bool disabled;                /* it has warned, or the driver turns out to report its losses */
} rate_check;

/* Reads in a row that gave nothing. */
typedef struct {
    unsigned reads;
    double since;
    bool said;
} silence;

typedef struct radio {
    radio_setup setup;
    radio_stamps stamps;
    rate_check rate_check;
    silence silence;
    bool has_given;
    bool overflowed, burst_ended; /* since the last samples */
    size_t waiting;               /* samples that are in the ring and not yet committed */
} radio;

/* A stalled search also falls behind, so it gets time to catch up from the driver's queue. */
static void check_rate(rate_check *self, size_t count, double rate) {
    const double allowed_lag = 0.25, crystal_error = 200e-6, time_to_catch_up = 1;
    const double now = seconds_now();
    if (self->started == 0)
        self->started = now;
    else
        self->samples += count;
    const double elapsed = now - self->started, lag = elapsed - (double)self->samples / rate;
    if (lag <= allowed_lag + crystal_error * elapsed)
        self->behind_since = 0;
    else if (self->behind_since == 0)
        self->behind_since = now;
    else if (now - self->behind_since > time_to_catch_up) {
        say("warning: the radio's samples are %.1f s behind the clock after %.1f s, so some are "
            "probably lost without a gap; lower sample_rate, or try `peaktag bench`",
            lag, elapsed);
        self->disabled = true;
    }
}

/* Tells the instance of any gap before a read's samples, and of their time. */
static void mark_read(radio *own, peaktag *instance, int flags, int64_t time_ns) {
    const bool stamped = flags & SOAPY_SDR_HAS_TIME;
    const bool paused = own->burst_ended || (own->silence.said && own->has_given);
    stamp_result result = {.gap = own->overflowed};
    if (stamped)
        result = stamps_check(&own->stamps, time_ns, own->overflowed);
    /* Only a stamp can show that nothing was lost in a pause. */
    result.gap |= paused && !(stamped && stamps_are_trusted(&own->stamps));
    const uint32_t marks =
        (result.gap ? PEAKTAG_MARK_GAP : 0) | (result.sets_time ? PEAKTAG_MARK_TIME : 0);
    if (marks)
        require(peaktag_mark_next(
            instance, &(peaktag_mark){sizeof(peaktag_mark), marks, result.lost, time_ns}));
}

static void note_samples(radio *own, size_t count, int flags) {
    if (own->burst_ended || own->silence.said) /* that loss was reported as a gap */
        own->rate_check = (rate_check){.disabled = own->rate_check.disabled};
    own->rate_check.disabled |= own->overflowed;
    if (!own->rate_check.disabled && !stamps_are_trusted(&own->stamps))
        check_rate(&own->rate_check, count, own->stamps.rate);
    stamps_count(&own->stamps, count);
    own->silence = (silence){0};
    own->overflowed = false;
    own->has_given = true;
    own->burst_ended = flags & SOAPY_SDR_END_BURST;
}

/* Returns true once for each silence that lasts. An unplugged Airspy answers at once with nothing,
 * so this sleeps for the timeout. */
static bool wait_in_silence(silence *self, double asked_at) {
    if (self->reads++ == 0)
        self->since = asked_at;
    else
        sleep_until(asked_at + READ_TIMEOUT_US * 1e-6);
    if (self->said || self->reads < QUIET_READS || seconds_now() - self->since < QUIET_SECONDS)
        return false;
    self->said = true;
    return true;
}

/* A newer USRP ends a burst before each overflow, so the stream is over only if nothing follows. */
static void note_empty_read(input *self, int code, double asked_at) {
    radio *own = self->radio;
    const bool overflowed = code == SOAPY_SDR_OVERFLOW || code == SOAPY_SDR_CORRUPTION;
    const bool failed = code < 0 && code != SOAPY_SDR_TIMEOUT && !overflowed;
    own->overflowed |= overflowed;
    if (!failed && !wait_in_silence(&own->silence, asked_at))
        return;
    if (own->burst_ended && !own->overflowed) {
        say("the radio has ended its stream");
        self->ended = true;
    } else if (failed) {
        say("the radio failed (%s); check its cable and its power", SoapySDR_errToStr(code));
        self->failed = self->ended = true;
    } else {
        say("warning: the radio has gone quiet; check its cable, or stop with Ctrl-C");
    }
}

static size_t read_radio(input *self, peaktag *instance, void *space, size_t room) {
    radio *own = self->radio;
    int flags = 0;
    long long time_ns = 0;
    const double asked_at = seconds_now();
    const int got = streams_read(own->setup.streams, space, room, &flags, &time_ns);
    if (got > 0) {
        radio_rescale(&own->setup, space, (size_t)got);
        mark_read(own, instance, flags, time_ns);
        note_samples(own, (size_t)got, flags);
    } else {
        note_empty_read(self, got, asked_at);
    }
    own->overflowed |= (flags & SOAPY_SDR_END_ABRUPT) != 0;
    return got > 0 ? (size_t)got : 0;
}

static int64_t feed_radio(input *self, peaktag *instance, size_t most) {
    radio *own = self->radio;
    void *space = NULL;
    size_t room = 0;
    if (self->ended && !own->waiting)
        return PEAKTAG_FOREVER;
    if (peaktag_reserve(instance, &space, &room) == PEAKTAG_ERROR_USAGE)
        require(PEAKTAG_ERROR_USAGE);
    if (room == 0) /* the pull reports a failure, after the events that came before it */
        return PEAKTAG_FOREVER;
    if (input_is_interrupted())
        self->ended = true;
    else if (!own->waiting)
        own->waiting = read_radio(self, instance, space, min_u64(room, most));
    /* A mark cancels the reservation but keeps its samples. After many gaps, the next must wait. */
    if (own->waiting && peaktag_reserve(instance, &space, &room) == PEAKTAG_OK && room > 0) {
        require(peaktag_commit(instance, own->waiting));
        own->waiting = 0;
    }
    if (self->ended && !own->waiting)
        peaktag_drain(instance);
    return 0;
}

static void stop_radio(radio *own) {
    radio_restore_settings(); /* first, as an SDRplay takes them only while it streams */
    streams_close(own->setup.streams);
    SoapySDRDevice_unmake(own->setup.device);
    free(own);
}

input radio_input(const char *name, settings_options *settings) {
    radio *own = allocate(1, sizeof *own);
    own->setup = radio_open(name, settings);
    own->stamps = (radio_stamps){own->setup.rate, own->setup.may_count_bytes};
    return (input){"the radio", .radio = own, .feed = feed_radio, .stop_radio = stop_radio};
}
#endif
