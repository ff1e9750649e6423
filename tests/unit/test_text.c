/* Lines, cells and numbers, in the forms that people save them in. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/error.h"
#include "base/random.h"
#include "tests/support/text_file.h"
#include "text/delimited.h"

/* The rows of `text` as "line:cell/cell ", and then any error. */
static char *read_rows(const char *text)
{
    const char *path = sg_text_file(text, strlen(text));
    SG_AUTO(sg_delimited) struct sg_delimited *reader = NULL;
    struct sg_row row;
    char *rows;
    size_t size;
    FILE *out = open_memstream(&rows, &size);

    int result = sg_delimited_open(path, SIZE_MAX, false, &reader);

    while (result >= 0 && (result = sg_delimited_next(reader, &row)) > 0) {
        fprintf(out, "%zu:", row.line);
        for (size_t i = 0; i < row.count; i++)
            fprintf(out, "%s%c", row.cells[i], i + 1 < row.count ? '/' : ' ');
    }
    if (result < 0)
        fputs(sg_error_message() + strlen(path) + 1, out);
    fclose(out);
    return rows;
}

static void test_rows(void **state)
{
    static const char *const cases[][2] = {
        {"", ""},
        {"a,b\n1,2", "1:a/b 2:1/2 "},
        {"\xef\xbb\xbf a ;b\r\n1,5;2\r\n;\r\n\r\n3;4\r\n", "1:a/b 2:1,5/2 5:3/4 "},
        {"1,5;2,5\n3,5;4,5\n", "1:1,5/2,5 2:3,5/4,5 "},
        {"a\tb\tc\r1\t\t\"x\"\r", "1:a/b/c 2:1//x "},
        {"a,b\n\"x,\"\"y\"\"\",\"two\nlines\"\n3,4\n", "1:a/b 2:x,\"y\"/two\nlines 4:3/4 "},
        {"Flows of May\n\na,b,c\n1,2,3\n", "3:a/b/c 4:1/2/3 "},
        {"Flows of May,,\na,b,c\n1,2,3,,\n4,5,6\n", "2:a/b/c 3:1/2/3 4:4/5/6 "},
        {"Monday, January 4, 2027\na,b,c,d\n1,2,3,4\n", "2:a/b/c/d 3:1/2/3/4 "},
        {"# by x, in May\na,b\n1,2\n", "2:a/b 3:1/2 "},
        {"#a,b\n1,2\n3,4\n", "1:#a/b 2:1/2 3:3/4 "},
        {"a,b\n1,2,\n3,4,\n", "1:a/b 2:1/2 3:3/4 "},
        {"a,b\n\xef\xbb\xbf\"x\",2\n", "1:a/b 2:x/2 "},
        {"# a,b\nnan,nan\n1,2\n", "1:# a/b 2:nan/nan 3:1/2 "},
        {"a,b\n,,\n,x,\n1,2,\n", "1:a/b 3:/x 4:1/2 "},
        {"a,b\n1,x|y\n2,x|z\n", "1:a/b 2:1/x|y 3:2/x|z "},
        {"a,b,c\n1,2,x;y\n3,4,x;z\n", "1:a/b/c 2:1/2/x;y 3:3/4/x;z "},
        {"@relation r\n@attribute \"a\" real\n@attribute b{x}\n@data\n 1, \"x,%\" % c\n % "
         "c\n2,'x\\'y'\n",
         "1:a/b 5:1/x,% 7:2/x'y "},
        {"sep=;\na;b\n1;2\n", "2:a/b 3:1/2 "},
        {"a\n1\n\n2\n\n", "1:a 2:1 3: 4:2 "},
        {"% c\n@RELATION r\n@attribute 'a b' real\n@attribute c {x}\n@data\n%\n1,'x'\n",
         "1:a b/c 7:1/x "},
        {"a,b\n1,2\n3\n",
         "1:a/b 2:1/2 line 3 has 1 cells where the first row has 2; fix or remove the line"},
        {"a,b\n1,\"2\n3,4\n",
         "1:a/b line 2 opens a quote that is never closed; close or remove it"},
    };

    (void)state;
    for (size_t i = 0; i < SG_COUNT(cases); i++) {
        SG_AUTO(free) char *rows = read_rows(cases[i][0]);

        assert_string_equal(rows, cases[i][1]);
    }
}

