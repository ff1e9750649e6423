/* The published layouts with their oddities, labels, and encoders. The rows are made up. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/error.h"
#include "tables/encoder.h"
#include "tables/table.h"
#include "tests/support/text_file.h"

#define ZEROS_9 "0,0,0,0,0,0,0,0,0,"
#define KDD_ROW(start, end) start "," ZEROS_9 ZEROS_9 ZEROS_9 ZEROS_9 end "\n"
#define UNSW_ROW(start, end) start ",tcp,FIN," ZEROS_9 ZEROS_9 ZEROS_9 ZEROS_9 "0,0,0, ,0," end "\n"
#define CIDDS                                                                                      \
    "Date first seen,Duration,Proto,Src IP Addr,Src Pt,Dst IP Addr,Dst Pt,Packets,Bytes,Flows,"    \
    "Flags,Tos,class,attackType,attackID,attackDescription\n"                                      \
    "2017-01-01 00:01:16.632, 0.5,TCP  ,10081_164,80,DNS,9,7,   1.2 M,1,.AP.SF,0,normal,---,---,"  \
    "---\n"                                                                                        \
    "2017-01-02 00:00:00.000,0,ICMP ,EXT_SERVER,0,DNS,3.3,1,  42,1,  0xdb,0,victim,pingScan,4,x\n"

/* "layout columns | class=name values | ...", with five values of a wide table; or the error. */
static char *describe(const char *text, struct sg_table_options options)
{
    SG_AUTO(sg_table) struct sg_table table = {0};
    const char *path = sg_text_file(text, strlen(text));
    char *description;
    size_t size;

    if (sg_table_read(path, &options, &table))
        return sg_format("%s", sg_error_message() + strlen(path));

    FILE *out = open_memstream(&description, &size);
    size_t shown = table.data.columns > 12 ? 5 : table.data.columns;

    fprintf(out, "%s %zu", table.layout, table.data.columns);
    for (size_t row = 0; row < table.data.rows; row++) {
        fprintf(out, " | %u=%s", table.data.label[row],
                table.schema.classes[table.data.label[row]]);
        for (size_t i = 0; i < shown; i++)
            fprintf(out, " %.7g", sg_dataset_row(&table.data, row)[i]);
    }
    fclose(out);
    return description;
}

