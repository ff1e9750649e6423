/*
 * The daemon as a whole, in a network namespace of its own: memory, idle CPU, the time from an
 * event to its block, and a large list. Packets go over a veth pair that leads nowhere else.
 */
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/if_packet.h>
#include <math.h>
#include <net/ethernet.h>
#include <net/if.h>
#include <netinet/ip.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/random.h"
#include "bpf/blocks.h"
#include "control/client.h"
#include "daemon/hooks.h"
#include "datapath/kernel.h"
#include "tests/bench/harness.h"

#define ROUNDS 3
#define SCANS 400
/* Each scanner's probes lie further apart than the data path's clock steps, which tells them apart.
 */
#define SCANNERS 12
#define PROBE_GAP_NS 1000000
#define PROBES_MAX 200
#define IDLE_SECONDS 10
#define LIST_ENTRIES 500000
#define MEGABYTE 1e6

#define FIRST_SCANNER 0xc6120100 /* 198.18.1.0 */
#define FIRST_FORGED 0xc6128000  /* 198.18.128.0/17 */
#define FIRST_TARGET 0xc6130001  /* 198.19.0.1 */
#define VICTIM 0xc613ff01

static const char wiring[] =
    "printf '%s\\n' 'link set lo up' "
    "'link add outside up address 02:00:00:00:00:01 type veth peer name wire' 'link set wire up' "
    "'route add local 198.19.0.0/16 dev lo' 'route add 198.18.0.0/16 via 198.18.0.1 dev outside "
    "onlink' "
    "'neighbour add 198.18.0.1 lladdr 02:00:00:00:00:02 dev outside' | ip -batch -";

static char folder[] = "/tmp/siamgate-bench-XXXXXX";
static struct sg_random chance = {1};

struct daemon {
    pid_t processes[2]; /* the supervisor and the worker */
    struct sg_kernel *kernel;
    int wire;
};

struct scanner {
    uint32_t address, probes;
    uint64_t sent_ns[PROBES_MAX], coarse_ns[PROBES_MAX];
};

static void require(bool success, const char *what)
{
    sg_bench_require(success ? 0 : sg_fail(errno, "cannot %s: %m", what));
}

static int ask(enum sg_control_command command)
{
    json_auto_t *reply = NULL;

    return sg_control_ask(folder, &(struct sg_control_request){.command = command}, &reply);
}

/* The number that follows `label` in a file under /proc. */
static double proc_number(const char *label, char *path)
{
    SG_AUTO(sg_bytes) struct sg_bytes file = {0};

    sg_bench_require(sg_file_read(path, 1 << 20, &file));
    free(path);
    return strtod(strstr(file.data, label) + strlen(label), NULL);
}

static void write_list(size_t entries)
{
    SG_AUTO(free) char *path = sg_format("%s/list", folder);
    SG_AUTO(fclose) FILE *list = fopen(path, "we");

    require(list, "write the list");
    for (size_t i = 0; i < entries; i++)
        fprintf(list, "%s ; note\r\n",
                inet_ntoa((struct in_addr){(in_addr_t)sg_random_next(&chance)}));
}

static struct daemon start(const char *size)
{
    SG_AUTO(free)
    char *command =
        sg_format("exec \"$SIAMGATE\" run -i outside --block --config /dev/null --eve /dev/null "
                  "--run-dir %s --state-dir %s --set tables.size=%s --set lists.block_file=%s/list "
                  "2>/dev/null",
                  folder, folder, size, folder);
    struct daemon daemon = {.wire = socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0)};
    struct sockaddr_ll wire = {.sll_family = AF_PACKET, .sll_ifindex = (int)if_nametoindex("wire")};

    require(!bind(daemon.wire, (struct sockaddr *)&wire, sizeof(wire)), "open the wire");
    write_list(0);
    pid_t pid = fork();

    if (!pid) {
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        _exit(execl("/bin/sh", "sh", "-c", command, NULL));
    }
    for (; ask(SG_CONTROL_STATUS); usleep(10000))
        require(!waitpid(pid, NULL, WNOHANG), "start the daemon");
    daemon.processes[0] = pid;
    daemon.processes[1] = (pid_t)proc_number("", sg_format("/proc/%d/task/%d/children", pid, pid));
    sg_bench_require(
        sg_kernel_adopt(sg_hooks_find((int)if_nametoindex("outside")).tc_id, &daemon.kernel));
    return daemon;
}

static void stop(struct daemon *daemon)
{
    kill(daemon->processes[0], SIGTERM);
    waitpid(daemon->processes[0], NULL, 0);
    sg_kernel_free(daemon->kernel);
    close(daemon->wire);
}

