#include "plugin/stream/engine.h"

#include <sys/prctl.h>

enum { FLUSH_NS = 2000000 }; /* a partial frame is searched when the input has paused this long */

static search_goal goal_of(engine *self) {
    stream *shared = self->stream;
    return (search_goal){.source = &shared->source,
                         .counts = true,
                         .picks = {&self->queue.candidates, self->search_list->thresholds,
                                   shared->traces, self->maker.pool},
                         .detections = &self->queue.detections,
                         .several = self->several,
                         .has_views = self->is_watched};
}

/* A gap or a fault, on the first sample that has not been released. */
static int add_notice(engine *self, uint64_t lost, const char *fault) {
    const candidate_peak notice = {
        .index = self->final, .lag = self->final, .lost = lost, .fault = fault};
    return candidates_add(&self->queue.candidates, notice);
}

/* Reads what other threads can change. Returns IDLE if there is no stretch to search. */
static int read_shared_state(engine *self) {
    stream *shared = self->stream;
    const timeline *map = &shared->source.map;
    stream_lock(shared);
    const uint64_t number = shared->out.searching;
    const bool any = number < map->opened, is_new = number + 1 != self->stretch;
    const span in = timeline_span(map, number);
    self->tag_room = shared->most_tags - (shared->out.tags_in - shared->out.tags_out);
    self->is_watched = shared->others.views > 0;
    threshold_setting *arrived = self->search_list->arrived;
    self->search_list->arrived = NULL;
    stream_unlock(shared);
    threshold_append(self->search_list->thresholds, arrived);
    search_list_retire(self->search_list, self->final);
    self->searches = self->search_list->searches;
    self->several = self->search_list->several;
    if (!any)
        return IDLE;

    const int64_t now = now_ns();
    if (is_new || in.end != self->in.end)
        self->arrived_ns = now;
    self->in = in;
    self->in.flush = self->flushes && now - self->arrived_ns >= FLUSH_NS;
    if (is_new) {
        self->stretch = number + 1;
        self->final = in.begin;
        detections_forget(&self->queue.detections, UINT64_MAX);
        source_begin(&shared->source, number);
        if (timeline_stretch(map, number)->after_gap)
            TRY(add_notice(self, timeline_stretch(map, number)->lost, NULL));
    }
    if (self->fault_waits && self->final < in.end) {
        self->fault_waits = false;
        TRY(add_notice(self, 0, shared->source.backends->fallback));
    }
    return WORKED;
}

/* Brings each search to the current back end and stretch. */
static int sync_searches(engine *self) {
    const search_goal goal = goal_of(self);
    for (search *each = self->searches; each; each = each->next) {
        TRY(search_follow(each, &goal));
        if (each->stretch != self->stretch)
            search_begin(each, &self->in);
        each->stretch = self->stretch;
    }
    return PEAKTAG_OK;
}

/* While earlier candidates are queued no results are collected, but a GPU still gets new jobs. */
static int step_searches(engine *self, bool collects) {
    const search_goal goal = goal_of(self);
    int worked = IDLE;
    for (search *each = self->searches; each; each = each->next) {
        const bool starts = each->kind->start && each->on->backend->table->on_gpu;
        const int did = collects ? search_step(each, &self->in, &goal)
                        : starts ? each->kind->start(each, &self->in, &goal)
                                 : IDLE;
        TRY(did);
        worked |= did;
        if (each->latency_ns > 0)
            self->latency_ns = each->latency_ns;
        each->latency_ns = 0;
        self->worst_latency_ns = max_i64(self->worst_latency_ns, self->latency_ns);
    }
    self->rested &= !worked;
    return worked;
}

/* CFAR can move a tag ahead of its candidate, so its reach applies while any lag that has not been
 * released has a CFAR threshold. */
static search_progress progress_of(const engine *self) {
    search_progress now = {&self->in, self->search_list->thresholds, UINT64_MAX,
                           .several = self->several, .after_tag = bursts_ahead(&self->cutter)};
    bool whitened = false;
    for (const threshold_setting *each = now.thresholds; each; each = each->next)
        whitened |= each->is_cfar;
    for (const search *each = self->searches; each; each = each->next) {
        now.horizon = min_u64(now.horizon, each->frontier);
        now.reach = reach_of_both(now.reach, bank_reach(&each->bank, whitened, now.several));
    }
    return now;
}