static void test_numbers(void **state)
{
    static const struct {
        const char *earlier, *text;
        enum sg_number_result result;
        double value;
    } cases[] = {
        {"", "-12", SG_NUMBER_OK, -12},
        {"", "1.234", SG_NUMBER_OK, 1.234},
        {"0,5", "1.234", SG_NUMBER_OK, 1234},
        {"0,5", "1,234", SG_NUMBER_OK, 1.234},
        {"0.5", "1,234", SG_NUMBER_OK, 1234},
        {"", "1,234", SG_NUMBER_AMBIGUOUS, 0},
        {"", "0,234", SG_NUMBER_OK, 0.234},
        {"", "1.234.567,5", SG_NUMBER_OK, 1234567.5},
        {"", "1,234.5", SG_NUMBER_OK, 1234.5},
        {"", "1 234,5", SG_NUMBER_OK, 1234.5},
        {"", "1,234E+03", SG_NUMBER_OK, 1234},
        {"", "+.5", SG_NUMBER_OK, 0.5},
        {"", "50%", SG_NUMBER_OK, 0.5},
        {"", "0x1b", SG_NUMBER_OK, 27},
        {"", "TRUE", SG_NUMBER_OK, 1},
        {"", "-Infinity", SG_NUMBER_OK, -INFINITY},
        {"", "NaN", SG_NUMBER_MISSING, 0},
        {"", "", SG_NUMBER_MISSING, 0},
        {"", "-", SG_NUMBER_TEXT, 0},
        {"", "192.168.100.5", SG_NUMBER_TEXT, 0},
        {"", "10081_164", SG_NUMBER_TEXT, 0},
        {"", "1.2 M", SG_NUMBER_TEXT, 0},
        {"2.500", "0,5", SG_NUMBER_CONFLICT, 0},
        {"2.500", "1.234.567", SG_NUMBER_CONFLICT, 0},
        {"192.168.100.200", "1.250", SG_NUMBER_OK, 1.25},
        {"1,234,567", "2,500", SG_NUMBER_OK, 2500},
    };

    (void)state;
    for (size_t i = 0; i < SG_COUNT(cases); i++) {
        struct sg_number_style style = {0};
        double value;

        sg_number_parse(cases[i].earlier, &style, &value);
        if (sg_number_parse(cases[i].text, &style, &value) != cases[i].result ||
            (cases[i].result == SG_NUMBER_OK && value != cases[i].value))
            fail_msg("'%s' after '%s' gave %g", cases[i].text, cases[i].earlier, value);
    }
}

static void test_decimal_marks(void **state)
{
    /* The first column's values, and then the start of any error's cause. */
    static const char *const cases[][2] = {
        {"a;b\n2.500;x\n1.234.567;y\n", "2500 1234567 "},
        {"a,b\n\"2,500\",x\n\"1,234,567\",y\n", "2500 1234567 "},
        {"a,b\n1.250,192.168.100.200\n", "1.25 "},
        {"a,b\n1.250,\"22,80\"\n0.500,443\n", "1.25 0.5 "},
        {"a,b\n1.250,\"22,80\"\n", "may hold"},
        {"a;b\n2.500;x\n", "may hold"},
    };

    (void)state;
    for (size_t i = 0; i < SG_COUNT(cases); i++) {
        SG_AUTO(sg_delimited) struct sg_delimited *reader = NULL;
        char values[100] = "", *end = values;
        struct sg_row row;
        double value;

        assert_int_equal(sg_delimited_open(sg_text_file(cases[i][0], strlen(cases[i][0])), SIZE_MAX,
                                           false, &reader),
                         0);
        assert_int_equal(sg_delimited_next(reader, &row), 1);
        sg_delimited_expect_numbers(reader, 0);
        while (sg_delimited_next(reader, &row) > 0)
            end += sg_delimited_number(reader, row.cells[0], "a", &value)
                       ? sprintf(end, "%.8s", strrchr(sg_error_message(), '\'') + 2)
                       : sprintf(end, "%.9g ", value);
        assert_string_equal(values, cases[i][1]);
    }
}

static void test_numbers_agree_with_strtod(void **state)
{
    struct sg_random random = {1};
    struct sg_number_style style = {0};

    (void)state;
    for (int i = 0; i < 50000; i++) {
        double scale = pow(10, (double)sg_random_below(&random, 20) - 5), value;
        SG_AUTO(free)
        char *text = sg_format("%.*f", (int)sg_random_below(&random, 12),
                               (sg_random_unit(&random) - 0.5) * scale);

        assert_int_equal(sg_number_parse(text, &style, &value), SG_NUMBER_OK);
        assert_true(value == strtod(text, NULL));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_rows),
        cmocka_unit_test(test_numbers),
        cmocka_unit_test(test_decimal_marks),
        cmocka_unit_test(test_numbers_agree_with_strtod),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