/* Of an IPv4 or a TCP header without options. */
static uint16_t checksum(const void *data, uint32_t sum)
{
    uint16_t words[10];

    memcpy(words, data, sizeof(words));
    for (size_t i = 0; i < SG_COUNT(words); i++)
        sum += ntohs(words[i]);
    sum = (sum & 0xffff) + (sum >> 16);
    return htons(~(sum + (sum >> 16)));
}

static void send_syn(const struct daemon *daemon, uint32_t from, uint32_t to, uint16_t port)
{
    struct ether_header ethernet = {{2, 0, 0, 0, 0, 1}, {2, 0, 0, 0, 0, 2}, htons(ETHERTYPE_IP)};
    struct iphdr ip = {.version = 4,
                       .ihl = 5,
                       .tot_len = htons(40),
                       .ttl = 64,
                       .protocol = IPPROTO_TCP,
                       .saddr = htonl(from),
                       .daddr = htonl(to)};
    struct tcphdr tcp = {.source = htons(32768 + sg_random_below(&chance, 28000)),
                         .dest = htons(port),
                         .doff = 5,
                         .syn = 1,
                         .window = htons(1024)};
    struct iovec parts[] = {{&ethernet, sizeof(ethernet)}, {&ip, sizeof(ip)}, {&tcp, sizeof(tcp)}};

    ip.check = checksum(&ip, 0);
    tcp.check = checksum(&tcp, (from >> 16) + (from & 0xffff) + (to >> 16) + (to & 0xffff) +
                                   IPPROTO_TCP + sizeof(tcp));
    sendmsg(daemon->wire, &(struct msghdr){.msg_iov = parts, .msg_iovlen = SG_COUNT(parts)}, 0);
}

/* Milliseconds since the probe that led to the scanner's block left, or NAN if it has no block. */
static double block_delay(const struct daemon *daemon, const struct scanner *scanner)
{
    const struct sg_tables *tables = &daemon->kernel->tables;
    struct sg_work work = {.tables = tables,
                           .now_ns = sg_clock_ns(CLOCK_MONOTONIC_COARSE),
                           .packet.key.source = sg_address_from_ipv4(htonl(scanner->address))};
    int slot = scanner->probes ? sg_block_find(&work, tables->control, false) : -1;
    uint32_t probe = scanner->probes;

    if (slot < 0)
        return NAN;
    while (--probe && scanner->coarse_ns[probe] > tables->blocks[slot].since_ns)
        ;
    return (double)(sg_clock_ns(CLOCK_MONOTONIC) - scanner->sent_ns[probe]) / 1e6;
}

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Between probes this thread watches the table of blocks, and floods as fast as it can if asked. */
static void time_blocks(const struct daemon *daemon, bool flood, double *median, double *worst)
{
    static struct scanner scanners[SCANNERS];
    static uint32_t next_address = FIRST_SCANNER;
    double delays[SCANS];
    uint64_t due_ns = 0;

    memset(scanners, 0, sizeof(scanners));
    for (size_t turn = 0, done = 0; done < SCANS;) {
        if (flood)
            send_syn(daemon, FIRST_FORGED + sg_random_below(&chance, 1 << 15), VICTIM, 80);
        if (sg_clock_ns(CLOCK_MONOTONIC) >= due_ns) {
            struct scanner *scanner = &scanners[turn++ % SCANNERS];

            scanner->address = scanner->probes ? scanner->address : next_address++;
            sg_bench_require(scanner->probes < PROBES_MAX ? 0
                                                          : sg_fail(EIO, "a scan was not blocked"));
            scanner->coarse_ns[scanner->probes] = sg_clock_ns(CLOCK_MONOTONIC_COARSE);
            scanner->sent_ns[scanner->probes] = sg_clock_ns(CLOCK_MONOTONIC);
            due_ns = scanner->sent_ns[scanner->probes++] + PROBE_GAP_NS;
            send_syn(daemon, scanner->address, FIRST_TARGET + scanner->address - FIRST_SCANNER,
                     1 + sg_random_below(&chance, 10000));
        }
        for (size_t i = 0; i < SCANNERS && done < SCANS; i++) {
            delays[done] = block_delay(daemon, &scanners[i]);
            if (!isnan(delays[done])) {
                scanners[i].probes = 0;
                done++;
            }
        }
    }
    qsort(delays, SCANS, sizeof(*delays), compare_doubles);
    *median = delays[SCANS / 2];
    *worst = delays[SCANS * 99 / 100];
}

