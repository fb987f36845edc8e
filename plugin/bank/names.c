#include "plugin/bank/names.h"

#include <stdlib.h>
#include <string.h>

#include "plugin/error.h"

int names_keep(name_list *self, const char *text, known_name *name) {
    uint32_t rank = 0;
    while (rank < self->count && strcmp(self->texts[rank], text) != 0)
        rank++;
    if (rank == self->count) {
        char **texts = realloc(self->texts, (self->count + 1) * sizeof *texts);
        if (!texts)
            return fail_memory("the references");
        self->texts = texts;
        texts[rank] = strdup(text);
        if (!texts[rank])
            return fail_memory("the references");
        self->count++;
    }
    *name = (known_name){self->texts[rank], rank};
    return PEAKTAG_OK;
}

void names_free(name_list *self) {
    for (uint32_t i = 0; i < self->count; i++)
        free(self->texts[i]);
    free(self->texts);
}
