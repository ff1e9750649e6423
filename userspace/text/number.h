/* Numbers as programs and spreadsheets write them. */
#pragma once

#include <stdbool.h>

/* What a file has shown of its decimal mark. Starts zeroed. */
struct sg_number_style {
    bool point, comma; /* beyond doubt, as in 0.5, 1.234,5 or 1,234,567 */
    bool doubted; /* something hints at commas, so 1.234 is not taken for a fraction unless shown */
    bool assumed; /* 1.234 was taken for a fraction, with nothing shown */
};

enum sg_number_result {
    SG_NUMBER_OK,
    SG_NUMBER_MISSING,   /* empty, NaN, NA, N/A, null or ?; the value is NaN */
    SG_NUMBER_TEXT,      /* not a number */
    SG_NUMBER_AMBIGUOUS, /* 1,234, in a file that does not show which mark is the decimal one */
    SG_NUMBER_CONFLICT,  /* it shows decimal commas, after points were assumed */
};

/*
 * Reads a trimmed cell: either decimal mark, grouped thousands, an exponent, a percentage,
 * hexadecimal, infinity, TRUE and FALSE. Notes in `style` what the cell shows.
 */
enum sg_number_result sg_number_parse(const char *text, struct sg_number_style *style, double *out);

/* "cause; remedy" for a cell that is neither a number nor missing. */
const char *sg_number_problem(enum sg_number_result result);
