#include "plugin/stream/engine.h"

#include <inttypes.h>
#include <string.h>
#include <sys/prctl.h>

#include "host_dsp/math/samples.h"
#include "plugin/failover.h"
#include "plugin/detect/pick.h"

enum { FLUSH_NS = 2000000 }; /* a partial frame is searched when the input has paused this long */

/* What a step did. Negative values are error codes. */
enum { IDLE = 0, WORKED = 1, STOPPED = 2 };

static picker picker_of(engine *self) {
    return (picker){&self->finds, self->thresholds, self->settings->history, self->stream->scores,
                    self->stream->ring.capacity - 1};
}

static fetcher fetcher_of(const engine *self) {
    return (fetcher){.from = self->backends->current, .timeout = self->settings->cuda_timeout};
}

static event_maker maker_of(const engine *self) {
    return (event_maker){self->stream, &self->stretch, self->thresholds, self->host->pool,
                         fetcher_of(self)};
}

static int begin_stretch(engine *self, uint64_t number) {
    self->number = number;
    self->brought = self->settled = self->stretch.begin;
    feeder_begin(&self->feeder, number, self->stretch.begin);
    self->final = self->stretch.index;
    if (!self->stretch.after_gap)
        return PEAKTAG_OK;
    return finds_add(&self->finds, (find){.index = self->final, .lag = self->final});
}

/* Reads all that other threads can change, in one go. Returns IDLE if there is no stretch. */
static int look_around(engine *self) {
    stream *shared = self->stream;
    stream_lock(shared);
    const bool stop = self->stop, any = shared->searching < shared->opened;
    const uint64_t number = shared->searching + 1, written = shared->written;
    self->stretch = *stream_stretch(shared, shared->searching);
    self->in_hand = self->banks;
    self->looking = self->lookback;
    self->tag_room = EVENT_CAPACITY - (shared->tags_in - shared->tags_out);
    threshold_append(&self->thresholds, self->new_thresholds);
    self->new_thresholds = NULL;
    stream_unlock(shared);
    if (stop || !any)
        return stop ? STOPPED : IDLE;

    const uint64_t origin = self->stretch.begin - self->stretch.index;
    const uint64_t end = stream_searchable(shared, &self->stretch, written) - origin;
    const int64_t now = now_ns();
    if (end != self->in.end || number != self->number)
        self->arrived_ns = now;
    self->in =
        (arrivals){origin, self->stretch.index, end, self->stretch.end != STILL_OPEN,
                   self->settings->report == REPORT_PEAKS && now - self->arrived_ns >= FLUSH_NS};
    if (number != self->number)
        TRY(begin_stretch(self, number));
    if (self->fault_waits && self->final < end) {
        self->fault_waits = false;
        TRY(finds_add(
            &self->finds,
            (find){.index = self->final, .lag = self->final, .fault = self->backends->fallback}));
    }
    for (bank *each = self->in_hand; each; each = each->next) {
        TRY(failover_move(self, each));
        if (each->stretch != number) {
            each->stretch = number;
            jobs_begin(each, &self->in);
            each->frontier = pick_frontier(each);
        }
    }
    return WORKED;
}

/* A GPU reports a fault at some later call, so any of the frames in flight may have caused it. */
static int blame_frames(const engine *self, const bank *failed, int code) {
    const uint64_t frame = self->settings->frame;
    const uint64_t first = jobs_lag_of(failed, failed->searched) + failed->plan.length - 1;
    const uint64_t last = max_u64(first, self->brought - self->in.origin - 1);
    return fail(code, "the %s back end failed with frames %" PRIu64 " to %" PRIu64 " in flight: %s",
                failed->on.backend->table->name, first / frame, last / frame, peaktag_last_error());
}

static int start_job(engine *self, bank *each) {
    search_job *job = bank_next_job(each);
    if (each->in_flight == each->on.shape.slots || !jobs_next(each, &self->in, job))
        return IDLE;
    TRY(feeder_make(&self->feeder, each->on.backend, job->end));
    job->fresh = min_u64(self->brought, job->end);
    job->gate = self->stream->scores
                    ? 0
                    : bank_lowest_gate(each, self->thresholds, jobs_lag_of(each, job->first));
    self->brought = max_u64(self->brought, job->end);
    const int code = bank_start(each);
    if (code < 0)
        return blame_frames(self, each, code);
    self->rested = false;
    return WORKED;
}

static int collect_job(engine *self, bank *each) {
    if (each->in_flight == 0)
        return IDLE;
    search_result result;
    const uint32_t slot = each->oldest;
    const int code = bank_collect(each, self->settings->cuda_timeout, &result);
    if (code != PEAKTAG_OK)
        return code == BACKEND_BUSY ? IDLE : blame_frames(self, each, code);
    const picker pick = picker_of(self);
    const search_job *job = &each->jobs[slot];
    self->latency_ns = each->waiting_ns - each->started_ns[slot];
    self->worst_latency_ns =
        self->latency_ns > self->worst_latency_ns ? self->latency_ns : self->worst_latency_ns;
    self->non_finite += result.non_finite;
    self->settled = max_u64(self->settled, job->end);
    TRY(pick_job(&pick, each, job, &result));
    return WORKED;
}

