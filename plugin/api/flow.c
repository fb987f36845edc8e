/* Samples in, and samples with their tags out: the ABI's checks, ahead of the stream's work. */
#include "plugin/api/instance.h"
#include "plugin/sized.h"
#include "plugin/stream/inlet.h"
#include "plugin/stream/outlet.h"

int peaktag_reserve(peaktag *instance, void **space, size_t *room) {
    if (!instance || !space || !room)
        return fail_null("peaktag_reserve");
    return inlet_reserve(&instance->stream, SIZE_MAX, space, room);
}

int peaktag_commit(peaktag *instance, size_t count) {
    return instance ? inlet_commit(&instance->stream, count) : fail_null("peaktag_commit");
}

int peaktag_push(peaktag *instance, const void *samples, size_t count, size_t *taken) {
    if (!instance || !taken || (!samples && count > 0))
        return fail_null("peaktag_push");
    stream *into = &instance->stream;
    const size_t bytes = ring_sample_bytes(&into->source.ring);
    const size_t most = min_u64(count, into->source.ring.capacity);
    *taken = 0;
    for (size_t room = 1; room > 0 && *taken < most; *taken += room) {
        void *space = NULL;
        const int code = inlet_reserve(into, most - *taken, &space, &room);
        if (code < 0)
            return *taken > 0 ? PEAKTAG_OK : code;
        memcpy(space, (const char *)samples + *taken * bytes, room * bytes);
        TRY(inlet_commit(into, room));
    }
    return PEAKTAG_OK;
}

int peaktag_cuda_push(peaktag *instance, const peaktag_cuda_input *input, size_t *taken) {
    peaktag_cuda_input known;
    TRY(SIZED_READ(peaktag_cuda_input, released, &known, input));
    if (!instance || !taken || (!known.samples && known.count > 0))
        return fail_null("peaktag_cuda_push");
    *taken = 0;
    return inlet_push_from_device(&instance->stream, known, taken);
}

int peaktag_mark_next(peaktag *instance, const peaktag_mark *mark) {
    if (!instance)
        return fail_null("peaktag_mark_next");
    peaktag_mark known;
    TRY(SIZED_READ(peaktag_mark, time_ns, &known, mark));
    if (known.flags & ~(uint32_t)(PEAKTAG_MARK_GAP | PEAKTAG_MARK_TIME))
        return fail(PEAKTAG_ERROR_USAGE, "a mark's flags %#x are unknown to this version",
                    known.flags);
    if (known.lost > 0 && !(known.flags & PEAKTAG_MARK_GAP))
        return fail(PEAKTAG_ERROR_USAGE, "a mark has `lost` samples; set PEAKTAG_MARK_GAP too");
    return inlet_mark(&instance->stream, &known);
}

int peaktag_drain(peaktag *instance) {
    if (!instance)
        return fail_null("peaktag_drain");
    inlet_drain(&instance->stream);
    return PEAKTAG_OK;
}

static int check_output(const peaktag *instance, const peaktag_output *out) {
    if (!out->events || out->max_events == 0 ||
        out->event_size < SIZE_THROUGH(peaktag_event, cause))
        return fail(PEAKTAG_ERROR_USAGE,
                    "peaktag_pull() has no room for events; set `events`, `max_events`, and "
                    "`event_size` to sizeof(peaktag_event)");
    if ((out->samples || out->scores || out->margins) && out->max_samples == 0)
        return fail(PEAKTAG_ERROR_USAGE, "peaktag_pull() has no room for samples; set max_samples");
    if (out->scores && !instance->settings.scores)
        return fail(PEAKTAG_ERROR_USAGE, "scores are not being kept; open with scores = true");
    if (out->margins && !instance->settings.margins)
        return fail(PEAKTAG_ERROR_USAGE, "margins are not being kept; open with margins = true");
    if (out->bursts && instance->settings.burst_length == 0)
        return fail(PEAKTAG_ERROR_USAGE, "bursts are not being cut; open with burst.length");
    return PEAKTAG_OK;
}

int peaktag_pull(peaktag *instance, peaktag_output *output, int64_t timeout_us) {
    if (!instance)
        return fail_null("peaktag_pull");
    peaktag_output out;
    TRY(SIZED_READ(peaktag_output, horizon, &out, output));
    TRY(check_output(instance, &out));
    const int code = outlet_pull(&instance->stream, &out, timeout_us);
    sized_write(output, out.size, &out, sizeof out);
    return code;
}

int peaktag_fd(peaktag *instance) {
    return instance ? outlet_descriptor(&instance->stream) : fail_null("peaktag_fd");
}
