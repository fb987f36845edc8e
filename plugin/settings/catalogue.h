/* Where the protocols' files are: in the folders of PEAKTAG_PROTOCOL_PATH, and beside the library.
 */
#ifndef PLUGIN_SETTINGS_CATALOGUE_H
#define PLUGIN_SETTINGS_CATALOGUE_H

#include <glob.h>

typedef struct {
    glob_t files;
    const char **paths; /* in order of name; of two with one name, the first folder's */
    size_t count;
    char missing[256]; /* a folder of the variable's that cannot be read; or empty */
} catalogue;

/* Starts from zeroed memory. catalogue_free() follows whether or not this succeeds. */
int catalogue_list(catalogue *self);
void catalogue_free(catalogue *self);

/* The length of the name with which a path's file starts: 3 for "folder/dmr.cfg". */
size_t catalogue_name_length(const char *path);

/* Letter case and punctuation are ignored, so "ADS-B" is adsb. `origin` is for the message. */
int catalogue_find(const catalogue *self, const char *name, const char *origin, const char **path);

#endif
