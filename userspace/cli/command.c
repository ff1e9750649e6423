#include "cli/command.h"

#include <errno.h>
#include <stdlib.h>

long sg_option_integer(struct argp_state *state, const char *option, const char *text, long min,
                       long max)
{
    char *end;

    errno = 0;
    long value = strtol(text, &end, 10);

    if (errno || end == text || *end || value < min || value > max)
        argp_error(state, "%s takes a whole number from %ld to %ld, not '%s'", option, min, max,
                   text);
    return value;
}

double sg_option_real(struct argp_state *state, const char *option, const char *text, double min,
                      double max)
{
    char *end;
    double value = strtod(text, &end);

    if (end != text && *end == '%') {
        value /= 100;
        end++;
    }
    if (end == text || *end || !(value >= min && value <= max))
        argp_error(state, "%s takes a number from %g to %g, not '%s'", option, min, max, text);
    return value;
}
