/* Says why a search of a file found nothing, after a second look. */
#ifndef TOOLS_ADVICE_ADVICE_H
#define TOOLS_ADVICE_ADVICE_H

#include "tools/input/input.h"

/* `searched` is what the first search's instance said of itself. Returns within about that many
 * seconds. If it returns false, a trial is still using the input, and only _exit() may follow. */
bool advise(input *from, const settings_options *settings, const peaktag_info *searched,
            double seconds);

#endif
