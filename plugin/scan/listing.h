/* The protocols that a scan tries, by number. */
#ifndef PLUGIN_SCAN_LISTING_H
#define PLUGIN_SCAN_LISTING_H

#include <limits.h>
#include <stdbool.h>

#include "peaktag/peaktag.h"

/* Gives the path of that protocol's file, or returns PEAKTAG_END after the last. */
int listing_path(const peaktag_setup *setup, uint32_t number, char path[PATH_MAX], bool *is_named);

#endif
