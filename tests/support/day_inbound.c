/* What the world asks of the site's servers. */
#include <math.h>

#include "day_site.h"

/* The API is down for twenty minutes in the afternoon. */
#define OUTAGE_START (14.5 * SG_DAY_HOUR)
#define OUTAGE_END (OUTAGE_START + 1200)

static struct sg_day_host server(const struct sg_day *day, enum sg_day_server which)
{
    return sg_day_host(day, SG_DAY_SERVERS, which);
}

static void read_pages(struct sg_day *day, double time, struct sg_day_host reader)
{
    if (sg_day_chance(day, 0.15)) {
        struct sg_day_flow redirect =
            sg_day_connect(day, time, reader, server(day, SG_DAY_WEB), 80);

        sg_day_ask(&redirect, sg_day_between(day, 350, 600), 0.001, 390);
        time = redirect.time + reader.rtt;
        sg_day_wait(&redirect, 5);
        sg_day_close(&redirect, SG_DAY_SERVER);
    }
    for (int pages = sg_day_few(day, 1, 5); pages > 0; pages--) {
        int connections = reader.id % 5 ? sg_day_few(day, 1, 2) : 6;

        for (int i = 0; i < connections; i++)
            sg_day_fetch(day, time + (i ? 4 * reader.rtt + i * 0.002 : 0), reader,
                         server(day, SG_DAY_WEB), sg_day_few(day, i ? 0 : 1, 8));
        time += 3 + sg_day_skewed(day, 30, 900);
    }
}

static void home_reader(struct sg_day *day, double time, uint32_t actor)
{
    read_pages(day, time, sg_day_popular(day, actor ? SG_DAY_PHONES : SG_DAY_HOMES, 30000));
}

static void carrier_reader(struct sg_day *day, double time, uint32_t actor)
{
    struct sg_day_host reader = sg_day_host(day, SG_DAY_CARRIER_NAT, actor);

    reader.rtt *= sg_day_around(day, 0.6, 3);
    read_pages(day, time, reader);
}

static void cdn_pull(struct sg_day *day, double time, uint32_t actor)
{
    sg_day_fetch(day, time, sg_day_host(day, SG_DAY_CDN, actor), server(day, SG_DAY_WEB),
                 sg_day_few(day, 1, 6));
}

static void crawl(struct sg_day *day, double time, uint32_t actor)
{
    struct sg_day_host crawler = sg_day_host(day, SG_DAY_PARTNERS, 900 + actor);

    for (int pages = sg_day_few(day, 10, 250); pages > 0; pages--) {
        struct sg_day_flow flow = sg_day_tls(day, time, crawler, server(day, SG_DAY_WEB), 443);

        sg_day_ask(&flow, sg_day_between(day, 280, 360), 0.06, 400 + sg_day_skewed(day, 7000, 1e6));
        sg_day_close(&flow, SG_DAY_CLIENT);
        time = flow.time + 0.5 * (1 + actor);
    }
}

/* Gives the time at which the client is done. During the outage it backs off and gives up. */
static double call_api(struct sg_day *day, double time, struct sg_day_host client, double request,
                       double answer)
{
    struct sg_day_flow flow;

    for (int try = 0; time > OUTAGE_START && time < OUTAGE_END; try++) {
        if (try == 4)
            return time;
        flow = sg_day_flow(day, time, IPPROTO_TCP, client, server(day, SG_DAY_API), 443);
        sg_day_refused(&flow, 0);
        time = flow.time + (1 << try) * sg_day_between(day, 0.5, 1.5);
    }
    flow = sg_day_tls(day, time, client, server(day, SG_DAY_API), 443);
    sg_day_ask(&flow, request, sg_day_skewed(day, 0.02, 4), answer);
    sg_day_close(&flow, SG_DAY_CLIENT);
    return flow.time;
}

static void api_poll(struct sg_day *day, double time, uint32_t actor)
{
    call_api(day, time, sg_day_host(day, SG_DAY_PARTNERS, actor), 240 + 17 * actor,
             sg_day_chance(day, 0.85) ? 310 : 400 + sg_day_skewed(day, 2000, 2e5));
}

static void api_batch(struct sg_day *day, double time, uint32_t actor)
{
    for (int calls = sg_day_few(day, 30, 400); calls > 0; calls--) {
        double request = sg_day_around(day, 400, 2500);

        time = call_api(day, time, sg_day_host(day, SG_DAY_PARTNERS, 100 + actor), request,
                        300 + sg_day_skewed(day, 900, 1e5));
        time += sg_day_around(day, 0.01, 0.4);
    }
}

