#include "tools/picture/sheet.h"

#include <cairo-svg.h>

#include "formats/sample_type.h"
#include "tools/outputs.h"

enum { WIDTH = 1000 };

void sheet_claim(const char *path) {
    if (!has_ending(path, ".png") && !has_ending(path, ".svg"))
        exit_usage("--plot cannot write \"%s\"; end the name in .png or .svg", path);
    output_claim_picture("--plot", path);
}

cairo_t *sheet_begin(const char *path, int height) {
    cairo_surface_t *page = has_ending(path, ".svg")
                                ? cairo_svg_surface_create(path, WIDTH, height)
                                : cairo_image_surface_create(CAIRO_FORMAT_RGB24, WIDTH, height);
    cairo_t *pen = picture_begin(page);
    cairo_surface_destroy(page); /* the pen keeps it */
    return pen;
}

cairo_rectangle_t sheet_box(double top, double height) {
    return (cairo_rectangle_t){90, top + 40, WIDTH - 190, height - 95};
}

bool sheet_finish(cairo_t *pen, const char *path) {
    cairo_surface_t *page = cairo_surface_reference(cairo_get_target(pen));
    cairo_destroy(pen);
    const bool drawn =
        has_ending(path, ".svg") || cairo_surface_write_to_png(page, path) == CAIRO_STATUS_SUCCESS;
    cairo_surface_finish(page);
    const bool written = drawn && cairo_surface_status(page) == CAIRO_STATUS_SUCCESS;
    if (!written)
        say("%s: cannot write the plot (%m); check the path and the disk", path);
    cairo_surface_destroy(page);
    return written;
}
