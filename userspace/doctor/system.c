#include <bpf/libbpf.h>
#include <errno.h>
#include <liburing.h>
#include <linux/magic.h>
#include <linux/version.h>
#include <string.h>
#include <sys/utsname.h>
#include <sys/vfs.h>

#include "base/error.h"
#include "base/file.h"
#include "base/memory.h"
#include "daemon/privileges.h"
#include "doctor/doctor.h"
#include "doctor/finding.h"

#define BPFFS "/sys/fs/bpf"

static void check_kernel(const struct sg_check *check)
{
    struct utsname system;
    char *rest;

    uname(&system);

    long major = strtol(system.release, &rest, 10);
    long minor = *rest ? strtol(rest + 1, NULL, 10) : 0;

    if (KERNEL_VERSION(major, minor, 0) >= KERNEL_VERSION(6, 1, 0))
        sg_check_found(check, SG_LEVEL_OK, "Linux %s", system.release);
    else
        sg_check_found(check, SG_LEVEL_PROBLEM, "Linux %s is too old; boot 6.1 or later",
                       system.release);
}

static bool check_privileges(const struct sg_check *check)
{
    bool held = !sg_privileges_check();

    if (held)
        sg_check_found(check, SG_LEVEL_OK, "CAP_NET_ADMIN and CAP_SYS_ADMIN are held");
    else
        sg_check_found(check, SG_LEVEL_PROBLEM, "%s", sg_error_message());
    return held;
}

static void check_bpf(const struct sg_check *check)
{
    SG_AUTO(sg_bytes) struct sg_bytes jit = {0};

    if (libbpf_probe_bpf_prog_type(BPF_PROG_TYPE_XDP, NULL) != 1 ||
        libbpf_probe_bpf_prog_type(BPF_PROG_TYPE_SCHED_CLS, NULL) != 1 ||
        libbpf_probe_bpf_map_type(BPF_MAP_TYPE_RINGBUF, NULL) != 1)
        sg_check_found(check, SG_LEVEL_PROBLEM,
                       "the kernel refuses XDP programs, tc programs or ring buffers; run outside "
                       "an unprivileged container, on a kernel with CONFIG_BPF_SYSCALL");
    else if (!sg_file_read("/proc/sys/net/core/bpf_jit_enable", 16, &jit) && jit.data[0] == '0')
        sg_check_found(check, SG_LEVEL_WARNING,
                       "BPF programs are interpreted, which is several times slower; run 'sysctl "
                       "net.core.bpf_jit_enable=1'");
    else
        sg_check_found(check, SG_LEVEL_OK, "XDP programs, tc programs and ring buffers load");
}

static void check_bpffs(const struct sg_check *check)
{
    struct statfs status;

    if (!statfs(BPFFS, &status) && status.f_type == BPF_FS_MAGIC)
        sg_check_found(check, SG_LEVEL_OK, "mounted on " BPFFS);
    else
        sg_check_found(check, SG_LEVEL_WARNING,
                       "not mounted, so an interface cannot be shared with other XDP programs; "
                       "run 'mount -t bpf bpf " BPFFS "'");
}

static void check_io_uring(const struct sg_check *check)
{
    struct io_uring ring;
    int result = io_uring_queue_init(2, &ring, 0);

    if (result) {
        sg_check_found(check, SG_LEVEL_PROBLEM,
                       "not available (%s); run 'sysctl kernel.io_uring_disabled=0', or allow "
                       "io_uring in the container's seccomp profile",
                       strerror(-result));
        return;
    }
    io_uring_queue_exit(&ring);
    sg_check_found(check, SG_LEVEL_OK, "available");
}

void sg_doctor_check_system(json_t *findings)
{
    check_kernel(&(struct sg_check){findings, "system", "kernel"});
    if (check_privileges(&(struct sg_check){findings, "system", "privileges"}))
        check_bpf(&(struct sg_check){findings, "system", "bpf"});
    check_bpffs(&(struct sg_check){findings, "system", "bpffs"});
    check_io_uring(&(struct sg_check){findings, "system", "io_uring"});
}