static void push_channel(struct sg_day *day, double time, uint32_t actor)
{
    struct sg_day_host phone = actor % 4 ? sg_day_host(day, SG_DAY_PHONES, actor)
                                         : sg_day_host(day, SG_DAY_CARRIER_NAT, actor / 4 % 4);
    struct sg_day_flow flow = sg_day_tls(day, time, phone, server(day, SG_DAY_WEB), 443);

    sg_day_ask(&flow, 620, 0.01, 230);
    for (int beats = sg_day_few(day, 2, 200); beats > 0; beats--) {
        sg_day_wait(&flow, 30);
        sg_day_ask(&flow, 28, 0, sg_day_chance(day, 0.9) ? 24 : sg_day_around(day, 100, 2000));
    }
    sg_day_close(&flow, SG_DAY_CLIENT);
}

static void sensor_report(struct sg_day *day, double time, uint32_t actor)
{
    struct sg_day_flow flow = sg_day_connect(
        day, time, sg_day_host(day, SG_DAY_PHONES, 40000 + actor), server(day, SG_DAY_API), 1883);

    sg_day_ask(&flow, 62, 0.002, 4);
    sg_day_ask(&flow, sg_day_between(day, 70, 110), 0.001, 4);
    sg_day_send(&flow, SG_DAY_CLIENT, 2);
    sg_day_close(&flow, SG_DAY_CLIENT);
}

static void incoming_mail(struct sg_day *day, double time, uint32_t actor)
{
    sg_day_deliver(day, time, sg_day_popular(day, SG_DAY_CLOUD, 3000 + actor),
                   server(day, SG_DAY_MAIL));
}

static void check_mailbox(struct sg_day *day, double time, uint32_t actor)
{
    bool pop = actor % 5 == 0;
    struct sg_day_flow flow = sg_day_tls(day, time, sg_day_host(day, SG_DAY_HOMES, actor),
                                         server(day, SG_DAY_MAIL), pop ? 995 : 993);

    sg_day_send(&flow, SG_DAY_SERVER, pop ? 42 : 140);
    sg_day_ask(&flow, 60 + actor % 20, 0.03, pop ? 38 : 450);
    for (int commands = pop ? 2 : 4 + actor % 6; commands > 0; commands--)
        sg_day_ask(&flow, 30 + 5 * commands, 0.002, 60 + 70 * commands);
    if (sg_day_chance(day, 0.12))
        sg_day_ask(&flow, 60, 0.01, 1500 + sg_day_skewed(day, 14000, 8e6));
    sg_day_ask(&flow, 32, 0, 70);
    sg_day_close(&flow, SG_DAY_SERVER);
}

/* Up to the point where the client offers a key or a password. */
static struct sg_day_flow ssh_greet(struct sg_day *day, double time, struct sg_day_host client)
{
    struct sg_day_flow flow = sg_day_connect(day, time, client, server(day, SG_DAY_SHELL), 22);

    sg_day_ask(&flow, 32 + client.id % 10, 0.008, 40);
    sg_day_ask(&flow, 1360 + client.id % 4 * 56, 0, 1112);
    sg_day_ask(&flow, client.id % 2 ? 48 : 1208, 0.01, client.id % 2 ? 524 : 1564);
    sg_day_send(&flow, SG_DAY_CLIENT, 16);
    sg_day_ask(&flow, 44, 0, 44);
    sg_day_ask(&flow, 68, 0.005, 52);
    return flow;
}

static void ssh_enter(struct sg_day_flow *flow, double credential)
{
    sg_day_ask(flow, credential, 0.015, 28);
    sg_day_ask(flow, 112, 0.08, 628);
    sg_day_send(flow, SG_DAY_SERVER, 44);
    sg_day_ask(flow, sg_day_between(flow->day, 130, 480), 0.004, 108);
}

static void ssh_leave(struct sg_day_flow *flow)
{
    sg_day_send(flow, SG_DAY_SERVER, 176);
    sg_day_send(flow, SG_DAY_CLIENT, 36);
    sg_day_send(flow, SG_DAY_CLIENT, 60);
    sg_day_close(flow, SG_DAY_CLIENT);
}

