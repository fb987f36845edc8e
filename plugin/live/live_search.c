#include "plugin/live/live_search.h"

#include <inttypes.h>

#include "plugin/live/block.h"

/* The host and a GPU take turns on a block, so two blocks keep both busy, unless they are large. */
enum { MOST_BLOCKS = 2, MOST_BYTES_FOR_TWO = 1 << 29 };

typedef struct {
    const cross_table *calls;
    void *maps[MOST_BLOCKS];
} opened_maps;

typedef struct {
    search base;
    cross_layout layout;
    const backend_host *host;
    delay_doppler_map shown;
    opened_maps opened[2]; /* for each placement */
    block_work blocks[MOST_BLOCKS];
    uint32_t count;      /* of those that are in use */
    uint64_t next_block; /* the index of the first that has not been begun */
} live_search;

/* How far a block's tags may come before it. */
static uint64_t earliest(const live_search *self) {
    return (uint64_t)max_i64(-(int64_t)self->layout.least, 0);
}

static void take_stock(live_search *self) {
    uint64_t first = self->next_block;
    self->base.in_flight = 0;
    for (const block_work *each = self->blocks; each < self->blocks + self->count; each++) {
        first = each->is_due ? min_u64(first, each->block) : first;
        self->base.in_flight += each->next != NULL;
        self->base.waiting_ns = max_i64(self->base.waiting_ns, each->waiting_ns);
    }
    self->base.frontier = first - min_u64(first, earliest(self));
}

static int poll_map(const live_search *self, block_work *one) {
    backend *on = self->base.on->backend;
    const bool late = backend_is_late(on, one->waiting_ns);
    return backend_answer(on, scanner_poll(&one->work.map), late);
}

/* Runs stages until one has to wait for an answer, or the block is done. */
static int run_stages(live_search *self, block_work *one, const span *in, const search_goal *goal) {
    int worked = IDLE;
    while (one->is_due) {
        const int on_map = poll_map(self, one);
        TRY(on_map);
        if (on_map == BACKEND_BUSY)
            break;
        TRY(one->next ? one->next(one, goal) : block_start(one, in, goal));
        one->waiting_ns = now_ns();
        self->base.latency_ns =
            one->is_due ? self->base.latency_ns : one->waiting_ns - one->started_ns;
        worked = WORKED;
    }
    return worked;
}

static bool has_next_block(const live_search *self, const span *in) {
    return in->end >=
           self->next_block + self->layout.plan.length + (in->closed ? 0 : self->layout.ahead);
}

/* A view is shown the blocks in their order, so it has them one at a time. */
static int step(search *base, const span *in, const search_goal *goal) {
    live_search *self = (live_search *)base;
    int worked = IDLE;
    bool is_any_due = false;
    if (search_is_done(base))
        return IDLE;
    for (block_work *each = self->blocks; each < self->blocks + self->count; each++) {
        if (!each->is_due && has_next_block(self, in) &&
            !(goal->has_views && each > self->blocks)) {
            each->is_due = true;
            each->block = self->next_block;
            self->next_block += self->layout.step;
        }
        const int code = run_stages(self, each, in, goal);
        take_stock(self);
        if (code == PEAKTAG_ERROR_BACKEND)
            return fail(code, "the %s back end failed in the block from sample %" PRIu64 ": %s",
                        base->on->backend->table->name, each->block, peaktag_last_error());
        TRY(code);
        worked |= code;
        is_any_due |= each->is_due;
    }
    if (is_any_due || !in->closed || has_next_block(self, in))
        return worked;
    base->frontier = UINT64_MAX;
    return WORKED;
}

static void begin(search *base, const span *in) {
    live_search *self = (live_search *)base;
    for (block_work *each = self->blocks; each < self->blocks + self->count; each++) {
        each->read = (search_job){0};
        each->is_due = false;
        each->next = NULL;
    }
    self->next_block = divide_up(in->begin, self->layout.step) * self->layout.step;
    take_stock(self);
}

static void rewind_blocks(search *base, const search_goal *goal) {
    live_search *self = (live_search *)base;
    for (block_work *each = self->blocks; each < self->blocks + self->count; each++) {
        source_account(goal->source, &each->read, NULL);
        each->read = (search_job){0};
        each->next = NULL;
    }
    base->in_flight = 0;
}

