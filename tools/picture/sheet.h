/* The PNG or SVG file of --plot. Its panels lie in strips, one under another. */
#ifndef TOOLS_PICTURE_SHEET_H
#define TOOLS_PICTURE_SHEET_H

#include "tools/picture/picture.h"

/* Exits unless a plot may be written to that path. */
void sheet_claim(const char *path);

/* Heights are in points. */
cairo_t *sheet_begin(const char *path, int height);
/* A panel's box within a strip, inside the labels. */
cairo_rectangle_t sheet_box(double top, double height);
/* Writes the file, and destroys the pen. Returns false once it has said why it could not. */
bool sheet_finish(cairo_t *pen, const char *path);

#endif
