/*
 * The kernel's data path and the host's, side by side, for cmocka tests. Each packet goes through
 * both, and the test fails at the first verdict, counter or event in which they differ. Without
 * root only the host's runs.
 */
#pragma once

#include <netinet/in.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#include "datapath/local.h"
#include "day_wire.h"
#include "test_kernel.h"

struct sg_twin {
    struct sg_local *local;
    struct sg_test_kernel *kernel; /* NULL without root */
    struct sg_programs *raw_programs;
    struct sg_tables *tables[3];   /* the host's, the kernel's if any, and NULL */
    struct sg_policy *policies[2]; /* likewise; NULL without a model */
    struct sg_live_model *model;   /* the shipped one, read anew for each test */
    uint64_t now_ns;
    const char *scene;     /* names the input in a failure */
    struct sg_event event; /* the latest */
    struct sg_alert alert; /* the latest */
    size_t packets, events, alerts[2];
};

/* The one twin of a test program. */
extern struct sg_twin sg_twin;

#define SG_ON_BOTH(each)                                                                           \
    for (struct sg_tables **each##_at = sg_twin.tables, *(each); ((each) = *each##_at); each##_at++)

/* For cmocka_run_group_tests(). */
int sg_twin_open(void **state);
int sg_twin_close(void **state);

/* Empties the tables and the lists. No model judges. */
int sg_twin_reset(void **state);
#define SG_TEST(name) static void name(void **state __attribute__((unused)))
#define SG_TWIN_TEST(test) cmocka_unit_test_setup(test, sg_twin_reset)

/* Starts both policies on sg_twin.model. NULL gives the default settings. */
void sg_twin_judge(const struct sg_policy_settings *settings);

/* Lets time pass, and gives the policies their tick. */
void sg_twin_wait(double seconds);

void sg_twin_list(enum sg_list list, const char *prefix);

/* An automatic block from now on. With SG_BLOCK_SERVICE it is for TCP port 22. */
void sg_twin_block(const char *address, uint8_t flags, double seconds);

/* A frame through XDP, or through tc if it is `leaving`; that always gives SG_PASS_CLEAN. */
enum sg_reason sg_twin_frame(struct sg_frame frame, bool leaving);

enum sg_reason sg_twin_in(struct sg_day_packet packet);
void sg_twin_out(struct sg_day_packet packet);

/* Fails unless the kernel's tables hold the same bytes as the host's. */
void sg_twin_compare_tables(void);

struct sg_prefix sg_twin_prefix(const char *text);

/* A packet from a port that no earlier one had. For TCP it is a SYN, for ICMP an echo request. */
struct sg_day_packet sg_twin_packet(uint8_t protocol, const char *from, const char *to,
                                    uint16_t port);

struct sg_key sg_twin_key(struct sg_day_packet packet);

/* A handshake, a request and its answer, all of which must pass. Gives the client's next segment.
 */
struct sg_day_packet sg_twin_connect(const char *from, const char *to, uint16_t port);
