#include "text/arff.h"

#include <string.h>

#define BLANKS " \t"

bool sg_arff_detect(const char *text)
{
    static const char keyword[] = "@relation";

    for (text += strspn(text, BLANKS "\r\n"); *text == '%'; text += strspn(text, BLANKS "\r\n"))
        text += strcspn(text, "\r\n");
    return !strncasecmp(text, keyword, strlen(keyword));
}

/* A word is in either kind of quotes, with backslashes for escapes, or runs up to one of `ends`. */
static char *append_word(struct sg_cells *cells, char *text, const char *ends)
{
    char *word = text + strspn(text, BLANKS), *out = word;

    text = word;
    if (*text == '\'' || *text == '"') {
        char quote = *text++;

        while (*text && *text != quote) {
            text += *text == '\\' && text[1];
            *out++ = *text++;
        }
        text += *text != 0;
    }
    size_t plain = strcspn(text, ends);

    memmove(out, text, plain);
    sg_cells_append(cells, word, (size_t)(out - word) + plain);
    return text + plain;
}

void sg_arff_attribute(struct sg_cells *cells, char *text)
{
    append_word(cells, text, BLANKS "{");
}

void sg_arff_split(struct sg_cells *cells, char *line)
{
    while (*(line = append_word(cells, line, ",%")) == ',')
        line++;
    sg_cells_finish(cells);
}
