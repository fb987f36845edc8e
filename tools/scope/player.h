/* The scope's stream: it feeds the input and prints the events, and never waits for a picture. */
#ifndef TOOLS_SCOPE_PLAYER_H
#define TOOLS_SCOPE_PLAYER_H

#include "tools/detect/print.h"
#include "tools/input/input.h"
#include "tools/scope/readings.h"

typedef struct {
    input input;
    peaktag *instance;
    peaktag_info info;
    printer printer;
    double speed;         /* as a multiple of the sample rate; 0 for no pacing */
    uint64_t count;       /* of samples, after which it ends */
    bool outlasts_reader; /* it plays on when its output is closed */

    pthread_mutex_t lock; /* guards `readings` */
    readings readings;
} player;

/* Opens the input and its instance, which gives margins if it has a threshold; or exits. */
void player_open(player *self, int argc, char **argv, settings_options *settings);
void player_close(player *self);

/* Plays to the end, or until the input is interrupted. Returns the exit status. */
int player_run(player *self);

/* From any thread. */
readings player_readings(player *self);

#endif