static void publish(engine *self, size_t count, bool stretch_done) {
    stream *shared = self->stream;
    source *from = &shared->source;
    const span *in = &self->in;
    stream_lock(shared);
    for (size_t i = 0; i < count; i++) {
        peaktag_event *event = &self->tags[i].event;
        if (event->has_time)
            event->time_ns =
                timeline_with_drift(&from->map, in->origin + event->offset, event->time_ns);
        shared->tags[shared->out.tags_in++ % TAG_CAPACITY] = self->tags[i];
        shared->counted.peaks += event->kind == PEAKTAG_EVENT_PEAK;
    }
    shared->out.final = in->origin + self->final;
    shared->out.searching += stretch_done;
    if (from->settled > in->origin + in->begin)
        shared->others.settled =
            (span){in->origin, in->begin, from->settled - in->origin, true, .stretch = in->stretch};
    shared->counted.non_finite += from->non_finite;
    shared->counted.latency_ns = self->latency_ns;
    shared->counted.worst_latency_ns = self->worst_latency_ns;
    stream_unlock(shared);
    eventcount_notify(&shared->for_caller);
    from->non_finite = 0;
}

static int ask_for_bursts(engine *self, size_t count) {
    const detection_list *all = &self->queue.detections;
    for (const detection *each = all->items + all->resolved; count-- > 0; each++)
        if (each->event.kind == PEAKTAG_EVENT_PEAK)
            TRY(bursts_ask(&self->cutter, &self->stream->source, &self->in, &each->event));
    return source_await(&self->stream->source);
}

/* Only the engine adds tags, so the burst buffers of the next `count` are free. */
static void cut_bursts(engine *self, size_t count) {
    const stream *shared = self->stream;
    for (size_t i = 0; i < count; i++)
        if (self->tags[i].event.kind == PEAKTAG_EVENT_PEAK)
            bursts_cut(&self->cutter, &shared->source, &self->in, self->tags[i].terms,
                       &self->tags[i].event, stream_burst(shared, shared->out.tags_in + i));
}

/* Publishes the tags that are final, as far as there is room, and releases their samples. Every
 * call that can fail comes before events_resolve(), so that a failover can repeat this step. */
static int release(engine *self) {
    const search_progress now = progress_of(self);
    source *from = &self->stream->source;
    const int confirmed = events_confirm(&self->maker, &self->queue, &now, false);
    TRY(confirmed);
    const size_t count = events_ready(&self->queue, &now, min_u64(self->tag_room, EVENT_BATCH));
    const uint64_t final = max_u64(self->final, events_final(&self->queue, &now, count));
    const bool stretch_done =
        self->in.closed && now.horizon == UINT64_MAX && events_waiting(&self->queue) == count;
    if (count == 0 && final == self->final && !stretch_done)
        return confirmed > 0 ? WORKED : IDLE;

    const uint64_t position = self->in.origin + final;
    TRY(source_let_go(from, position, position - (stretch_done ? 0 : from->behind)));
    const bool has_bursts = self->cutter.length > 0 && count > 0;
    if (has_bursts)
        TRY(ask_for_bursts(self, count));
    const size_t made = events_resolve(&self->maker, &self->queue, &now, self->tags, count);
    if (has_bursts)
        cut_bursts(self, made);
    self->final = final;
    threshold_forget(&self->search_list->thresholds, final);
    publish(self, made, stretch_done);
    return WORKED;
}

/* Whether enough candidates are queued, as when a pull has yet to make room. */
static bool is_held_back(const engine *self) {
    const search_progress now = progress_of(self);
    return events_hold_back(&self->queue, &now);
}

/* The time from which a wait for the back end counts as long, or NEVER if no job is in flight. */
static int64_t waiting_since(const engine *self) {
    int64_t latest = self->maker.offload.on ? self->maker.offload.began_ns : 0;
    for (const search *each = self->searches; each; each = each->next)
        if (each->in_flight > 0)
            latest = max_i64(latest, each->waiting_ns + each->kind->spin_ns);
    return latest > 0 ? latest : NEVER;
}

static int wait_for_work(engine *self, unsigned seen) {
    eventcount *news = &self->stream->for_engine;
    const bool spin = self->stream->spin;
    if (self->queue.batch.sent == 0 && is_held_back(self)) {
        eventcount_wait(news, seen, NEVER, spin);
    } else if (waiting_since(self) != NEVER) {
        if (!spin)
            eventcount_nap(news, seen, waiting_since(self));
    } else if (!self->rested) {
        self->rested = true;
        for (const search *each = self->searches; each; each = each->next)
            if (each->kind->rest)
                TRY(each->kind->rest(each));
    } else {
        const bool partial = self->flushes && !self->in.flush;
        eventcount_wait(news, seen, partial ? self->arrived_ns + FLUSH_NS : NEVER, spin);
    }
    return IDLE;
}

