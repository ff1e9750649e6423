/* The shipped programs leave the verifier room to spare, so that other kernels accept them too. */
#include <bpf/bpf.h>
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/error.h"
#include "datapath/kernel.h"

/* BPF_COMPLEXITY_LIMIT_INSNS, which the kernel does not export. */
#define VERIFIER_LIMIT 1000000

static void check_program(const struct bpf_program *program)
{
    struct bpf_prog_info info = {0};
    __u32 size = sizeof(info);

    assert_int_equal(bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size), 0);
    print_message("# %s: %u instructions verified\n", info.name, info.verified_insns);
    assert_in_range(info.verified_insns, 1, VERIFIER_LIMIT / 4 - 1);
}

static void programs_use_under_a_quarter_of_the_limit(void **state)
{
    SG_AUTO(sg_kernel) struct sg_kernel *kernel = NULL;

    (void)state;
    if (geteuid())
        skip();
    assert_int_equal(sg_kernel_create(&sg_default_sizes, NULL, &kernel), 0);
    for (int raw_ip = 0; raw_ip <= 1; raw_ip++) {
        SG_AUTO(sg_programs) struct sg_programs *programs = NULL;
        struct sg_program_options options = {.link = 1, .raw_ip = raw_ip};

        assert_int_equal(sg_programs_open(kernel, options, &programs), 0);
        assert_int_equal(sg_programs_load(programs), 0);
        check_program(sg_programs_xdp(programs));
        check_program(sg_programs_tc(programs));
    }
}

/* The programs read beyond the end of so small a control block. */
static void a_refusal_is_not_blamed_on_privileges(void **state)
{
    SG_AUTO(sg_kernel) struct sg_kernel *kernel = NULL;
    SG_AUTO(sg_programs) struct sg_programs *programs = NULL;

    (void)state;
    if (geteuid())
        skip();
    libbpf_set_print(NULL);
    assert_int_equal(sg_kernel_create(&sg_default_sizes, NULL, &kernel), 0);
    close(kernel->fds.control);
    kernel->fds.control = bpf_map_create(BPF_MAP_TYPE_ARRAY, "sg_control", 4, 4, 1, NULL);
    assert_int_equal(sg_programs_open(kernel, (struct sg_program_options){0}, &programs), 0);
    assert_int_equal(sg_programs_load(programs), -EACCES);
    assert_non_null(strstr(sg_error_message(), "verifier"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(programs_use_under_a_quarter_of_the_limit),
        cmocka_unit_test(a_refusal_is_not_blamed_on_privileges),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
