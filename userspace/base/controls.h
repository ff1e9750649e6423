/* Keeps others' text from steering a terminal. */
#pragma once

#include <stdbool.h>

/* Turns each byte of a control character, U+0080 to U+009F included, into '?'. Whether it found
 * one. */
static inline bool sg_blank_controls(char *text)
{
    bool found = false;

    for (unsigned char *c = (unsigned char *)text; *c; c++) {
        bool wide = c[0] == 0xc2 && c[1] >= 0x80 && c[1] < 0xa0;

        if (wide || *c < ' ' || *c == 0x7f) {
            c[0] = c[wide] = '?';
            found = true;
        }
    }
    return found;
}
