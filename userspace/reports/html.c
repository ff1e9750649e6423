#include "reports/html.h"

#include <math.h>
#include <stdarg.h>
#include <stdbool.h>

#include "base/file.h"

/* The series colours stay apart for colour-blind readers; they are used through class c0 to c7. */
static const char style[] =
    ":root{color-scheme:light dark;--page:#f5f6f8;--card:#fff;--ink:#1c2430;--faint:#5d6878;"
    "--rule:#e1e5eb}\n"
    "@media(prefers-color-scheme:dark){:root{--page:#13171d;--card:#1c222b;--ink:#e4e8ee;"
    "--faint:#9aa5b4;--rule:#313a47}}\n"
    "body{margin:0 auto;max-width:1040px;padding:28px 20px;background:var(--page);"
    "color:var(--ink);font:15px/1.5 system-ui,sans-serif}\n"
    "h1{font-size:26px;margin:0}h2{font-size:18px;margin:30px 0 8px}\n"
    "h1,p{overflow-wrap:anywhere}.small,footer{color:var(--faint);font-size:13px;margin:2px 0 18px}"
    "footer{margin-top:30px}\n"
    ".card,.figures div{background:var(--card);border:1px solid var(--rule);border-radius:8px;"
    "padding:12px 16px}.card{margin:10px 0;overflow-x:auto}\n"
    ".warning{border-left:4px solid #e69f00;background:#e69f0022;padding:8px 14px}\n"
    ".figures{display:flex;flex-wrap:wrap;gap:10px;margin:10px 0}"
    ".figures div{flex:1 1 130px;color:var(--faint);font-size:13px}"
    ".figures b{display:block;color:var(--ink);font-size:24px;white-space:nowrap}\n"
    "table{border-collapse:collapse;width:100%;font-size:14px;font-variant-numeric:tabular-nums}"
    "th,td{padding:6px 10px;text-align:left;vertical-align:top}"
    "th{color:var(--faint);font-weight:600;font-size:13px}td{border-top:1px solid var(--rule)}"
    ".number{text-align:right;white-space:nowrap}\n"
    "figcaption{font-weight:600}.key{font-weight:400;font-size:13px;margin-left:16px;"
    "display:inline-block}.key i{display:inline-block;width:10px;height:10px;margin-right:5px;"
    "border-radius:2px;background:currentColor}\n"
    "svg{display:block;width:100%;min-width:640px}text{fill:var(--faint);font-size:12px}"
    "line{stroke:var(--rule)}rect,circle{fill:currentColor}"
    "polyline{fill:none;stroke:currentColor;stroke-width:2;stroke-linejoin:round}\n"
    ".c0{color:#3b82c4}.c1{color:#d9541e}.c2{color:#1a9e77}.c3{color:#e0a010}.c4{color:#b569b0}"
    ".c5{color:#62c0e8}.c6{color:#8c6d4f}.c7{color:#8a94a3}\n";

struct sg_html {
    FILE *out;
    char *text;
    size_t size;
    const char *closing; /* the markup that ends the open table or row of figures */
    bool *numeric;
    size_t columns, cells;
};

static const char figures_closing[] = "</div>\n";

void sg_html_escape(FILE *out, const char *text)
{
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        if (*c == '<' || *c == '>' || *c == '&' || *c == '"' || *c == '\'')
            fprintf(out, "&#%d;", *c);
        else
            fputc(*c < ' ' ? ' ' : *c, out);
    }
}

static void put_formatted(FILE *out, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

static void put_formatted(FILE *out, const char *format, va_list arguments)
{
    char *text;

    if (vasprintf(&text, format, arguments) < 0)
        return;
    sg_html_escape(out, text);
    free(text);
}

/* In a variadic function: writes its formatted text, escaped. */
#define PUT_ARGUMENTS(page, format)                                                                \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        put_formatted((page)->out, format, arguments);                                             \
        va_end(arguments);                                                                         \
    } while (0)

struct sg_html *sg_html_new(const char *title, const char *subtitle)
{
    struct sg_html *page = sg_alloc(1, sizeof(*page));

