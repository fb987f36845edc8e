#include "plugin/confirm/rivals.h"

#include "rules/constants.h"

enum { TOGETHER_SYMBOLS = 2 };

/* Words that touch are L apart only to within their peaks' errors. */
word_rivalry word_rivalry_of(const bank *of, const known_word *word) {
    const uint32_t together = (uint32_t)ceil(TOGETHER_SYMBOLS / word->least_rate);
    const uint32_t leeway = of->cfar_leeway > 0 ? (uint32_t)min_u64(together, of->spacing) : 0;
    const uint32_t spacing = (uint32_t)max_u64(of->spacing - leeway, together);
    return (word_rivalry){.together = together,
                          .spacing = spacing,
                          .reach = word->is_demodulated ? spacing + together : 0,
                          .symbols = word->count,
                          .band = known_word_band(word),
                          .may_overlap = of->overlap > 1};
}

void rivals_note_reading(detection *one, const bank *of, const word_reading *reading) {
    one->event.has_errors = true;
    one->event.errors = reading->errors;
    one->event.inverted = reading->gain < 0;
    const known_word *word = bank_member_of(of, one->estimate.row)->word;
    one->word = word_rivalry_of(of, word);
    one->word.match = fabs(reading->match);
    one->word.is_misread = reading->errors > word_errors_allowed(word);
}

static uint64_t samples_between(const detection *a, const detection *b) {
    return a->index < b->index ? b->index - a->index : a->index - b->index;
}

static bool share_a_band(const detection *a, const detection *b) {
    return bands_distance(&a->band, &b->band) < fmax(a->band.apart, a->word.band / 2);
}

static bool compete(const detection *a, const detection *b) {
    return a != b && b->word.reach > 0 && !b->is_hidden && a->order == b->order &&
           samples_between(a, b) < a->word.spacing && share_a_band(a, b);
}

static uint64_t half_symbol_of(const detection *one) {
    return max_u64(one->word.together / (2 * TOGETHER_SYMBOLS), 1);
}

/* A coherent peak's errors, or fewer if a demodulator has read the same symbols better. */
static uint32_t fewest_errors(const detection *coherent, const detection *all, size_t count) {
    const uint64_t half_symbol = half_symbol_of(coherent);
    uint32_t fewest = coherent->event.errors;
    for (const detection *each = all;
         each < all + count && each->index <= coherent->index + half_symbol; each++)
        if (each->word.is_demodulated && samples_between(coherent, each) <= half_symbol &&
            compete(coherent, each) && each->event.errors < fewest)
            fewest = each->event.errors;
    return fewest;
}

static bool reads_better(const detection *a, const detection *b) {
    if (a->event.errors != b->event.errors)
        return a->event.errors < b->event.errors;
    if (a->word.match != b->word.match)
        return a->word.match > b->word.match;
    return a->subband != b->subband ? a->subband < b->subband : a < b;
}

/* A far stronger packet at the same instant puts its symbols into other channels, by splatter or a
 * receiver's image. And a word may pass for another that is like it, or is its inverse. */
static bool is_copy_of(const detection *one, const detection *other) {
    if (other->word.reach == 0 || other->word.together != one->word.together || other->is_hidden ||
        other->event.channel != one->event.channel ||
        samples_between(one, other) >= one->word.together)
        return false;
    if (!share_a_band(one, other))
        return one->order == other->order && one->power < MISFIT * other->power;
    return one->order != other->order && one->word.symbols == other->word.symbols &&
           2 * other->event.errors + other->event.inverted <
               2 * one->event.errors + one->event.inverted;
}

static bool overlaps(const detection *a, const detection *b) {
    return bands_distance(&a->band, &b->band) < a->word.band;
}

/* A receiver's image or spur has the payload of the packet that causes it, and under half of its
 * power. A channel that holds a part of the packet's own band has it too, with up to all. An image
 * that is too weak to be read still has the packet's timing, as another transmitter seldom does.
 * Within the packet's band, the packet itself may be why a word is misread. */
static bool is_image_of(const detection *one, const detection *packet) {
    if (!packet->word.is_demodulated || packet->order != one->order || share_a_band(one, packet) ||
        one->power >= packet->power / (overlaps(one, packet) ? 1 : 2))
        return false;
    if (one->word.is_demodulated)
        return payloads_are_alike(packet->word.payload, one->word.payload);
    return one->word.is_misread && !overlaps(one, packet) &&
           samples_between(one, packet) <= half_symbol_of(one);
}

/* Only a demodulator reads payloads, so a coherent peak is judged by any match at its own place. */
static bool is_image(const detection *one, const detection *all, size_t count) {
    const detection *first = one, *end = one, *own = NULL;
    while (first > all && samples_between(one, first - 1) < one->word.together)
        first--;
    for (; end < all + count && samples_between(one, end) < one->word.together; end++)
        continue;
    for (const detection *each = first; each < end; each++)
        if (each->word.is_demodulated && (each == one || compete(one, each)) &&
            (!own || reads_better(each, own)))
            own = each;
    for (const detection *each = first; each < end; each++)
        if (is_image_of(own ? own : one, each))
            return true;
    return false;
}

/* The coherent search's estimates are the better ones, so its peak gives way only to fewer errors.
 */
bool rivals_outrank(const detection *one, const detection *all, size_t count) {
    if (one->word.reach == 0)
        return false;
    if (is_image(one, all, count))
        return true;
    for (const detection *each = all;
         each < all + count && each->index < one->index + one->word.spacing; each++) {
        if (one->word.is_demodulated && is_copy_of(one, each))
            return true;
        if (!compete(one, each) || (!one->word.is_demodulated && !each->word.is_demodulated))
            continue;
        if (one->word.is_demodulated && each->word.is_demodulated) {
            if (reads_better(each, one))
                return true;
            continue;
        }
        const detection *coherent = one->word.is_demodulated ? each : one;
        const detection *demodulated = one->word.is_demodulated ? one : each;
        const bool stands = coherent->word.may_overlap ||
                            fewest_errors(coherent, all, count) <= demodulated->event.errors;
        if (stands != (one == coherent))
            return true;
    }
    return false;
}
