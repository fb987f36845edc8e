/* The plot's panel with a bar for each reference. */
#include <math.h>
#include <string.h>

#include "tools/detect/panels.h"

enum { LINE_HEIGHT = 12, WIDEST_BAR = 60, LONGEST_LABEL = 7 };

/* Names in a bank differ at their ends, so a long one loses its start. */
static void write_name(cairo_t *pen, double x, double y, const char *name) {
    const char *end = name + strlen(name);
    for (int left = LONGEST_LABEL; end > name && left > 0;)
        left -= (*--end & 0xC0) != 0x80; /* not the middle of a character */
    picture_write_upwards(pen, x, y, 1, end);
}

/* Dwells are shown by C/N0, which does not depend on the code's length and so compares systems. */
void bars_draw(cairo_t *pen, cairo_rectangle_t box, const tally *found, peaktag *instance,
               bool integrates) {
    const uint32_t references = info_of(instance).references;
    bool by_cn0 = integrates;
    for (size_t i = 0; i < found->count; i++)
        by_cn0 &= found->rows[i].best.cn0_dbhz > 0;
    double highest = 20, labelled = -INFINITY;
    for (uint32_t i = 0; i < references; i++)
        highest = fmax(highest, 1.1 * tally_highest(found, reference_at(instance, i).name, by_cn0));
    const double pitch = box.width / references, width = fmax(fmin(0.8 * pitch, WIDEST_BAR), 1);
    const double bottom = box.y + box.height;
    uint32_t seen = 0;
    for (uint32_t i = 0; i < references; i++) {
        const char *name = reference_at(instance, i).name;
        const double height = tally_highest(found, name, by_cn0) / highest * box.height;
        const double middle = box.x + (i + 0.5) * pitch;
        cairo_set_source_rgb(pen, TRACE_COLOUR);
        cairo_rectangle(pen, middle - width / 2, bottom - height, width, height);
        cairo_fill(pen);
        seen += height > 0;
        if ((height > 0 || pitch >= LINE_HEIGHT) && middle - labelled >= LINE_HEIGHT - 2)
            write_name(pen, labelled = middle, bottom + 6, name);
    }
    const short_text title =
        formatted("the best peak of each reference: %u of %u found", seen, references);
    picture_axes(
        pen, &(panel){box, {NULL}, {by_cn0 ? "cn0_dbhz" : "peak_snr_db", 0, highest}, title.text});
}