static int finish_bank(engine *self, bank *each) {
    search_job next;
    const bool ending = self->in.closed || jobs_lag_of(each, each->started) >= bank_until(each);
    if (!ending || each->frontier == UINT64_MAX || each->in_flight > 0 ||
        jobs_next(each, &self->in, &next))
        return IDLE;
    const picker pick = picker_of(self);
    TRY(pick_rest(&pick, each));
    return WORKED;
}

static int search(engine *self) {
    int (*const steps[])(engine *, bank *) = {start_job, collect_job, finish_bank};
    int worked = IDLE;
    for (bank *each = self->in_hand; each; each = each->next) {
        for (size_t i = 0; i < sizeof steps / sizeof *steps; i++) {
            const int did = steps[i](self, each);
            TRY(did);
            worked |= did;
        }
    }
    return worked;
}

/* The index before which all finds have been made. */
static uint64_t horizon_of(const engine *self) {
    uint64_t horizon = UINT64_MAX;
    for (const bank *each = self->in_hand; each; each = each->next)
        horizon = min_u64(horizon, each->frontier);
    return horizon;
}

/* Samples that no job needs are still counted, before the ring lets go of them. */
static int pass_over(engine *self, uint64_t position) {
    if (position <= self->brought)
        return PEAKTAG_OK;
    const sample_ring *ring = &self->stream->searched;
    fetcher fetching = fetcher_of(self);
    TRY(feeder_make(&self->feeder, fetching.from, position));
    TRY(fetch_unsearched(&fetching, format_is_float(ring->format) ? self->brought : position,
                         position));
    self->non_finite += samples_count_non_finite(ring, self->brought, position);
    self->brought = position;
    return PEAKTAG_OK;
}

/* The source copies from the device with no ordering, so what is final must have arrived there. */
static int await_arrival(engine *self, uint64_t position) {
    fetcher fetching = fetcher_of(self);
    return self->stream->on_device && position > self->settled ? fetch_await_input(&fetching)
                                                               : PEAKTAG_OK;
}

/* With the lock held: moves out the banks that no find can point at any more. */
static void retire_banks(engine *self) {
    for (bank **link = &self->banks; *link;) {
        bank *each = *link;
        if (each->frontier == UINT64_MAX && bank_until(each) <= self->final) {
            *link = each->next;
            each->next = self->retired;
            self->retired = each;
        } else {
            link = &each->next;
        }
    }
    self->in_hand = self->banks;
}

static void publish(engine *self, size_t count, bool stretch_done) {
    stream *shared = self->stream;
    stream_lock(shared);
    for (size_t i = 0; i < count; i++) {
        shared->tags[shared->tags_in++ % EVENT_CAPACITY] = self->tags[i];
        shared->peaks += self->tags[i].event.kind == PEAKTAG_EVENT_PEAK;
    }
    shared->final = self->in.origin + self->final;
    shared->searching += stretch_done;
    if (self->settled > self->stretch.begin)
        shared->settled = (arrivals){self->in.origin, self->in.begin,
                                     self->settled - self->in.origin, true, true};
    shared->non_finite += self->non_finite;
    shared->latency_ns = self->latency_ns;
    shared->worst_latency_ns = self->worst_latency_ns;
    retire_banks(self);
    stream_unlock(shared);
    bell_ring(&shared->for_source);
    self->non_finite = 0;
}

/* Publishes the finds that are in order, as far as there is room, and lets their samples go. */
static int release(engine *self) {
    const uint64_t horizon = horizon_of(self), reach = min_u64(horizon, self->in.end);
    size_t count = 0;
    while (count < min_u64(self->tag_room, EVENT_BATCH) && finds_next_index(&self->finds) < reach)
        self->batch[count++] = finds_take(&self->finds);
    const uint64_t final = min_u64(reach, finds_next_index(&self->finds));
    const bool stretch_done = self->in.closed && horizon == UINT64_MAX && self->finds.count == 0;
    if (count == 0 && final == self->final && !stretch_done)
        return IDLE;

    TRY(await_arrival(self, self->in.origin + final));
    const event_maker maker = maker_of(self);
    int made =
        pass_over(self, self->in.origin + final - (stretch_done ? 0 : self->stream->lookback));
    if (made == PEAKTAG_OK)
        made = events_make(&maker, self->batch, count, self->tags);
    for (size_t i = 0; made < 0 && i < count; i++) /* for the spare to make */
        TRY(finds_add(&self->finds, self->batch[i]));
    TRY(made);
    self->final = final;
    threshold_forget(&self->thresholds, final);
    publish(self, (size_t)made, stretch_done);
    return WORKED;
}