static bool discard(search *base) {
    live_search *self = (live_search *)base;
    base->in_flight = 0;
    for (block_work *each = self->blocks; each < self->blocks + self->count; each++)
        base->in_flight += poll_map(self, each) == BACKEND_BUSY;
    return base->in_flight > 0;
}

static void close_maps(void *handle) {
    opened_maps *own = handle;
    for (size_t i = 0; i < MOST_BLOCKS && own->maps[i]; i++)
        own->calls->close(own->maps[i]);
    *own = (opened_maps){0};
}

static int open_map(live_search *self, uint32_t number, placement *at) {
    opened_maps *own = at->handle;
    block_work *one = &self->blocks[number];
    if (number == self->count) {
        block_free(one);
        TRY(block_make(one, &self->layout, &self->base.bank, &self->shown, self->host));
        self->count++;
    }
    cross_shape shape = {0};
    void *map = NULL;
    TRY(own->calls->open(at->backend->handle, &self->layout.plan, &map, &shape));
    at->shape.host_bytes += shape.host_bytes + clutter_bytes(&one->work.clutter) + sizeof *one;
    at->shape.device_bytes += shape.device_bytes;
    one->work.map.calls = own->calls;
    one->work.map.map = own->maps[number] = map;
    one->work.map.is_busy = false;
    return PEAKTAG_OK;
}

/* After a failover, each block that was in flight still has a map. */
static int open_maps(search *base, placement *at) {
    live_search *self = (live_search *)base;
    const bool is_failover = base->placements->backend != NULL;
    self->count = is_failover ? self->count : 1;
    self->opened[is_failover] = (opened_maps){at->backend->table->cross};
    at->handle = &self->opened[is_failover];
    at->close = close_maps;
    int code = open_map(self, 0, at);
    const bool has_two = at->backend->table->on_gpu &&
                         at->shape.device_bytes + at->shape.host_bytes <= MOST_BYTES_FOR_TWO;
    if (code == PEAKTAG_OK && (has_two || self->count > 1))
        code = open_map(self, 1, at);
    if (code < 0)
        close_maps(at->handle);
    return code;
}

static void free_search(search *base) {
    live_search *self = (live_search *)base;
    for (size_t i = 0; i < MOST_BLOCKS; i++)
        block_free(&self->blocks[i]);
    delay_doppler_map_free(&self->shown);
}

static search_needs needs(const search *base, bool is_cfar) {
    (void)is_cfar;
    const live_search *self = (const live_search *)base;
    const uint64_t delay = earliest(self) + self->layout.plan.length + self->layout.ahead - 1;
    return (search_needs){.behind = self->layout.behind,
                          .delay = delay,
                          .steady_delay = delay,
                          .in_jobs = (uint64_t)self->count * self->layout.step};
}

static void describe(const search *base, const settings *wanted, FILE *out) {
    layout_describe(&((const live_search *)base)->layout, base->bank.members->name.text,
                    wanted->sample_rate, out);
}

static int open_view(search *base, peaktag_view_setup *setup) {
    return delay_doppler_map_open_view(&((live_search *)base)->shown, base->bank.sample_rate,
                                       setup);
}

static int paint(search *base, uint32_t channel, uint32_t columns, peaktag_picture *picture) {
    return delay_doppler_map_paint(&((live_search *)base)->shown, channel, columns, picture);
}

int live_search_create(search **made, const settings *wanted, const list_entry *entry,
                       name_list *names, const backend_host *host) {
    /* A block has dozens of requests in a row, so late wake-ups would add up. */
    static const search_kind kind = {.open = open_maps,
                                     .rewind = rewind_blocks,
                                     .free = free_search,
                                     .begin = begin,
                                     .step = step,
                                     .discard = discard,
                                     .needs = needs,
                                     .describe = describe,
                                     .open_view = open_view,
                                     .paint = paint,
                                     .spin_ns = 2000000};
    TRY(search_create(made, &kind, sizeof(live_search)));
    live_search *self = (live_search *)*made;
    delay_doppler_map_make(&self->shown, &self->layout, wanted->channels);
    TRY(layout_make(&self->layout, wanted, entry));
    self->host = host;
    TRY(bank_make_live(&self->base.bank, wanted, entry, names));
    return block_make(self->blocks, &self->layout, &self->base.bank, &self->shown, host);
}
