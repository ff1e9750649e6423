/*
 * Many gateways' uplinks in one process, for sizing a cluster. They connect, catch up, report and
 * publish as a daemon's does. Commands come from standard input, and each prints a line of JSON:
 *   join COUNT             that many more connect, and catch up
 *   share COUNT PER_SECOND blocks from random gateways, until every gateway has each
 *   fill COUNT             blocks as fast as they are stored
 *   leave                  all disconnect
 */
#include <errno.h>
#include <malloc.h>
#include <string.h>
#include <sys/epoll.h>

#include "base/error.h"
#include "base/order.h"
#include "base/random.h"
#include "config/config.h"
#include "fleet/uplink.h"

#define GATEWAYS_MAX 5000
#define FAULTS_SHOWN 3
#define PATIENCE_MS 150000
/* Their handshakes share our CPUs with the servers, and more at once would starve those. */
#define JOINING_MAX 16
#define FIRST_SOURCE 0xc6120000 /* 198.18.0.0/15 */
#define SOURCES (1 << 17)

struct gateway {
    struct sg_uplink uplink;
    bool online;
    int64_t next_report_ms;
    uint8_t *seen; /* for each block of the round */
};

static struct {
    struct sg_fleet_settings settings;
    json_t *secrets;
    int epoll;
    struct gateway gateways[GATEWAYS_MAX];
    size_t count, online;
    struct sg_random random;
    uint32_t next_source, round_first, round_size;
    uint64_t records, stored, faults, deliveries;
    float *delays_ms;
    struct sg_uplink_message *unsent;
    size_t unsent_count, unsent_capacity;
} crowd;

static void note_delivery(struct gateway *gateway, const struct sg_fleet_record *record)
{
    uint32_t source;

    memcpy(&source, record->source.address.bytes + 12, sizeof(source));
    uint32_t index = be32toh(source) - FIRST_SOURCE - crowd.round_first;

    crowd.records++;
    if (index < crowd.round_size && !gateway->seen[index]) {
        gateway->seen[index] = true;
        crowd.delays_ms[crowd.deliveries++] = (float)(sg_fleet_now() - record->since_ms);
    }
}

static void send_or_keep(const struct sg_uplink_message *message)
{
    const struct gateway *origin = &crowd.gateways[strtoul(message->record.origin + 2, NULL, 10)];

    if (message->type == SG_UPLINK_RECORD && origin->online &&
        sg_uplink_send(&origin->uplink, message))
        return;
    crowd.unsent =
        sg_grow(crowd.unsent, &crowd.unsent_capacity, crowd.unsent_count + 1, sizeof(*message));
    crowd.unsent[crowd.unsent_count] = *message;
    crowd.unsent[crowd.unsent_count++].type = SG_UPLINK_RECORD;
}

static void take(struct gateway *gateway, const struct sg_uplink_message *message)
{
    bool fault = message->type == SG_UPLINK_OFFLINE || message->type == SG_UPLINK_DENIED;
    bool online = message->type == SG_UPLINK_ONLINE ||
                  (gateway->online && !fault && message->type != SG_UPLINK_AFRESH);

    crowd.online += (size_t)(online - gateway->online);
    gateway->online = online;
    crowd.faults += fault;
    if (fault && crowd.faults <= FAULTS_SHOWN)
        sg_note("%s", message->text);
    crowd.stored += message->type == SG_UPLINK_STORED;
    if (message->type == SG_UPLINK_RECORD)
        note_delivery(gateway, &message->record);
    if (message->type == SG_UPLINK_UNSENT)
        send_or_keep(message);
}

static void report_health(void)
{
    static const struct sg_uplink_message report = {
        SG_UPLINK_HEALTH,
        .health = {.version = SG_VERSION,
                   .model = "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef",
                   .mode = "block"}};
    int64_t now_ms = sg_fleet_now();

    for (struct gateway *each = crowd.gateways; each < crowd.gateways + crowd.count; each++) {
        if (each->next_report_ms <= now_ms) {
            each->next_report_ms += SG_FLEET_BEAT_SECONDS * 1000LL;
            sg_uplink_send(&each->uplink, &report);
        }
    }
}

static void turn(void)
{
    struct epoll_event ready[256];
    struct sg_uplink_message message;

    for (int i = epoll_wait(crowd.epoll, ready, SG_COUNT(ready), 10); i-- > 0;) {
        struct gateway *gateway = ready[i].data.ptr;

        while (sg_uplink_receive(&gateway->uplink, &message))
            take(gateway, &message);
    }
    size_t unsent = crowd.unsent_count;

    crowd.unsent_count = 0;
    for (size_t i = 0; i < unsent; i++) {
        message = crowd.unsent[i];
        send_or_keep(&message);
    }
    report_health();
}

static void publish_block(void)
{
    int64_t now_ms = sg_fleet_now();
    struct sg_uplink_message message = {
        SG_UPLINK_RECORD,
        .record = {
            .kind = SG_FLEET_BLOCK,
            .source = {sg_address_from_ipv4(htobe32(FIRST_SOURCE + crowd.next_source++ % SOURCES)),
                       128},
            .protocol = 6,
            .port = 22,
            .since_ms = now_ms,
            .expires_ms = now_ms + 600000,
            .class = "bruteforce",
            .why = "12 sessions in 9 s, all of nearly the same size, each closed by the server"}};

    snprintf(message.record.origin, sizeof(message.record.origin), "gw%u",
             (unsigned)sg_random_below(&crowd.random, crowd.count));
    send_or_keep(&message);
}