static void admin_session(struct sg_day *day, double time, uint32_t actor)
{
    struct sg_day_host admin = sg_day_host(day, SG_DAY_HOMES, actor);
    struct sg_day_flow flow = ssh_greet(day, time, admin);

    for (int mistakes = 1; sg_day_chance(day, 0.3); mistakes++) {
        sg_day_wait(&flow, sg_day_between(day, 2, 7));
        sg_day_ask(&flow, 148, 2.1, 52);
        if (mistakes % 3 == 0) {
            sg_day_close(&flow, SG_DAY_CLIENT);
            flow = ssh_greet(day, flow.time + 4, admin);
        }
    }
    sg_day_wait(&flow, sg_day_between(day, 2, 7));
    ssh_enter(&flow, 148);
    for (int commands = sg_day_few(day, 2, 80); commands > 0; commands--) {
        for (int keys = sg_day_few(day, 3, 40); keys > 0; keys--) {
            sg_day_wait(&flow, sg_day_around(day, 0.06, 0.6));
            sg_day_ask(&flow, 36, 0, 36);
        }
        sg_day_send(&flow, SG_DAY_SERVER, 60 + sg_day_skewed(day, 500, 2e5));
        if (sg_day_chance(day, 0.03))
            sg_day_idle(&flow, sg_day_between(day, 0.5, 5) * SG_DAY_HOUR, actor % 2 ? 60 : 7200);
        sg_day_wait(&flow, sg_day_skewed(day, 5, 600));
    }
    ssh_leave(&flow);
}

static double ssh_command(struct sg_day *day, double time, uint32_t partner, double input,
                          double output)
{
    struct sg_day_flow flow = ssh_greet(day, time, sg_day_host(day, SG_DAY_PARTNERS, partner));

    sg_day_ask(&flow, 140, 0.003, 100);
    ssh_enter(&flow, 228);
    sg_day_ask(&flow, input, sg_day_skewed(day, 0.15, 20), output);
    ssh_leave(&flow);
    return flow.time;
}

static void git_poll(struct sg_day *day, double time, uint32_t actor)
{
    ssh_command(day, time, 200 + actor, 44,
                sg_day_chance(day, 0.9) ? 1900 : sg_day_around(day, 5e3, 2e6));
}

static void deployment(struct sg_day *day, double time, uint32_t actor)
{
    for (int tasks = sg_day_few(day, 15, 80); tasks > 0; tasks--) {
        double module = sg_day_chance(day, 0.4) ? sg_day_around(day, 3e4, 1.5e5) : 36;

        time = ssh_command(day, time, 210 + actor, module, sg_day_around(day, 60, 3000)) + 0.05;
    }
}

static void backup(struct sg_day *day, double time, uint32_t actor)
{
    ssh_command(day, time, 220 + actor, 2e5, sg_day_around(day, 4e7, 2e8));
}

static void ftp_upload(struct sg_day *day, double time, uint32_t actor)
{
    struct sg_day_host partner = sg_day_host(day, SG_DAY_PARTNERS, 230 + actor);
    struct sg_day_flow control = sg_day_connect(day, time, partner, server(day, SG_DAY_SHELL), 21);

    sg_day_send(&control, SG_DAY_SERVER, 20);
    sg_day_ask(&control, 14, 0, 34);
    sg_day_ask(&control, 21, 0.03, 23);
    sg_day_ask(&control, 8, 0, 31);
    for (int files = sg_day_few(day, 1, 30); files > 0; files--) {
        sg_day_ask(&control, 6, 0, 49);

        struct sg_day_flow data =
            sg_day_connect(day, control.time + partner.rtt, partner, server(day, SG_DAY_SHELL),
                           sg_day_between(day, 40000, 50000));

        sg_day_ask(&control, 28, 0, 22);
        sg_day_send(&data, SG_DAY_CLIENT, sg_day_skewed(day, 12000, 2e6));
        sg_day_close(&data, SG_DAY_CLIENT);
        sg_day_wait(&control, fmax(data.time - control.time, 0));
        sg_day_send(&control, SG_DAY_SERVER, 24);
    }
    sg_day_ask(&control, 6, 0, 14);
    sg_day_close(&control, SG_DAY_SERVER);
}

static void dns_query(struct sg_day *day, double time, uint32_t actor)
{
    sg_day_lookup(day, time, sg_day_popular(day, SG_DAY_NAME_SERVERS, 4000 + actor),
                  server(day, SG_DAY_DNS));
}

static void use_tunnel(struct sg_day_flow *flow, double seconds)
{
    for (double end = flow->time + seconds; flow->time < end;) {
        double request = 96 + sg_day_skewed(flow->day, 300, 1e6);

        sg_day_ask(flow, request, 0.005, 96 + sg_day_skewed(flow->day, 2500, 1e6));
        if (sg_day_chance(flow->day, 0.001))
            sg_day_send(flow, sg_day_chance(flow->day, 0.5), sg_day_around(flow->day, 3e6, 3e7));
        sg_day_wait(flow, sg_day_skewed(flow->day, 3, 25));
    }
}

static void remote_worker(struct sg_day *day, double time, uint32_t actor)
{
    struct sg_day_flow flow =
        sg_day_flow(day, time, IPPROTO_UDP, sg_day_host(day, SG_DAY_HOMES, actor),
                    server(day, SG_DAY_VPN), actor % 3 ? 51820 : 4500);

    sg_day_ask(&flow, 148, 0.001, 92);
    use_tunnel(&flow, sg_day_around(day, 0.3, 7) * SG_DAY_HOUR);
}

