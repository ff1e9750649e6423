/* What the site's people and machines ask of the world. */
#include "day_site.h"

#define DESKS 150
#define BRANCH_HOSTS 24
#define WEB_SITES 6000
#define SWARM 20000

static struct sg_day_host desk(const struct sg_day *day, uint32_t number)
{
    return sg_day_host(day, SG_DAY_DESKS, number);
}

/* Guests ask a public resolver. The site's own walks down from the zones that it has cached. */
static void resolve(struct sg_day *day, double time, struct sg_day_host user)
{
    if (user.id >> 24 == SG_DAY_GUEST_NAT) {
        for (int type = 0; type < 2; type++)
            sg_day_lookup(day, time, user, sg_day_host(day, SG_DAY_NAME_SERVERS, 0));
        return;
    }
    for (int step = sg_day_few(day, 0, 4); step > 0; step--, time += 0.03)
        sg_day_lookup(day, time, sg_day_host(day, SG_DAY_SERVERS, SG_DAY_RESOLVER),
                      sg_day_popular(day, SG_DAY_NAME_SERVERS, 2500));
}

/* A page and its third parties, of which a few are down or blocked. */
static void view_page(struct sg_day *day, double time, struct sg_day_host user)
{
    for (int sites = sg_day_few(day, 1, 45); sites > 0; sites--) {
        struct sg_day_host site = sg_day_popular(day, SG_DAY_CLOUD, WEB_SITES);

        resolve(day, time, user);
        if (site.id % 97 == 96) {
            struct sg_day_flow flow = sg_day_flow(day, time + 0.1, IPPROTO_TCP, user, site, 443);

            sg_day_unanswered(&flow, 5, 0);
        } else {
            for (int i = site.id % 13 == 5 ? 6 : 1; i > 0; i--)
                sg_day_fetch(day, time + 0.1 + 0.001 * i, user, site, sg_day_few(day, i == 1, 5));
        }
        time += sg_day_skewed(day, 0.04, 3);
    }
}

static void browse(struct sg_day *day, double time, uint32_t actor)
{
    view_page(day, time, desk(day, actor));
}

static void guest_browse(struct sg_day *day, double time, uint32_t actor)
{
    view_page(day, time, sg_day_host(day, SG_DAY_GUEST_NAT, actor));
}

static void telemetry(struct sg_day *day, double time, uint32_t actor)
{
    struct sg_day_flow flow =
        sg_day_tls(day, time, desk(day, actor), sg_day_popular(day, SG_DAY_CLOUD, 6), 443);

    sg_day_ask(&flow, sg_day_around(day, 700, 9000), 0.04, 420);
    sg_day_close(&flow, SG_DAY_CLIENT);
}

static void set_clock(struct sg_day *day, double time, uint32_t actor)
{
    struct sg_day_flow flow = sg_day_flow(day, time, IPPROTO_UDP, desk(day, actor),
                                          sg_day_popular(day, SG_DAY_PARTNERS, 40), 123);

    sg_day_ask(&flow, 48, 0, 48);
}

static void update(struct sg_day *day, double time, uint32_t actor)
{
    struct sg_day_flow flow =
        sg_day_connect(day, time, desk(day, actor), sg_day_popular(day, SG_DAY_CDN, 12), 80);

    for (int files = sg_day_few(day, 3, 40); files > 0; files--)
        sg_day_ask(&flow, sg_day_between(day, 180, 260), 0.004, sg_day_skewed(day, 1e5, 6e7));
    sg_day_close(&flow, SG_DAY_CLIENT);
}

static void watch_video(struct sg_day *day, double time, uint32_t actor)
{
    struct sg_day_flow flow = sg_day_flow(day, time, IPPROTO_UDP, desk(day, actor),
                                          sg_day_popular(day, SG_DAY_CDN, 12), 443);

    sg_day_ask(&flow, 1250, 0.001, 4400);
    for (int segments = sg_day_few(day, 4, 80); segments > 0; segments--) {
        sg_day_ask(&flow, 900, 0.01, sg_day_around(day, 1e5, 9e5));
        sg_day_wait(&flow, 5);
    }
}