static int join(size_t count, int64_t deadline_ms)
{
    if (count > GATEWAYS_MAX - crowd.count)
        return sg_fail(E2BIG, "at most %d gateways", GATEWAYS_MAX);
    while (count--) {
        struct gateway *gateway = &crowd.gateways[crowd.count];

        while (crowd.count - crowd.online >= JOINING_MAX && sg_fleet_now() < deadline_ms)
            turn();
        if (sg_fleet_now() >= deadline_ms)
            break;
        snprintf(crowd.settings.name, sizeof(crowd.settings.name), "gw%zu", crowd.count++);
        *gateway = (struct gateway){
            .next_report_ms = sg_fleet_now() + (int64_t)sg_random_below(
                                                   &crowd.random, SG_FLEET_BEAT_SECONDS * 1000ULL)};
        int result = sg_uplink_start(&crowd.settings, crowd.secrets, &gateway->uplink);

        if (result)
            return result;
        epoll_ctl(crowd.epoll, EPOLL_CTL_ADD, gateway->uplink.messages,
                  &(struct epoll_event){EPOLLIN, {gateway}});
    }
    while (crowd.online < crowd.count && sg_fleet_now() < deadline_ms)
        turn();
    return 0;
}

static void share(uint32_t count, uint32_t rate, int64_t deadline_ms)
{
    int64_t began_ms = sg_fleet_now();
    SG_AUTO(free) uint8_t *seen = sg_alloc(crowd.count, count);

    crowd.delays_ms = sg_alloc(crowd.count * count, sizeof(float));
    crowd.round_first = crowd.next_source;
    crowd.round_size = count;
    for (size_t i = 0; i < crowd.count; i++)
        crowd.gateways[i].seen = seen + i * count;
    for (uint32_t sent = 0; crowd.deliveries < crowd.count * count && sg_fleet_now() < deadline_ms;
         turn())
        for (; sent < count && sent * 1000LL <= (sg_fleet_now() - began_ms) * rate; sent++)
            publish_block();
    crowd.round_size = 0;
    qsort(crowd.delays_ms, crowd.deliveries, sizeof(float), sg_compare_floats);
}

static void fill(uint32_t count, int64_t deadline_ms)
{
    for (uint32_t sent = 0; crowd.stored < count && sg_fleet_now() < deadline_ms; turn())
        for (; sent < count && sent - crowd.stored < 64; sent++)
            publish_block();
}

static int obey(const char *line)
{
    char *rest;
    uint32_t count = (uint32_t)strtoul(line + strcspn(line, " "), &rest, 10);
    uint32_t rate = (uint32_t)strtoul(rest, NULL, 10);
    int64_t began_ms = sg_fleet_now(), deadline_ms = began_ms + PATIENCE_MS;
    int result = 0;

    crowd.records = crowd.stored = crowd.faults = crowd.deliveries = 0;
    if (!strncmp(line, "join", 4))
        result = join(count, deadline_ms);
    else if (!strncmp(line, "share", 5) && crowd.count && count && count < SOURCES)
        share(count, rate, deadline_ms);
    else if (!strncmp(line, "fill", 4) && crowd.count)
        fill(count, deadline_ms);
    else if (!strncmp(line, "leave", 5))
        for (crowd.online = 0; crowd.count;)
            sg_uplink_stop(&crowd.gateways[--crowd.count].uplink);
    else
        result = sg_fail(EINVAL, "no such command");
    SG_AUTO(free) float *delays = SG_TAKE(crowd.delays_ms);
    size_t n = crowd.deliveries;

    printf("{\"ms\":%lld,\"online\":%zu,\"faults\":%llu,\"records\":%llu,\"deliveries\":%zu,"
           "\"median_ms\":%.0f,\"p99_ms\":%.0f,\"max_ms\":%.0f}\n",
           (long long)(sg_fleet_now() - began_ms), crowd.online, (unsigned long long)crowd.faults,
           (unsigned long long)crowd.records, n, n ? delays[n / 2] : 0,
           n ? delays[n * 99 / 100] : 0, n ? delays[n - 1] : 0);
    fflush(stdout);
    return result;
}

/* The uplinks' threads are still running at the end, so no exit handler may. */
int main(int argc, char **argv)
{
    SG_AUTO(sg_config) struct sg_config *config = NULL;
    char line[80];
    int result = argc != 2 ? sg_fail(EINVAL, "usage: fleet_crowd CONFIG")
                           : sg_config_load(&(struct sg_config_source){.path = argv[1]}, &config)
                                 ?: sg_fleet_read_secrets(&config->settings.fleet, &crowd.secrets);

    if (!result)
        crowd.settings = config->settings.fleet;
    mallopt(M_ARENA_MAX, GATEWAYS_MAX); /* real gateways do not wait for each other's allocator */
    crowd.epoll = epoll_create1(0);
    while (!result && fgets(line, sizeof(line), stdin))
        result = obey(line);
    if (result)
        sg_note("%s", sg_error_message());
    _exit(result ? 1 : 0);
}
