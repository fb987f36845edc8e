/* The application's locale must not change how numbers and names are read or written. */
#ifndef PLUGIN_PLAIN_LOCALE_H
#define PLUGIN_PLAIN_LOCALE_H

#include <locale.h>

typedef struct {
    locale_t plain, callers;
} locale_loan;

static inline locale_loan locale_borrow(void) {
    const locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    return (locale_loan){plain, uselocale(plain)};
}

static inline void locale_give_back(const locale_loan *loan) {
    uselocale(loan->callers);
    if (loan->plain)
        freelocale(loan->plain);
}

/* This thread has the C locale until the end of the block. */
#define USE_PLAIN_LOCALE                                                                           \
    __attribute__((cleanup(locale_give_back), unused)) const locale_loan loan = locale_borrow()

#endif
