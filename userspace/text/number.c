#include "text/number.h"

#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/memory.h"

/* So many digits, and their power of ten, are exact in a double: one division rounds correctly. */
#define EXACT_DIGITS 15
/* The largest double written out in full has 309 digits. */
#define MAX_NUMBER_BYTES 400
#define DIGITS "0123456789"
#define UNICODE_MINUS "\xe2\x88\x92"

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* Nearly every cell is digits with at most a point, in a file without decimal commas. */
static bool parse_plain(const char *text, struct sg_number_style *style, double *out)
{
    static const double powers[EXACT_DIGITS + 1] = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                    1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    const char *at = text + (*text == '-');
    uint64_t digits = 0;
    int whole = 0, decimals = 0;

    for (; is_digit(*at); at++, whole++)
        digits = digits * 10 + (*at - '0');
    if (*at == '.' && style->point && !style->comma)
        for (at++; is_digit(*at); at++, decimals++)
            digits = digits * 10 + (*at - '0');
    if (*at || !whole || whole + decimals > EXACT_DIGITS)
        return false;
    *out = decimals ? (double)digits / powers[decimals] : (double)digits;
    if (*text == '-')
        *out = -*out;
    return true;
}

static enum sg_number_result parse_word(const char *text, double *out)
{
    static const struct {
        const char *word;
        double value;
    } words[] = {
        {"", NAN},         {"nan", NAN},           {"na", NAN},  {"n/a", NAN},
        {"#n/a", NAN},     {"null", NAN},          {"?", NAN},   {"true", 1},
        {"inf", INFINITY}, {"infinity", INFINITY}, {"false", 0},
    };

    for (size_t i = 0; i < SG_COUNT(words); i++) {
        if (strcasecmp(text, words[i].word) != 0)
            continue;
        *out = words[i].value;
        return isnan(*out) ? SG_NUMBER_MISSING : SG_NUMBER_OK;
    }
    return SG_NUMBER_TEXT;
}

/* The length of the thousands mark at `text`, or 0. */
static size_t mark_length(const char *text)
{
    static const char *const marks[] = {",",
                                        ".",
                                        " ",
                                        "'",
                                        "\xc2\xa0" /* no-break space */,
                                        "\xe2\x80\xaf" /* a narrow one */,
                                        "\xe2\x80\x99" /* a curly apostrophe */};

    for (size_t i = 0; i < SG_COUNT(marks); i++)
        if (!strncmp(text, marks[i], strlen(marks[i])))
            return strlen(marks[i]);
    return 0;
}

/* The end of the whole part, with as many groups of three digits as follow one kind of mark. */
static const char *skip_groups(const char *text)
{
    const char *mark = text + strspn(text, DIGITS), *end = mark;
    size_t length = mark_length(mark);

    if (!length || mark == text || mark - text > 3 || *text == '0')
        return end;
    while (!strncmp(end, mark, length) && strspn(end + length, DIGITS) == 3)
        end += length + 3;
    return end;
}

/* Finds the decimal mark, or the place where it would stand. NULL if the file does not tell. */
static const char *find_decimal_mark(const char *text, const struct sg_number_style *style)
{
    const char *mark = text + strspn(text, DIGITS), *end = skip_groups(text);

    if (end != mark + 4 || (*mark != '.' && *mark != ',') || (*end && strchr(".,", *end)))
        return *end == *mark && end != mark ? mark : end;
    if (*end == 'e' || *end == 'E')
        return mark;
    if (style->point == style->comma)
        return *mark == '.' && !style->comma && !style->doubted ? mark : NULL;
    return (*mark == '.') == style->point ? mark : end;
}

/* Notes what a number with its decimal mark at `mark` shows. */
static void learn_style(const char *text, const char *mark, struct sg_number_style *style)
{
    const char *first = text + strspn(text, DIGITS), *end = skip_groups(text);
    ptrdiff_t groups = (end - first) / 4;

    if (strpbrk(mark, "eE"))
        return;
    if (end > mark) {
        style->assumed |= !style->point && !style->comma;
        return;
    }
    style->point |= *mark == '.' || (*first == ',' && groups > 1);
    /* Three groups may be an address. */
    style->comma |= *mark == ',' || (*first == '.' && groups > 1 && groups != 3);
}

static enum sg_number_result parse_digits(const char *text, struct sg_number_style *style,
                                          double *out)
{
    const char *mark = find_decimal_mark(text, style);
    char plain[MAX_NUMBER_BYTES], *end;
    size_t whole = 0;

    if (!mark)
        return SG_NUMBER_AMBIGUOUS;
    for (const char *at = text; at < mark; at++)
        if (is_digit(*at))
            plain[whole++] = *at;
    memcpy(plain + whole, mark, strlen(mark) + 1);
    if (*mark == ',')
        plain[whole] = '.';

    double value = strtod(plain, &end);

    if (end == plain || (*end && strcmp(end + (*end == ' '), "%") != 0))
        return SG_NUMBER_TEXT;
    learn_style(text, mark, style);
    if (style->assumed && style->comma && !style->point)
        return SG_NUMBER_CONFLICT;
    *out = *end ? value / 100 : value;
    return SG_NUMBER_OK;
}

enum sg_number_result sg_number_parse(const char *text, struct sg_number_style *style, double *out)
{
    if (parse_plain(text, style, out))
        return SG_NUMBER_OK;

    size_t minus = !strncmp(text, UNICODE_MINUS, 3) ? 3 : *text == '-';
    const char *rest = text + (minus ? minus : *text == '+');
    enum sg_number_result result = SG_NUMBER_TEXT;

    if (is_digit(*rest) || *rest == '.' || *rest == ',') {
        if (strlen(rest) < MAX_NUMBER_BYTES)
            result = parse_digits(rest, style, out);
    } else if (*rest || rest == text) {
        result = parse_word(rest, out);
    }
    if (result == SG_NUMBER_OK && minus)
        *out = -*out;
    return result;
}

const char *sg_number_problem(enum sg_number_result result)
{
    if (result == SG_NUMBER_CONFLICT)
        return "shows that a point marks thousands, but earlier ones were read as decimal points; "
               "save the file without thousands marks";
    return result == SG_NUMBER_AMBIGUOUS
               ? "may hold a decimal or a thousands mark; save the file without thousands marks, "
                 "and with more or fewer than three decimals"
               : "is not a number; correct it, or leave the cell empty";
}