/* While finds wait for the source to make room, no more are made. */
static bool held_back(const engine *self) {
    return finds_next_index(&self->finds) < min_u64(horizon_of(self), self->in.end);
}

/* Since when the first job to come back may have been running, or NEVER if there is none. */
static int64_t waiting_since(const engine *self) {
    int64_t latest = 0;
    for (const bank *each = self->in_hand; each; each = each->next)
        if (each->in_flight > 0 && each->waiting_ns > latest)
            latest = each->waiting_ns;
    return latest > 0 ? latest : NEVER;
}

static int rest(engine *self) {
    self->rested = true;
    for (bank *each = self->in_hand; each; each = each->next) {
        const int code = each->on.backend->table->rest
                             ? each->on.backend->table->rest(each->on.handle)
                             : PEAKTAG_OK;
        if (code < 0)
            return blame_frames(self, each, code);
    }
    return WORKED;
}

static int wait_for_work(engine *self, unsigned seen) {
    bell *ringing = &self->stream->for_engine;
    if (held_back(self)) {
        bell_wait(ringing, seen, NEVER, self->stream->spin);
    } else if (waiting_since(self) != NEVER) {
        if (!self->stream->spin)
            bell_nap(ringing, seen, waiting_since(self));
    } else if (!self->rested) {
        return rest(self);
    } else {
        const bool partial = self->settings->report == REPORT_PEAKS && !self->in.flush &&
                             self->in.end % self->settings->frame != 0;
        bell_wait(ringing, seen, partial ? self->arrived_ns + FLUSH_NS : NEVER, self->stream->spin);
    }
    return IDLE;
}

/* Once it is done, its owner may free it. A back end that fails it has failed the stream too. */
static int look_back(engine *self) {
    int code = failover_move(self, self->looking->bank);
    if (code == PEAKTAG_OK)
        code = lookback_step(self->looking, &self->feeder, maker_of(self));
    if (code == PEAKTAG_OK || code == PEAKTAG_ERROR_BACKEND)
        return code;
    stream_lock(self->stream);
    self->looking->done = true;
    self->looking->failure = code < 0 ? code : 0;
    (void)snprintf(self->looking->failure_message, MESSAGE_CAPACITY, "%s", peaktag_last_error());
    self->lookback = NULL;
    stream_unlock(self->stream);
    bell_ring(&self->stream->for_source);
    return PEAKTAG_OK;
}

static int step(engine *self) {
    const unsigned seen = bell_read(&self->stream->for_engine);
    const int found = look_around(self);
    if (self->looking && (found == IDLE || found == WORKED))
        TRY(look_back(self));
    else if (found == IDLE)
        bell_wait(&self->stream->for_engine, seen, NEVER, self->stream->spin);
    if (found != WORKED)
        return found;
    const int searched = held_back(self) ? IDLE : search(self);
    TRY(searched);
    const int released = release(self);
    TRY(released);
    return searched || released || self->looking ? WORKED : wait_for_work(self, seen);
}

static void discard_jobs(engine *self) {
    for (bank *each = self->in_hand; each; each = each->next) {
        search_result result;
        for (int code = PEAKTAG_OK; code >= 0 && each->in_flight > 0;) {
            code = bank_collect(each, self->settings->cuda_timeout, &result);
            if (code == BACKEND_BUSY)
                bell_nap(NULL, 0, each->waiting_ns);
        }
    }
    fetcher fetching = fetcher_of(self); /* a push that is still queued could land on newer ones */
    if (!atomic_load(&fetching.from->hung))
        fetch_await_input(&fetching);
}

static void *run(void *argument) {
    engine *self = argument;
    prctl(PR_SET_NAME, "peaktag");
    prctl(PR_SET_TIMERSLACK, 1000UL); /* the default 50 us would double a nap */
    int code = IDLE;
    while (code >= 0 && code != STOPPED)
        code = failover_begin(self, step(self));
    if (code < 0) {
        stream *shared = self->stream;
        stream_lock(shared);
        shared->failure = code;
        (void)snprintf(shared->failure_message, MESSAGE_CAPACITY, "%s", peaktag_last_error());
        stream_unlock(shared);
        bell_ring(&shared->for_source);
    }
    discard_jobs(self);
    return NULL;
}

int engine_start(engine *self) {
    self->stop = false;
    self->rested = true;
    self->finds.count = 0;
    self->non_finite = 0;
    self->latency_ns = self->worst_latency_ns = 0;
    self->running = thread_start(&self->thread, run, self);
    if (!self->running)
        return fail(PEAKTAG_ERROR_MEMORY, "cannot start a thread; raise `ulimit -u`");
    return PEAKTAG_OK;
}

void engine_stop(engine *self) {
    if (!self->running)
        return;
    stream_lock(self->stream);
    self->stop = true;
    stream_unlock(self->stream);
    bell_ring(&self->stream->for_engine);
    pthread_join(self->thread, NULL);
    self->running = false;
}