    page->out = sg_memory_stream(&page->text, &page->size);
    page->closing = "";
    fputs(SG_HTML_START "\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
                        "<meta name=\"viewport\" content=\"width=device-width,initial-scale=1\">\n"
                        "<meta http-equiv=\"Content-Security-Policy\" "
                        "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n<title>",
          page->out);
    sg_html_escape(page->out, title);
    fprintf(page->out, "</title>\n<style>\n%s</style></head>\n<body><h1>", style);
    sg_html_escape(page->out, title);
    fputs("</h1>\n<p class=\"small\">", page->out);
    sg_html_escape(page->out, subtitle);
    fputs("</p>\n", page->out);
    return page;
}

void sg_html_free(struct sg_html *page)
{
    fclose(page->out);
    free(page->text);
    free(page->numeric);
    free(page);
}

FILE *sg_html_markup(struct sg_html *page)
{
    fputs(page->closing, page->out);
    page->closing = "";
    return page->out;
}

int sg_html_save(struct sg_html *page, const char *path)
{
    fputs("<footer>siamgate " SG_VERSION "</footer></body></html>\n", sg_html_markup(page));
    fflush(page->out);
    return sg_file_replace(path, page->text, page->size, 0640);
}

void sg_html_heading(struct sg_html *page, const char *format, ...)
{
    fputs("<h2>", sg_html_markup(page));
    PUT_ARGUMENTS(page, format);
    fputs("</h2>\n", page->out);
}

void sg_html_paragraph(struct sg_html *page, const char *format, ...)
{
    fputs("<p>", sg_html_markup(page));
    PUT_ARGUMENTS(page, format);
    fputs("</p>\n", page->out);
}

void sg_html_warning(struct sg_html *page, const char *format, ...)
{
    fputs("<p class=\"warning\">", sg_html_markup(page));
    PUT_ARGUMENTS(page, format);
    fputs("</p>\n", page->out);
}

void sg_html_figure(struct sg_html *page, const char *label, const char *format, ...)
{
    if (page->closing != figures_closing)
        fputs("<div class=\"figures\">\n", sg_html_markup(page));
    page->closing = figures_closing;
    fputs("<div><b>", page->out);
    PUT_ARGUMENTS(page, format);
    fputs("</b>", page->out);
    sg_html_escape(page->out, label);
    fputs("</div>\n", page->out);
}

void sg_html_table(struct sg_html *page, const char *const *titles, size_t columns)
{
    fputs("<div class=\"card\"><table><thead><tr>", sg_html_markup(page));
    free(page->numeric);
    page->numeric = sg_alloc(columns, sizeof(*page->numeric));
    page->columns = columns;
    page->cells = 0;
    for (size_t i = 0; i < columns; i++) {
        page->numeric[i] = titles[i][0] == '>';
        fputs(page->numeric[i] ? "<th class=\"number\">" : "<th>", page->out);
        sg_html_escape(page->out, titles[i] + page->numeric[i]);
        fputs("</th>", page->out);
    }
    fputs("</tr></thead><tbody>\n", page->out);
    page->closing = "</tbody></table></div>\n";
}

static void start_cell(struct sg_html *page, double strength)
{
    size_t column = page->cells % page->columns;

    fprintf(page->out, "%s<td%s", column ? "" : "<tr>",
            page->numeric[column] ? " class=\"number\"" : "");
    if (strength > 0)
        fprintf(page->out, " style=\"background:rgba(59,130,196,%.2f)\"", 0.6 * fmin(strength, 1));
    fputc('>', page->out);
}

static void end_cell(struct sg_html *page)
{
    fputs(++page->cells % page->columns ? "</td>" : "</td></tr>\n", page->out);
}

void sg_html_cell(struct sg_html *page, const char *format, ...)
{
    start_cell(page, 0);
    PUT_ARGUMENTS(page, format);
    end_cell(page);
}

void sg_html_shaded_cell(struct sg_html *page, double strength, const char *format, ...)
{
    start_cell(page, strength);
    PUT_ARGUMENTS(page, format);
    end_cell(page);
}
