/* The scores that every method leaves on the device, and their reduction to candidates.
 *
 * A key is a float score whose low 8 bits are replaced by its frequency bin, so that one integer
 * maximum finds the best bin, the lowest on a tie. The score's relative error is 2e-5. Each plane
 * of keys covers up to 256 bins. */
#ifndef KERNELS_DEVICE_CANDIDATES_CUH
#define KERNELS_DEVICE_CANDIDATES_CUH

#include <climits>

#include "kernels/device/samples.cuh"
#include "rules/cfar.h"

constexpr uint32_t PLANE_BINS = 256, KEY_BIN = PLANE_BINS - 1;

DEVICE uint32_t key_of(float score, uint32_t bin_in_plane) {
    return (__float_as_uint(score) & ~KEY_BIN) | (KEY_BIN - bin_in_plane);
}

/* The middle of the scores that share the key. */
DEVICE float key_score(uint32_t key) {
    return key > KEY_BIN ? __uint_as_float((key & ~KEY_BIN) | PLANE_BINS / 2) : 0;
}

DEVICE uint32_t key_bin(uint32_t key) {
    return ~key & KEY_BIN;
}

/* Converts a key of |c|^2 to a key of the score. */
DEVICE uint32_t key_normalised(uint32_t key, float weight) {
    return key_of(__saturatef(key_score(key) * weight), key_bin(key));
}

struct key_planes {
    uint32_t *keys; /* [plane][row][run][lag] */
    uint32_t count, bins;
    size_t size; /* of one plane */
};

/* What a job sends back, all in mapped host memory. */
struct job_status {
    unsigned long long non_finite;
    uint32_t done;       /* set only by a kernel that ends a lone frame */
    uint32_t kept;       /* items that the screen kept */
    uint32_t overflowed; /* more lag frames have candidates than `room` */
};

struct job_output {
    lag_frame_summary *lag_frames;
    candidate_cell *candidates;
    job_status *status;
    float *thresholds;
    uint32_t room;    /* lag frames that `candidates` and `thresholds` hold */
    uint32_t *claims; /* places taken so far; null if each lag frame has its own place */
};

/* The row FFTs that a screen has kept, numbered [strip][bin]. One may be listed more than once.
 * With marks, which a job may have without a screen, only scores that pass are written. Between
 * such jobs all keys, marks and masks are 0. */
struct kept_row_ffts {
    uint32_t *row_ffts, *count; /* count[0] row FFTs are listed; count[1] items were kept */
    bool *marks;                /* [lag frame]: whether it has any keys; or null, if all have */
    uint32_t items;             /* that the screen tests */
    uint32_t most;              /* row FFTs to compute at most; 0 asks for no screen */
    /* With masks, a group of adjacent bins in one plane is computed together. Only the group's
     * first row FFT is listed, and its mask has a bit for each bin that is kept. */
    uint32_t *masks;
    uint32_t bin_group; /* a power of two */

    DEVICE void keep(uint32_t first_of_strip, uint32_t bin) const {
        const uint32_t within = masks ? bin & (bin_group - 1) : 0,
                       row_fft = first_of_strip + bin - within;
        atomicAdd(count + 1, 1);
        if (!masks || atomicOr(masks + row_fft, 1U << within) == 0)
            row_ffts[atomicAdd(count, 1)] = row_fft;
    }
};

/* The CFAR thresholds of a job, and the measurements that they are set from. */
struct job_thresholds {
    step_threshold *thresholds; /* [row][group][run][step] */
    float *powers;              /* [channel][each shape, and then the total][snapshot] */
    block_band *bands;          /* [block][channel][shape] */
    uint32_t steps, snapshots;
    float floor; /* if this is not 0, they are not set yet, and none will be under it */
    int64_t first_block;
    bool *is_wanted; /* [block][channel]: whether it overlaps a candidate's window */
};

/* The argument that every kernel of a job takes. */
struct job_view {
    bank_plan plan;
    search_job job;
    sample_ring ring;
    key_planes planes;
    job_output output;
    job_thresholds thresholds;
    kept_row_ffts kept;
};

/* The least scores that pass, along one strip and in one group of frequencies. */
class strip_thresholds {
  public:
    DEVICE strip_thresholds(const job_view &view, const segment_strip &strip, uint32_t group)
        : fixed_threshold(view.job.is_cfar ? view.thresholds.floor : view.job.fixed_threshold) {
        if (!view.job.is_cfar || view.thresholds.floor > 0)
            return;
        const whitening_plan &plan = view.plan.whitening;
        thresholds = view.thresholds.thresholds +
                     ((size_t{strip.row} * plan.groups + group) * view.job.runs + strip.run) *
                         view.thresholds.steps;
        step_bits = log2_of(plan.snapshot) - 1;
        into = strip.first +
               (job_period_index(&view.plan, &view.job, strip.run, 0) & (step_lags(&plan) - 1));
    }

    DEVICE float least(uint32_t lag) const {
        return thresholds ? __ldg(&thresholds[(into + lag) >> step_bits].least) : fixed_threshold;
    }

  private:
    const step_threshold *thresholds = nullptr;
    uint32_t step_bits = 0, into = 0;
    float fixed_threshold;
};

/* Writes a strip's keys into one plane. With marks, it skips those under the threshold. */
class key_writer {
  public:
    DEVICE key_writer(const job_view &view, const segment_strip &strip, uint32_t bin)
        : view(view),
          thresholds(view, strip, view.job.is_cfar ? bin / view.plan.whitening.group_bins : 0),
          keys(view.planes.keys + bin / view.planes.bins * view.planes.size + strip.place),
          first_lag_frame((strip.row * view.job.runs + strip.run) *
                          job_run_lag_frames(&view.plan, &view.job)),
          into(view.job.skew + strip.first) {}

