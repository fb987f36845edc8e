/* The references' names. Events point at them, so each is kept, once, until the instance closes. */
#ifndef PLUGIN_BANK_NAMES_H
#define PLUGIN_BANK_NAMES_H

#include <stdint.h>

typedef struct {
    char **texts;
    uint32_t count;
} name_list;

typedef struct {
    const char *text;
    uint32_t rank; /* the order in which it was first given */
} known_name;

int names_keep(name_list *self, const char *text, known_name *name);
void names_free(name_list *self);

#endif
