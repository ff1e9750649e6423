#include "doctor/finding.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Interface names are arbitrary bytes, which neither JSON nor a terminal should be given. */
static json_t *printable(const char *text)
{
    char copy[512];

    snprintf(copy, sizeof(copy), "%s", text);
    for (char *c = copy; *c; c++)
        if (*c < ' ' || *c > '~')
            *c = '?';
    return json_string(copy);
}

void sg_check_found(const struct sg_check *check, enum sg_level level, const char *format, ...)
{
    static const char *const levels[] = {"ok", "warning", "problem"};
    char text[512];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);

    char *remedy = level == SG_LEVEL_OK ? NULL : strstr(text, "; ");

    if (remedy)
        *remedy = 0;
    json_array_append_new(check->findings,
                          json_pack("{so ss ss so so*}", "subject", printable(check->subject),
                                    "check", check->name, "level", levels[level], "finding",
                                    printable(text), "remedy",
                                    remedy ? printable(remedy + 2) : NULL));
}
