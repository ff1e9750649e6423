#include "text/quote.h"

#include <csv.h>
#include <string.h>

#include "base/controls.h"
#include "base/memory.h"
#include "text/number.h"

char *sg_csv_quote(const char *text)
{
    double number;
    bool formula = *text && strchr("=+-@\t\r", *text) &&
                   sg_number_parse(text, &(struct sg_number_style){0}, &number) != SG_NUMBER_OK;
    SG_AUTO(free) char *safe = sg_format("%s%s", formula ? "'" : "", text);

    sg_blank_controls(safe);
    if (!strpbrk(safe, ",;\""))
        return SG_TAKE(safe);

    size_t size = csv_write(NULL, 0, safe, strlen(safe));
    char *quoted = sg_alloc(size + 1, 1);

    csv_write(quoted, size, safe, strlen(safe));
    return quoted;
}
