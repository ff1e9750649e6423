/* Pages keep users' text as text, and charts survive any numbers. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "base/file.h"
#include "reports/chart.h"
#include "reports/units.h"

static struct sg_bytes render(struct sg_html *page)
{
    char path[] = "/tmp/siamgate-page-XXXXXX";
    SG_AUTO(close) int fd = mkstemp(path);
    struct sg_bytes bytes = {0};

    assert_int_equal(sg_html_save(page, path), 0);
    assert_int_equal(sg_file_read(path, 1 << 20, &bytes), 0);
    unlink(path);
    return bytes;
}

static void draw_all(struct sg_html *page, const char *text, const double *values, size_t count)
{
    struct sg_series series = {text, values, values, count};
    struct sg_span span = {text, 0, UINT64_MAX, 9};

    sg_chart_lines(page, &(struct sg_line_chart){text, text, text, &series, 1});
    sg_chart_bars(page, text, &(struct sg_bar){text, values[0]}, 1, text);
    sg_chart_timeline(page, &(struct sg_timeline){text, 5, 1000, &series, 1, &span, 1});
}

static void text_stays_text(void **state)
{
    const char *text = "\"'><script>";
    SG_AUTO(sg_html) struct sg_html *page = sg_html_new(text, text);

    (void)state;
    sg_html_heading(page, "%s", text);
    sg_html_paragraph(page, "%s", text);
    sg_html_warning(page, "%s", text);
    sg_html_figure(page, text, "%s", text);
    sg_html_table(page, &text, 1);
    sg_html_cell(page, "%s", text);
    sg_html_shaded_cell(page, 0.5, "%s", text);
    draw_all(page, text, (double[]){1, 2}, 2);

    SG_AUTO(sg_bytes) struct sg_bytes bytes = render(page);

    assert_null(strstr(bytes.data, "<script"));
    assert_null(strstr(bytes.data, "\"'"));
    assert_non_null(strstr(bytes.data, "<tr><td>&#34;&#39;&#62;&#60;script&#62;</td></tr>"));
}

static void charts_take_any_numbers(void **state)
{
    const double odd[] = {0, NAN, INFINITY, -INFINITY, -3, 1e-300, 1e300};
    SG_AUTO(sg_html) struct sg_html *page = sg_html_new("", "");

    (void)state;
    for (size_t i = 0; i < SG_COUNT(odd); i++) {
        draw_all(page, "x", odd + i, 1);
        draw_all(page, "x", odd, i + 1);
    }

    SG_AUTO(sg_bytes) struct sg_bytes bytes = render(page);

    assert_null(strstr(bytes.data, "nan"));
    assert_null(strstr(bytes.data, "inf"));
    assert_null(strstr(bytes.data, "width=\"-"));
}

static void labels_round_at_their_edges(void **state)
{
    (void)state;
    assert_string_equal(sg_label_count(999).text, "999");
    assert_string_equal(sg_label_count(UINT64_MAX).text, "18,446,744,073,709,551,615");
    assert_string_equal(sg_label_short(999.7).text, "1k");
    assert_string_equal(sg_label_short(12345678).text, "12.3M");
    assert_string_equal(sg_label_duration(0).text, "0 s");
    assert_string_equal(sg_label_duration(0.25).text, "250 ms");
    assert_string_equal(sg_label_duration(59.7).text, "1 min");
    assert_string_equal(sg_label_duration(12000).text, "3 h 20 min");
    assert_string_equal(sg_label_time(86400000000000).text, "1970-01-02 00:00:00");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_stays_text),
        cmocka_unit_test(charts_take_any_numbers),
        cmocka_unit_test(labels_round_at_their_edges),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