static void report(char *work, const char *unit, double target, const double *figures, size_t count)
{
    sg_bench_report(&(struct sg_bench_row){.work = work, .unit = unit, .target = target}, figures,
                    NULL, count);
    free(work);
}

static void report_latency(const struct daemon *daemon, bool flood)
{
    const char *when = flood ? "under a flood" : "idle";
    double medians[ROUNDS], worst[ROUNDS];

    for (size_t i = 0; i < ROUNDS; i++)
        time_blocks(daemon, flood, &medians[i], &worst[i]);
    report(sg_format("From a packet to its block, %s: median", when), "ms", 5, medians, ROUNDS);
    report(sg_format("From a packet to its block, %s: 99th percentile", when), "ms", 5, worst,
           ROUNDS);
}

/* Whatever is resident but the maps. A page that both processes have is counted twice. */
static double process_bytes(pid_t pid)
{
    SG_AUTO(free) char *path = sg_format("/proc/%d/smaps", pid);
    SG_AUTO(sg_bytes) struct sg_bytes file = {0};
    double bytes = 0;
    bool is_map = false;

    sg_bench_require(sg_file_read(path, 1 << 24, &file));
    for (char *rest = file.data, *line; (line = strsep(&rest, "\n"));) {
        is_map = strstr(line, "bpf-map") || (is_map && strncmp(line, "VmFlags:", 8) != 0);
        bytes += !is_map && !strncmp(line, "Rss:", 4) ? 1024 * strtod(line + 4, NULL) : 0;
    }
    return bytes;
}

static void report_memory(const struct daemon *daemon, const char *size, double target)
{
    double bytes = process_bytes(daemon->processes[0]) + process_bytes(daemon->processes[1]);

#define X(name, type, slots)                                                                       \
    bytes += proc_number("memlock:", sg_format("/proc/self/fdinfo/%d", daemon->kernel->fds.name));
    SG_TABLES(X)
    SG_OTHER_MAPS(X)
#undef X
    report(sg_format("Memory of kernel and daemon after scans and a flood, %s tables", size), "MB",
           target, &(double){bytes / MEGABYTE}, 1);
}

static uint64_t cpu_ns(const struct daemon *daemon)
{
    uint64_t sum = 0;

    for (size_t i = 0; i < SG_COUNT(daemon->processes); i++) {
        clockid_t clock;

        require(!clock_getcpuclockid(daemon->processes[i], &clock), "read the CPU time");
        sum += sg_clock_ns(clock);
    }
    return sum;
}

static void report_idle(const struct daemon *daemon)
{
    uint64_t before_ns = cpu_ns(daemon);

    sleep(IDLE_SECONDS);
    report(
        sg_format("An idle daemon"), "% of a core", 0.5,
        &(double){100.0 * (double)(cpu_ns(daemon) - before_ns) / IDLE_SECONDS / SG_NS_PER_SECOND},
        1);
}

static void report_list(void)
{
    double seconds[ROUNDS];

    for (size_t i = 0; i < ROUNDS; i++) {
        write_list(LIST_ENTRIES);
        uint64_t began_ns = sg_clock_ns(CLOCK_MONOTONIC);

        sg_bench_require(ask(SG_CONTROL_RELOAD));
        seconds[i] = (double)(sg_clock_ns(CLOCK_MONOTONIC) - began_ns) / SG_NS_PER_SECOND;
        write_list(0);
        sg_bench_require(ask(SG_CONTROL_RELOAD));
    }
    report(sg_format("Loading a list of 500,000 addresses"), "s", 5, seconds, ROUNDS);
}

static void remove_folder(void)
{
    SG_AUTO(free) char *list = sg_format("%s/list", folder);

    unlink(list);
    rmdir(folder);
}

int main(void)
{
    double unused;

    if (geteuid() || unshare(CLONE_NEWNET)) {
        sg_bench_skip("The daemon's memory, idle CPU and latency", "needs root");
        return 0;
    }
    sg_hooks_set_verbose(false);
    require(!system(wiring) && mkdtemp(folder), "build the network");
    atexit(remove_folder);
    struct daemon daemon = start("default");

    report_idle(&daemon);
    report_latency(&daemon, false);
    report_latency(&daemon, true);
    report_memory(&daemon, "default", 256);
    report_list();
    stop(&daemon);
    daemon = start("small");
    time_blocks(&daemon, true, &unused, &unused);
    report_memory(&daemon, "small", 64);
    stop(&daemon);
    return 0;
}