static void speed_test(struct sg_day *day, double time, uint32_t actor)
{
    for (int stream = 0; stream < 12; stream++) {
        bool up = stream >= 6;
        struct sg_day_flow flow = sg_day_tls(day, time + 12 * up, desk(day, actor),
                                             sg_day_host(day, SG_DAY_CDN, 20), 8080);

        sg_day_ask(&flow, up ? 5e6 : 400, 0, up ? 300 : 1e7);
        sg_day_close(&flow, SG_DAY_CLIENT);
    }
}

/* Connectivity checks to addresses that mostly do not answer, then voice, and at times video. */
static void call(struct sg_day *day, double time, uint32_t actor)
{
    struct sg_day_host relay = sg_day_popular(day, SG_DAY_CLOUD, 30);
    bool video = sg_day_chance(day, 0.25);
    struct sg_day_flow flow;

    for (int pair = sg_day_few(day, 2, 12); pair > 0; pair--) {
        struct sg_day_host candidate = sg_day_host(day, SG_DAY_HOMES, actor + pair % 3);

        flow = sg_day_flow(day, time + 0.05 * pair, IPPROTO_UDP, desk(day, actor), candidate,
                           sg_day_between(day, 49152, 65535));
        sg_day_unanswered(&flow, 4, 100);
    }
    flow = sg_day_flow(day, time, IPPROTO_UDP, desk(day, actor), relay, 3478);
    sg_day_ask(&flow, 100, 0, 64);
    for (int frames = 50 * sg_day_around(day, 30, 900); frames > 0; frames--, flow.time += 0.02) {
        sg_day_stream(&flow, SG_DAY_CLIENT, sg_day_between(day, 70, 160));
        sg_day_stream(&flow, SG_DAY_SERVER, sg_day_between(day, 70, 160));
        for (int part = video && frames % 2 ? sg_day_few(day, 2, 8) : 0; part > 0; part--)
            sg_day_stream(&flow, part % 2, sg_day_between(day, 900, 1200));
    }
}

static void play_game(struct sg_day *day, double time, uint32_t actor)
{
    struct sg_day_flow flow = sg_day_flow(day, time, IPPROTO_UDP, desk(day, 20 + actor),
                                          sg_day_popular(day, SG_DAY_PARTNERS, 800), 27015);

    for (int ticks = 30 * sg_day_between(day, 300, 1200); ticks > 0; ticks--) {
        sg_day_stream(&flow, SG_DAY_CLIENT, sg_day_between(day, 50, 110));
        sg_day_stream(&flow, SG_DAY_SERVER, sg_day_around(day, 90, 800));
        flow.time += 1.0 / 30;
    }
}

static void trade_pieces(struct sg_day_flow *flow)
{
    struct sg_day *day = flow->day;

    sg_day_ask(flow, 68, 0.002, sg_day_between(day, 68, 600));
    for (int pieces = sg_day_chance(day, 0.3) ? sg_day_few(day, 1, 40) : 0; pieces > 0; pieces--) {
        sg_day_ask(flow, 17, 0.01, 16397);
        sg_day_wait(flow, sg_day_skewed(day, 0.5, 60));
    }
    if (flow->protocol == IPPROTO_TCP)
        sg_day_close(flow, sg_day_chance(day, 0.5));
}

/* One round of BitTorrent: a DHT search, then its peers. Half of all peers have gone. */
static void share_files(struct sg_day *day, double time, uint32_t actor)
{
    struct sg_day_host user = desk(day, 40 + actor);
    struct sg_day_flow flow;

    for (int left = sg_day_few(day, 20, 150); left > 0; left--) {
        struct sg_day_host peer = sg_day_popular(day, SG_DAY_PEERS, SWARM);
        bool tcp = left < 30 && sg_day_chance(day, 0.6), gone = peer.id % 2;
        uint16_t port = peer.id % 7 ? 1024 + peer.id * 7919 % 64000 : 6881;

        time += sg_day_skewed(day, 0.05, 2);
        flow = tcp && !gone
                   ? sg_day_connect(day, time, user, peer, port)
                   : sg_day_flow(day, time, tcp ? IPPROTO_TCP : IPPROTO_UDP, user, peer, port);
        if (!tcp)
            flow.ports[SG_DAY_CLIENT] = 51413;
        if (gone && peer.id % 5 == 0)
            sg_day_refused(&flow, 103);
        else if (gone)
            sg_day_unanswered(&flow, tcp ? 3 : 1, tcp ? 0 : 103);
        else if (left < 30)
            trade_pieces(&flow);
        else
            sg_day_ask(&flow, 103, 0.001, sg_day_between(day, 280, 420));
    }
    for (int left = sg_day_few(day, 0, 6); left > 0; left--) {
        flow = sg_day_connect(day, time + 7 * left, sg_day_popular(day, SG_DAY_PEERS, SWARM), user,
                              51413);
        trade_pieces(&flow);
    }
}

