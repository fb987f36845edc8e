/* What the engine does when its back end fails. With backend = "auto" it goes on with the spare. */
#ifndef PLUGIN_FAILOVER_H
#define PLUGIN_FAILOVER_H

#include "plugin/stream/engine.h"

/* Keeps the last error as the reason for using the spare, and fails if that cannot do the work. */
int failover_note_cause(engine *self);

/* Takes a step's result and gives it back, unless it is a failure that the spare can take over. */
int failover_begin(engine *self, int code);

/* Moves a bank that is on the failed back end to the spare, back to its last finished job. */
int failover_move(engine *self, bank *each);

#endif