static const struct example {
    const char *text, *expected; /* how the description starts */
    struct sg_table_options options;
} examples[] = {
    {KDD_ROW("2,tcp,http,SF,5", "smurf.") KDD_ROW("0,UDP,HTTP,S0,1", "normal.")
         KDD_ROW("0,udp,x,S0,1", "httptunnel"),
     .expected = "NSL-KDD 41 | 1=dos 2 0 0 0 5 | 0=normal 0 1 0 1 1 | 2=r2l 0 1 1 1 1"},
    {KDD_ROW("2,tcp,http,SF,5", "normal,21") KDD_ROW("0,tcp,http,SF,1", "perl,3"),
     .expected = "NSL-KDD 41 | 0=normal 2 0 0 0 5 | 1=u2r 0 0 0 0 1"},
    {"\xef\xbb\xbfid,sttl,dttl,ct_state_ttl,is_sm_ips_ports,attack_cat,label\n1,9,8,7,0,Normal,"
     "0\n2,1,2,3,1,Worms,1",
     .expected = "UNSW-NB15 4 | 0=Normal 9 8 7 0 | 1=Worms 1 2 3 1"},
    {UNSW_ROW("198.18.0.1,1,198.18.0.2,0x000b", ",0")
         UNSW_ROW("198.18.0.1,1,198.18.0.2,-", " Backdoors,1"),
     .expected = "UNSW-NB15 42 | 0=Normal 11 0 0 0 0 | 1=Backdoor nan 0 0 0 0"},
    {CIDDS,
     .expected =
         "CIDDS-001 9 | 0=normal 0.5 0 80 9 7 1200000 1 0 0 | 1=pingScan 0 1 0 3.3 1 42 1 0 0"},
    {CIDDS,
     "CIDDS-001 12 | 0=normal 76 0.5 0 0 80 0 9 7 1200000 1 0 0 | 1=pingScan 86400 0 1 1",
     {.paper = true}},
    {" Flow Duration, Flow IAT Mean, Fwd Header Length, Fwd Header Length,Init_Win_bytes_forward, "
     "Label\n"
     "1,Infinity,3,3,NaN,Web Attack \x96 XSS\n1,2,3,3,4,Web Attack \xe2\x80\x93 "
     "XSS\n,,,,,\n1,2,3,3,4,BENIGN\n",
     .expected =
         "CICIDS2017 4 | 1=Web Attack - XSS 1 nan 3 nan | 1=Web Attack - XSS 1 2 3 4 | 0=BENIGN"},
    {"Src IP;a;Label\nx;0,5;1,0\nSrc IP;a;Label\ny;1.250;0\n",
     .expected = "CSV 1 | 1=1 0.5 | 0=0 1250"},
    {"a,y\n1,cat\n2,dog\n3,Dog\n", "CSV 1 | 1=cat 1 | 0=dog 2 | 0=dog 3", {.label = "Y"}},
    {"a,y\n1,cat\n2,dog\n3,eel\n",
     "CSV 1 | 0=cat 1 | 1=attack 2 | 1=attack 3",
     {.label = "y", .normal = "CAT", .binary = true}},
    {"a,label\n80,0\n22,1\n80,1\n", "CSV 1 | 0=0 0 | 1=1 1 | 1=1 0", {.categorical = "a"}},
    {"a,label\n1,0\nl,1\n3,1\n", .expected = " line 3, column 'a': 'l' is not a number"},
    {"a,label\n\"1,234\",0\n", .expected = " line 2, column 'a': '1,234' may hold a decimal"},
    {"a,label\n1,benign.\n2,Benign\n", .expected = "CSV 1 | 0=benign 1 | 0=benign 2"},
    {"a,label\n1 ms,0\n2 ms,1\n", .expected = " line 2, column 'a': '1 ms' is not a number"},
    {"a,label\nms,-\n1,0\n2,1\n", .expected = " line 2, column 'a': 'ms' is not a number"},
    {"a,label\n1,0\n2,\n", .expected = " line 3, column 'label': the label is empty"},
    {"1,2\n3,4\n", .expected = ": has no label column"},
    {"a,label\n", .expected = " has a header but no rows"},
    {"a,label\n1,0\n", ": has no column 'b', which --ignore names", {.ignore = "b"}},
};

static void test_examples(void **state)
{
    (void)state;
    for (const struct example *at = examples; at < examples + SG_COUNT(examples); at++) {
        SG_AUTO(free) char *description = describe(at->text, at->options);

        if (strncmp(description, at->expected, strlen(at->expected)) != 0)
            fail_msg("'%s' does not start with '%s'", description, at->expected);
    }
}

static void check_encoding(enum sg_encoding encoding, const float *expected, size_t width)
{
    static const char text[] = "n,c,label\n10,udp,0\n20,tcp,1\n15,udp,0\n99,icmp,0\n";
    SG_AUTO(sg_table) struct sg_table table = {0};
    SG_AUTO(sg_encoder) struct sg_encoder loaded = {0};
    json_auto_t *stored = json_object();

    assert_int_equal(
        sg_table_read(sg_text_file(text, strlen(text)), &(struct sg_table_options){0}, &table), 0);

    SG_AUTO(sg_dataset)
    struct sg_dataset first = sg_dataset_select(&table.data, (uint32_t[]){0, 1}, 2);
    SG_AUTO(sg_dataset)
    struct sg_dataset rest = sg_dataset_select(&table.data, (uint32_t[]){2, 3}, 2);
    SG_AUTO(sg_encoder) struct sg_encoder fitted = sg_encoder_fit(&first, &table.schema, encoding);

    sg_encoder_save(&fitted, stored);
    assert_int_equal(sg_encoder_load(stored, encoding, &loaded), 0);
    assert_int_equal(loaded.width, width);
    sg_encoder_recode(&loaded, &table.schema, &rest);

    SG_AUTO(free) float *encoded = sg_encoder_apply(&loaded, &rest);

    assert_memory_equal(encoded, expected, 2 * width * sizeof(float));
}

static void test_encoders_know_only_the_training_rows(void **state)
{
    (void)state;
    check_encoding(SG_ENCODING_SCALED, (float[]){0.5F, 1, 1, 0}, 2);
    check_encoding(SG_ENCODING_ONE_HOT, (float[]){0.5F, 0, 1, 1, 0, 0}, 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_examples),
        cmocka_unit_test(test_encoders_know_only_the_training_rows),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