    DEVICE void raise(uint32_t lag, uint32_t key) const {
        if (view.kept.marks == nullptr || key_score(key) >= thresholds.least(lag))
            write(lag, key);
    }

    DEVICE float least(uint32_t lag) const { return thresholds.least(lag); }

    DEVICE void write(uint32_t lag, uint32_t key) const {
        atomicMax(keys + lag, key);
        if (view.kept.marks)
            view.kept.marks[first_lag_frame + (into + lag) / view.plan.frame] = true;
    }

  private:
    const job_view &view;
    strip_thresholds thresholds;
    uint32_t *keys;
    uint32_t first_lag_frame, into;
};

/* s(n) and its bin, at lags a warp apart from `lag`, and none past `last`. */
template <int COUNT>
DEVICE void read_candidates(const key_planes &planes, size_t lag_frame_place, uint32_t lag,
                            uint32_t last, candidate_cell (&candidates)[COUNT]) {
    uint32_t best[COUNT] = {}, first_bins[COUNT] = {};
    for (uint32_t plane = 0; plane < planes.count; plane++) {
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            const uint32_t key =
                planes.keys[plane * planes.size + lag_frame_place + min(lag + i * WARP, last)];
            const bool higher = key > (best[i] | KEY_BIN);
            best[i] = higher ? key : best[i];
            first_bins[i] = higher ? plane * planes.bins : first_bins[i];
        }
    }
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        candidates[i] = {fminf(key_score(best[i]), 1), static_cast<uint16_t>(lag + i * WARP),
                         static_cast<uint16_t>(best[i] ? first_bins[i] + key_bin(best[i]) : 0)};
}

/* Writes a lag frame's candidates, claiming a place at the first if the lag frame has none. */
class lag_frame_writer {
  public:
    DEVICE lag_frame_writer(const job_view &view, uint32_t number)
        : view(view), summary{0, view.output.claims ? UNCLAIMED : number, 0} {}

    DEVICE uint32_t count() const { return summary.candidates; }
    DEVICE lag_frame_summary result() const { return summary; }
    DEVICE void mark_near_miss() { summary.is_near_miss = 1; }

    /* The whole warp calls this. Returns a mask of the lanes that added a candidate. */
    DEVICE uint32_t add(bool has_one, candidate_cell candidate, float threshold = 0) {
        const uint32_t lanes = __ballot_sync(WHOLE_WARP, has_one), lane = threadIdx.x % WARP;
        if (lanes != 0 && summary.place == UNCLAIMED)
            claim();
        const size_t place = lag_frame_first_candidate(&view.plan, summary) + summary.candidates +
                             __popc(lanes & ((1U << lane) - 1));
        if (has_one)
            view.output.candidates[place] = candidate;
        if (has_one && threshold != 0)
            view.output.thresholds[place] = threshold;
        summary.candidates += __popc(lanes);
        return lanes;
    }

  private:
    static constexpr uint32_t UNCLAIMED = INT32_MAX;

    DEVICE void claim() {
        summary.place = __shfl_sync(
            WHOLE_WARP, threadIdx.x % WARP == 0 ? atomicAdd(view.output.claims, 1) : 0, 0);
        if (summary.place >= view.output.room) {
            view.output.status->overflowed = 1;
            summary.place = 0;
        }
    }

    const job_view &view;
    lag_frame_summary summary;
};

/* The best of a warp's candidates. Each thread must see its own in order of lag. */
struct best_candidate {
    candidate_cell kept = {-1, 0, 0};

    DEVICE void consider(candidate_cell candidate, bool counts) {
        kept = counts && candidate.score > kept.score ? candidate : kept;
    }

    DEVICE void add_to(lag_frame_writer &out) const {
        const int own = __float_as_int(kept.score), highest = warp_max(own);
        const int earliest = -warp_max(own == highest ? -kept.lag : INT_MIN);
        out.add(highest >= 0 && own == highest && kept.lag == earliest, kept);
    }
};

/* One warp writes a lag frame's candidates, and returns its summary. */
DEVICE lag_frame_summary report_lag_frame(const job_view &view, const key_planes &planes,
                                          const job_lag_frame &lag_frame, uint32_t number) {
    constexpr int AT_ONCE = 8; /* loads in flight */
    const bank_plan &plan = view.plan;
    const search_job &job = view.job;
    const uint32_t lane = threadIdx.x % WARP, to = lag_frame.to;
    const uint32_t split = plan.best ? plan_lag_frame_split(&plan) : to;

    const float fixed_threshold = plan.best ? INFINITY : job.fixed_threshold;
    lag_frame_writer out(view, number);
    best_candidate before, after;
    for (uint32_t first = lag_frame.from; first < to; first += AT_ONCE * WARP) {
        candidate_cell read[AT_ONCE];
        read_candidates(planes, lag_frame.place, first + lane, to - 1, read);
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++) {
            const candidate_cell candidate = read[i];
            const bool inside = first + i * WARP + lane < to;
            before.consider(candidate, inside && candidate.lag < split);
            after.consider(candidate, inside && candidate.lag >= split);
            out.add(inside && candidate.score >= fixed_threshold, candidate);
        }
    }
    if (plan.best || (job.wants_near_misses && out.count() == 0)) {
        before.add_to(out);
        after.add_to(out);
        if (!plan.best)
            out.mark_near_miss();
    }
    return out.result();
}

#endif
