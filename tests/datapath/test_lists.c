/* The kernel's maps as userspace meets them; above all the trie, against a plain list. */
#include <bpf/bpf.h>
#include <errno.h>
#include <linux/if_ether.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/resource.h>

#include <cmocka.h>

#include "base/random.h"
#include "daemon/lists.h"
#include "datapath/kernel.h"

#define ROUNDS 200
#define ENTRIES 12
#define TIMES 4

/* Within 64 addresses of either family, so that prefixes nest and repeat. */
static struct sg_prefix draw(struct sg_random *random, unsigned length)
{
    struct sg_address address = sg_random_below(random, 2) ? sg_address_from_ipv4(10)
                                                           : (struct sg_address){.bytes = {0x20}};

    address.bytes[15] = sg_random_below(random, 64);
    return sg_prefix_of(&address, length);
}

static void check_address(struct sg_kernel *kernel, const struct sg_lists *lists,
                          const struct sg_listing *plain, size_t count, struct sg_prefix host)
{
    for (uint64_t now = 1; now < 2 * TIMES; now += 2) {
        bool listed = false;

        for (size_t i = 0; i < count; i++)
            listed |= sg_prefix_covers(&plain[i].prefix, &host) &&
                      (!plain[i].expires_ns || plain[i].expires_ns > now);
        assert_int_equal(sg_tables_listed(&kernel->tables, SG_LIST_BLOCK, &host.address, now),
                         listed);
        if (now == 1)
            assert_int_equal(!!sg_listings_covering(&lists->held[SG_LIST_BLOCK], &host), listed);
    }
}

static struct sg_kernel *small_kernel(void)
{
    struct sg_kernel *kernel = NULL;
    struct sg_sizes sizes;

#define X(name, type, slots) sizes.name = 1024;
    SG_TABLES(X)
#undef X
    int result = sg_kernel_create(&sizes, NULL, &kernel);

    if (result == -EPERM)
        skip();
    assert_int_equal(result, 0);
    return kernel;
}

static void an_address_is_listed_while_any_entry_covers_it(void **state)
{
    SG_AUTO(sg_kernel) struct sg_kernel *kernel = small_kernel();
    SG_AUTO(sg_lists) struct sg_lists lists = {0};
    struct sg_random random = {1};

    (void)state;
    for (int round = 0; round < ROUNDS; round++) {
        size_t count = sg_random_below(&random, ENTRIES);
        struct sg_listings wanted = {0};
        struct sg_listing plain[ENTRIES];

        if (round % 5 == 0) {
            sg_lists_cleanup(&lists);
            assert_int_equal(sg_lists_open(kernel->fds.lists, kernel->tables.control, &lists), 0);
        }
        for (size_t i = 0; i < count; i++) {
            plain[i].prefix = draw(&random, 128 - sg_random_below(&random, 7));
            plain[i].expires_ns = 2 * sg_random_below(&random, TIMES);
            sg_listings_add(&wanted, plain[i].prefix, plain[i].expires_ns);
        }
        assert_int_equal(sg_lists_set(&lists, SG_LIST_BLOCK, &wanted, NULL), 0);
        for (int i = 0; i < 50; i++)
            check_address(kernel, &lists, plain, count, draw(&random, 128));
    }
}

static void a_failed_walk_is_not_taken_for_an_empty_trie(void **state)
{
    SG_AUTO(sg_kernel) struct sg_kernel *kernel = small_kernel();
    SG_AUTO(sg_lists) struct sg_lists lists = {0};

    (void)state;
    assert_int_equal(sg_lists_open(-1, kernel->tables.control, &lists), -EBADF);
}

/* It must run first: libbpf keeps the number of CPUs, once it has read it. */
static void counters_are_read_without_opening_a_file(void **state)
{
    SG_AUTO(sg_kernel) struct sg_kernel *kernel = small_kernel();
    struct sg_stats stats;
    struct rlimit usual;

    (void)state;
    getrlimit(RLIMIT_NOFILE, &usual);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, usual.rlim_max});
    int result = sg_kernel_stats(kernel, &stats);

    setrlimit(RLIMIT_NOFILE, &usual);
    assert_int_equal(result, 0);
}

/* A program whose result is the low half of what a look-up of the all-zero key gives it. */
static int load_look_up(int trie)
{
    const struct bpf_insn code[] = {
        {BPF_ST | BPF_MEM | BPF_DW, BPF_REG_10, .off = -8},
        {BPF_ST | BPF_MEM | BPF_DW, BPF_REG_10, .off = -16},
        {BPF_ST | BPF_MEM | BPF_DW, BPF_REG_10, .off = -24},
        {BPF_ST | BPF_MEM | BPF_DW, BPF_REG_10, .off = -32},
        {BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_2, .src_reg = BPF_REG_10},
        {BPF_ALU64 | BPF_ADD, BPF_REG_2, .imm = -32},
        {BPF_LD | BPF_DW, BPF_REG_1, BPF_PSEUDO_MAP_FD, .imm = trie},
        {0},
        {BPF_JMP | BPF_CALL, .imm = BPF_FUNC_map_lookup_elem},
        {.code = BPF_JMP | BPF_EXIT},
    };

    return bpf_prog_load(BPF_PROG_TYPE_XDP, NULL, "Dual MIT/GPL", code, SG_COUNT(code), NULL);
}

/* The verifier takes that for granted, and older kernels do not see to it. */
static void an_entry_is_aligned_for_atomic_operations(void **state)
{
    SG_AUTO(sg_kernel) struct sg_kernel *kernel = small_kernel();
    SG_AUTO(close) int program = load_look_up(kernel->fds.lists);
    const char frame[ETH_HLEN] = {0};
    LIBBPF_OPTS(bpf_test_run_opts, run, .data_in = frame, .data_size_in = sizeof(frame));

    (void)state;
    assert_int_equal(bpf_map_update_elem(kernel->fds.lists, &(struct sg_list_key){0},
                                         &(struct sg_list_entry){0}, BPF_ANY),
                     0);
    assert_int_equal(bpf_prog_test_run_opts(program, &run), 0);
    assert_int_not_equal(run.retval, 0);
    assert_int_equal(run.retval % _Alignof(struct sg_list_entry), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counters_are_read_without_opening_a_file),
        cmocka_unit_test(an_address_is_listed_while_any_entry_covers_it),
        cmocka_unit_test(a_failed_walk_is_not_taken_for_an_empty_trie),
        cmocka_unit_test(an_entry_is_aligned_for_atomic_operations),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