static void outgoing_mail(struct sg_day *day, double time, uint32_t actor)
{
    sg_day_deliver(day, time, sg_day_host(day, SG_DAY_SERVERS, SG_DAY_MAIL),
                   sg_day_popular(day, SG_DAY_CLOUD, 800 + actor));
}

/* A ping and an SNMP poll of one branch device. One is broken, and one is off at night. */
static void poll_branch(struct sg_day *day, double time, uint32_t actor)
{
    struct sg_day_host monitor = sg_day_host(day, SG_DAY_SERVERS, SG_DAY_MONITOR);
    struct sg_day_host device = sg_day_host(day, SG_DAY_BRANCHES, actor);
    struct sg_day_flow flow = sg_day_flow(day, time, IPPROTO_ICMP, monitor, device, 0);
    bool up = actor != 7 && (actor != 15 || (time > 7 * SG_DAY_HOUR && time < 19 * SG_DAY_HOUR));

    sg_day_ping(&flow, 3, 0.2, up);
    if (actor % 3 || !up)
        return;
    flow = sg_day_flow(day, flow.time, IPPROTO_UDP, monitor, device, 161);
    for (int tables = 0; tables < 4; tables++)
        sg_day_ask(&flow, 48, 0.004, 300 + 200 * tables);
}

static void trace_route(struct sg_day *day, double time, uint32_t actor)
{
    struct sg_day_host target = sg_day_popular(day, SG_DAY_CLOUD, WEB_SITES);
    int hops = sg_day_between(day, 7, 16);

    for (int probe = 0; probe < 3 * hops; probe++) {
        struct sg_day_flow flow = sg_day_flow(day, time + 0.004 * probe, IPPROTO_UDP,
                                              desk(day, actor), target, 33434 + probe);

        if (probe / 3 == hops - 1)
            sg_day_refused(&flow, 32);
        else if (probe / 3 % 5 == 3)
            sg_day_unanswered(&flow, 1, 32);
        else
            sg_day_expired(&flow, sg_day_host(day, SG_DAY_PARTNERS, 1000 + probe / 3));
    }
}

static void ship_logs(struct sg_day *day, double time, uint32_t actor)
{
    struct sg_day_flow flow =
        sg_day_flow(day, time, IPPROTO_UDP, sg_day_host(day, SG_DAY_SERVERS, actor),
                    sg_day_host(day, SG_DAY_PARTNERS, 500), 514);

    for (; flow.time < time + SG_DAY_HOUR; flow.time += sg_day_skewed(day, 0.6, 120))
        sg_day_stream(&flow, SG_DAY_CLIENT, sg_day_around(day, 90, 600));
}

const struct sg_day_habit sg_day_outbound[] = {
    {"browsing", browse, SG_DAY_OFFICE, DESKS, 70},
    {"browsing behind the guests' NAT", guest_browse, SG_DAY_PUBLIC, 1, 1800},
    {"telemetry", telemetry, SG_DAY_CLOCKWORK, DESKS, 96},
    {"NTP", set_clock, SG_DAY_CLOCKWORK, DESKS, 84},
    {"updates", update, SG_DAY_OFFICE, DESKS, 1},
    {"video", watch_video, SG_DAY_OFFICE, 40, 2},
    {"speed tests", speed_test, SG_DAY_OFFICE, 2, 2},
    {"calls", call, SG_DAY_OFFICE, 30, 2},
    {"games", play_game, SG_DAY_EVENING, 2, 3},
    {"BitTorrent", share_files, SG_DAY_EVENING, 2, 300},
    {"outgoing mail", outgoing_mail, SG_DAY_OFFICE, 1, 2500},
    {"monitoring of branches", poll_branch, SG_DAY_CLOCKWORK, BRANCH_HOSTS, 1440},
    {"traceroute", trace_route, SG_DAY_OFFICE, 3, 4},
    {"one-way logs", ship_logs, SG_DAY_CLOCKWORK, 2, 24},
    {0},
};
