#include "host_dsp/common/whitened_samples.h"

#include <string.h>

#include "host_dsp/math/dc.h"

enum { CACHE_LINE_SAMPLES = 64 / sizeof(cf32) };

typedef struct {
    const sample_ring *ring;
    uint64_t place;
    size_t count;
} ring_part;

void whitened_lay_out(whitened_samples *self, const bank_plan *plan, whitening_room room,
                      arena *from) {
    self->plan = plan;
    self->own = (sample_ring){NULL, power_of_two_from(room.samples), plan->channels, FORMAT_CF32};
    self->own.bytes = arena_take(from, ring_bytes(&self->own), 1);
    self->is_changed = arena_take(from, room.blocks * plan->channels, sizeof(bool));
    self->largest = arena_take(from, room.samples / DC_BLOCK + 2, sizeof(float));
}

static uint64_t position_of(const whitened_samples *self, int64_t index) {
    return self->job->origin + (uint64_t)index;
}

static ring_part part_in(const whitened_samples *self, bool own, uint64_t position, size_t count) {
    return own ? (ring_part){&self->own, position - self->shift, count}
               : (ring_part){&self->rings->searched, position, count};
}

static const cf32 *pointer_to(ring_part part) {
    return samples_pointer(part.ring, part.place, part.count);
}

static void read_input(whitened_samples *self, uint32_t channel, number_range wanted, cf32 *out) {
    const number_range there = range_overlap(wanted, self->extent->readable);
    const size_t before = (size_t)(there.first - wanted.first), count = range_count(there);
    memset(out, 0, before * sizeof *out);
    if (searched_read(self->rings, self->job->stretch, channel, position_of(self, there.first),
                      count, out + before) > 0)
        atomic_store(&self->met_non_finite, true);
    memset(out + before + count, 0, (range_count(wanted) - before - count) * sizeof *out);
}

cf32 *whitened_place(const whitened_samples *self, number_range part) {
    return (cf32 *)pointer_to(
        part_in(self, true, position_of(self, part.first), range_count(part)));
}

void whitened_write(const whitened_samples *self, uint32_t channel, number_range part,
                    const cf32 *samples) {
    samples_write(&self->own, channel, position_of(self, part.first) - self->shift,
                  range_count(part), samples);
}

/* The samples are checked or copied in pieces that end on remove_dc's checkpoints. */
static number_range piece_of(const whitened_samples *self, size_t task) {
    const int64_t first = self->extent->whitened.first;
    const int64_t start =
        first - (int64_t)(position_of(self, first) % DC_BLOCK) + (int64_t)task * DC_BLOCK;
    return range_overlap((number_range){start, start + DC_BLOCK}, self->extent->whitened);
}

static void check_piece(void *context, size_t task, uint32_t worker) {
    (void)worker;
    whitened_samples *self = context;
    const number_range piece = piece_of(self, task);
    const size_t count = range_count(piece);
    self->largest[task] = samples_largest_part(
        searched_pointer(self->rings, position_of(self, piece.first), count), count);
    if (!isfinite(self->largest[task]))
        atomic_store(&self->met_non_finite, true);
}

/* Many channels are far quicker to copy together. Returns false if they need more than a copy. */
static bool copy_interleaved(const whitened_samples *self, number_range piece) {
    const sample_ring *from = &self->rings->searched;
    const uint64_t first = position_of(self, piece.first), end = position_of(self, piece.end);
    if (from->format != FORMAT_CF32 || from->swapped || self->rings->dc_samples > 0 ||
        samples_count_non_finite(from, first, end) > 0)
        return false;
    for (uint64_t at = first, part; at < end; at += part) {
        part = ring_straight(&self->own, at - self->shift, ring_straight(from, at, end - at));
        memcpy(ring_at(&self->own, at - self->shift), ring_at(from, at),
               part * ring_sample_bytes(from));
    }
    return true;
}

static void copy_piece(void *context, size_t task, uint32_t worker) {
    (void)worker;
    whitened_samples *self = context;
    const number_range piece = piece_of(self, task);
    if (copy_interleaved(self, piece))
        return;
    cf32 spare[DC_BLOCK], *in_place = whitened_place(self, piece);
    for (uint32_t channel = 0; channel < self->plan->channels; channel++) {
        read_input(self, channel, piece, in_place ? in_place : spare);
        if (!in_place)
            whitened_write(self, channel, piece, spare);
    }
}

void whitened_begin(whitened_samples *self, const ring_pair *rings, const search_job *job,
                    const job_extent *extent, thread_pool *pool) {
    self->rings = rings;
    self->job = job;
    self->extent = extent;
    self->shift =
        position_of(self, extent->whitened.first / CACHE_LINE_SAMPLES * CACHE_LINE_SAMPLES);
    atomic_store(&self->met_non_finite, false);
    const uint64_t first = position_of(self, extent->whitened.first);
    const size_t count = range_count(extent->whitened), work = count * self->plan->channels / 4;
    const size_t pieces = divide_up(first % DC_BLOCK + count, DC_BLOCK);
    const bool is_plain = searched_pointer(rings, first, 1) != NULL;
    if (is_plain)
        pool_run(pool, check_piece, self, pieces, work);
    self->copies = !is_plain || self->met_non_finite;
    if (self->copies)
        pool_run(pool, copy_piece, self, pieces, work);
}

const cf32 *whitened_input(whitened_samples *self, uint32_t channel, number_range wanted,
                           bool is_overwritten, cf32 *spare) {
    const number_range known = self->extent->whitened;
    const ring_part part =
        part_in(self, self->copies, position_of(self, wanted.first), range_count(wanted));
    if ((self->copies && is_overwritten) || wanted.first < known.first || wanted.end > known.end)
        read_input(self, channel, wanted, spare);
    else if (pointer_to(part))
        return pointer_to(part);
    else
        samples_read(part.ring, channel, part.place, part.count, spare);
    return spare;
}

float whitened_input_bound(const whitened_samples *self, number_range wanted) {
    const number_range known = self->extent->whitened;
    if (self->copies || wanted.first < known.first || wanted.end > known.end)
        return INFINITY;
    const int64_t start = known.first - (int64_t)(position_of(self, known.first) % DC_BLOCK);
    float largest = 0;
    for (int64_t i = (wanted.first - start) / DC_BLOCK; i * DC_BLOCK < wanted.end - start; i++)
        largest = higher_power(largest, self->largest[i]);
    return power_bound(largest);
}

/* The longest leading part of these whitened samples that is all in one ring. */
static ring_part first_part(const whitened_samples *self, uint64_t position, size_t count) {
    if (self->copies)
        return part_in(self, true, position, count);
    const size_t length = (size_t)block_samples(&self->plan->whitening);
    const size_t into = position - position_of(self, self->extent->blocks.first * (int64_t)length);
    const bool *is_changed = self->is_changed + into / length; /* of the only channel */
    size_t run = length - into % length;
    for (; run < count && is_changed[1] == is_changed[0]; is_changed++)
        run += length;
    return part_in(self, *is_changed, position, min_u64(run, count));
}

void whitened_read(const whitened_samples *self, uint32_t channel, uint64_t position, size_t count,
                   cf32 *out) {
    for (size_t done = 0; done < count;) {
        const ring_part part = first_part(self, position + done, count - done);
        samples_read(part.ring, channel, part.place, part.count, out + done);
        done += part.count;
    }
}

const cf32 *whitened_in_place(const whitened_samples *self, uint64_t position, size_t count) {
    const ring_part part = first_part(self, position, count);
    return part.count == count ? pointer_to(part) : NULL;
}
