/* The application's locale must not change how numbers and names are read or written. */
#ifndef PLUGIN_PLAIN_LOCALE_H
#define PLUGIN_PLAIN_LOCALE_H

#include <locale.h>

typedef struct {
    locale_t plain, callers;
} saved_locale;

static inline saved_locale locale_enter(void) {
    const locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    return (saved_locale){plain, uselocale(plain)};
}

static inline void locale_restore(const saved_locale *saved) {
    uselocale(saved->callers);
    if (saved->plain)
        freelocale(saved->plain);
}

/* This thread has the C locale until the end of the block. */
#define USE_PLAIN_LOCALE                                                                           \
    __attribute__((cleanup(locale_restore), unused)) const saved_locale saved = locale_enter()

#endif