/* A new key exchange, and an hour of ESP. */
static void branch_tunnel(struct sg_day *day, double time, uint32_t actor)
{
    struct sg_day_flow flow =
        sg_day_flow(day, time, IPPROTO_UDP, sg_day_host(day, SG_DAY_BRANCHES, actor),
                    server(day, SG_DAY_VPN), 500);

    flow.ports[SG_DAY_CLIENT] = 500;
    sg_day_ask(&flow, 464, 0.004, 472);
    flow.protocol = IPPROTO_ESP;
    use_tunnel(&flow, SG_DAY_HOUR);
}

static void uptime_probe(struct sg_day *day, double time, uint32_t actor)
{
    struct sg_day_host probe = sg_day_host(day, SG_DAY_PARTNERS, 300 + actor);
    struct sg_day_flow flow;

    for (enum sg_day_server which = SG_DAY_WEB; which <= SG_DAY_VPN && actor < 2; which++) {
        flow = sg_day_flow(day, time + 0.025 * which, IPPROTO_ICMP, probe, server(day, which), 0);
        sg_day_ping(&flow, actor ? 1 : 3, 1, true);
    }
    call_api(day, time + 0.2, probe, 170, 240);
    sg_day_lookup(day, time + 0.3, probe, server(day, SG_DAY_DNS));
    for (int mail = 0; mail < 2 && actor % 2; mail++) {
        flow = sg_day_connect(day, time + 0.4, probe,
                              server(day, mail ? SG_DAY_MAIL : SG_DAY_SHELL), mail ? 25 : 22);
        sg_day_send(&flow, SG_DAY_SERVER, 40);
        sg_day_close(&flow, SG_DAY_CLIENT);
    }
}

static void stale_client(struct sg_day *day, double time, uint32_t actor)
{
    struct sg_day_flow flow =
        sg_day_flow(day, time, IPPROTO_TCP, sg_day_host(day, SG_DAY_PARTNERS, 400 + actor),
                    server(day, actor % 3 ? SG_DAY_RETIRED : SG_DAY_API), actor % 3 ? 443 : 8443);

    if (actor % 3)
        sg_day_unanswered(&flow, 3 + actor % 4, 0);
    else
        sg_day_refused(&flow, 0);
}

const struct sg_day_habit sg_day_inbound[] = {
    {"web readers", home_reader, SG_DAY_PUBLIC, 2, 11000},
    {"web readers behind carrier NAT", carrier_reader, SG_DAY_PUBLIC, 4, 1500},
    {"flash crowd", home_reader, SG_DAY_NEWSFLASH, 2, 4000},
    {"flash crowd behind carrier NAT", carrier_reader, SG_DAY_NEWSFLASH, 4, 300},
    {"CDN pulls", cdn_pull, SG_DAY_PUBLIC, 12, 4000},
    {"crawlers", crawl, SG_DAY_STEADY, 4, 30},
    {"API pollers", api_poll, SG_DAY_CLOCKWORK, 24, 1440},
    {"fast API pollers", api_poll, SG_DAY_CLOCKWORK, 1, 17280},
    {"API batches", api_batch, SG_DAY_CLOCKWORK, 4, 24},
    {"push channels", push_channel, SG_DAY_PUBLIC, 800, 3},
    {"MQTT sensors", sensor_report, SG_DAY_CLOCKWORK, 120, 144},
    {"incoming mail", incoming_mail, SG_DAY_PUBLIC, 1, 7000},
    {"mail clients", check_mailbox, SG_DAY_CLOCKWORK, 50, 288},
    {"SSH administrators", admin_session, SG_DAY_OFFICE, 12, 6},
    {"git polling", git_poll, SG_DAY_CLOCKWORK, 3, 1440},
    {"deployments over SSH", deployment, SG_DAY_OFFICE, 2, 6},
    {"backups", backup, SG_DAY_NIGHT, 2, 2},
    {"FTP uploads", ftp_upload, SG_DAY_CLOCKWORK, 3, 24},
    {"authoritative DNS", dns_query, SG_DAY_PUBLIC, 1, 130000},
    {"VPN users", remote_worker, SG_DAY_OFFICE, 25, 1.5},
    {"branch tunnels", branch_tunnel, SG_DAY_CLOCKWORK, 2, 24},
    {"uptime probes", uptime_probe, SG_DAY_CLOCKWORK, 5, 1440},
    {"clients of retired services", stale_client, SG_DAY_CLOCKWORK, 6, 720},
    {0},
};
