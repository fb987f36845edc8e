/* An instance's stages: loaded or given, made, checked, and in the end closed. */
#ifndef PLUGIN_RUNTIME_STAGE_SET_H
#define PLUGIN_RUNTIME_STAGE_SET_H

#include "backend/stages.h"
#include "plugin/settings/settings.h"

typedef struct {
    stage_chain on_samples, on_scores;
} stage_set;

/* Those of the settings, and then the caller's. stage_set_close() follows either way. */
int stage_set_make(stage_set *self, const settings *wanted, const peaktag_setup *setup);
void stage_set_close(stage_set *self);

#endif