/* The caller may free the request once `looking` is NULL. A back-end error goes to fail_over(). */
static int step_look_back(engine *self, look_back *request) {
    const int code = look_back_step(request, &self->maker);
    if (code == PEAKTAG_OK || code == PEAKTAG_ERROR_BACKEND)
        return code;
    if (code < 0)
        lasting_error_keep(&request->failure, code);
    self->looking = NULL;
    eventcount_notify(&self->stream->for_caller);
    return PEAKTAG_OK;
}

static int step(engine *self) {
    const unsigned seen = eventcount_read(&self->stream->for_engine);
    if (self->stop)
        return IDLE;
    look_back *request = self->looking;
    const int found = read_shared_state(self);
    TRY(found);
    if (request)
        TRY(step_look_back(self, request));
    else if (found == IDLE)
        eventcount_wait(&self->stream->for_engine, seen, NEVER, self->stream->spin);
    if (found == IDLE)
        return IDLE;
    TRY(sync_searches(self));
    const int searched = step_searches(self, !is_held_back(self));
    TRY(searched);
    const int released = release(self);
    TRY(released);
    return searched || released || request ? WORKED : wait_for_work(self, seen);
}

/* Runs the stages again on the spare, over the history and any pinned samples. */
static int remake_history(stream *shared) {
    source *from = &shared->source;
    const uint64_t reached = from->feeder.made;
    stream_lock(shared);
    const uint64_t pinned = shared->others.pinned;
    uint64_t first = min_u64(shared->out.searching, from->map.opened - 1);
    while (first > 0 && first + STRETCH_CAPACITY > from->map.opened &&
           timeline_stretch(&from->map, first)->begin > pinned)
        first--;
    const uint64_t remade =
        source_rewind(from, first, min_u64(shared->out.final - from->behind, pinned));
    shared->others.intact_from = max_u64(shared->others.intact_from, remade);
    stream_unlock(shared);
    return feeder_make(&from->feeder, &from->backends->spare, reached);
}

/* Moves to the CPU if `code` is a GPU failure and the settings allow; or else returns `code`. */
static int fail_over(engine *self, int code) {
    backend_set *all = self->stream->source.backends;
    if (code != PEAKTAG_ERROR_BACKEND || !all->current->table->on_gpu)
        return code;
    backend_blame_stages(all->current);
    if (all->wanted->backend != BACKEND_AUTO)
        return code;
    TRY(backends_note_fault(all));
    TRY(backend_open(&all->spare, BACKEND_CPU, all->wanted, &all->host));
    TRY(source_fall_back(&self->stream->source));
    TRY(remake_history(self->stream));
    all->current = &all->spare;
    self->fault_waits = true;
    return PEAKTAG_OK;
}

static void *run(void *argument) {
    engine *self = argument;
    prctl(PR_SET_NAME, "peaktag");
    prctl(PR_SET_TIMERSLACK, 1000UL); /* the default 50 us would double a nap */
    int code = IDLE;
    while (code >= 0 && !self->stop)
        code = fail_over(self, step(self));
    if (code < 0) {
        stream_lock(self->stream);
        lasting_error_keep(&self->stream->failure, code);
        stream_unlock(self->stream);
        eventcount_notify(&self->stream->for_caller);
    }
    for (search *each = self->searches; each; each = each->next)
        while (each->in_flight > 0 && each->kind->discard(each))
            eventcount_nap(NULL, 0, each->waiting_ns);
    offload_discard(&self->maker.offload);
    source_finish(&self->stream->source);
    return NULL;
}

int engine_start(engine *self) {
    self->stop = false;
    self->rested = true;
    self->searches = NULL;
    self->final = 0;
    events_free(&self->queue);
    self->stream->source.non_finite = 0;
    self->latency_ns = self->worst_latency_ns = 0;
    self->running = thread_start(&self->thread, run, self);
    if (!self->running)
        return fail(PEAKTAG_ERROR_MEMORY, "cannot start a thread; raise `ulimit -u`");
    return PEAKTAG_OK;
}

void engine_stop(engine *self) {
    if (!self->running)
        return;
    self->stop = true;
    eventcount_notify(&self->stream->for_engine);
    pthread_join(self->thread, NULL);
    self->running = false;
}

int engine_look_back(engine *self, look_back *request) {
    stream *shared = self->stream;
    self->looking = request;
    eventcount_notify(&shared->for_engine);
    for (;;) {
        const unsigned seen = eventcount_read(&shared->for_caller);
        stream_lock(shared);
        const int code = lasting_error_raise(&shared->failure);
        stream_unlock(shared);
        if (code < 0 || !self->looking)
            return code < 0 ? code : lasting_error_raise(&request->failure);
        eventcount_wait(&shared->for_caller, seen, NEVER, false);
    }
}
