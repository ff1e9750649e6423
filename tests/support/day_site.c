/* The protocols that the site both serves and uses. */
#include "day_site.h"

int sg_day_few(struct sg_day *day, int low, int high)
{
    return low - 1 + (int)sg_day_around(day, 1, high - low + 2);
}

static void shake_hands(struct sg_day_flow *flow)
{
    struct sg_day *day = flow->day;
    double hello = flow->hosts[SG_DAY_CLIENT].id % 3 ? 517 : sg_day_between(day, 1750, 2100);
    double chain = 2600 + flow->hosts[SG_DAY_SERVER].id * 613 % 3200;

    sg_day_ask(flow, hello, 0.001, sg_day_chance(day, 0.3) ? 260 : chain);
    sg_day_send(flow, SG_DAY_CLIENT, 80);
}

struct sg_day_flow sg_day_tls(struct sg_day *day, double time, struct sg_day_host client,
                              struct sg_day_host server, uint16_t port)
{
    struct sg_day_flow flow = sg_day_connect(day, time, client, server, port);

    shake_hands(&flow);
    return flow;
}

void sg_day_fetch(struct sg_day *day, double time, struct sg_day_host client,
                  struct sg_day_host server, int objects)
{
    bool quic = (client.id + server.id) % 4 == 0 && objects;
    struct sg_day_flow flow = quic ? sg_day_flow(day, time, IPPROTO_UDP, client, server, 443)
                                   : sg_day_tls(day, time, client, server, 443);

    if (quic)
        sg_day_ask(&flow, 1250, 0.001, 4400);
    for (; objects > 0; objects--) {
        double request = sg_day_around(day, 90, 1400), thinking = sg_day_skewed(day, 0.012, 3);

        sg_day_ask(&flow, request, thinking, 150 + sg_day_skewed(day, 2200, 3e6));
        sg_day_wait(&flow, sg_day_skewed(day, 0.08, 40));
    }
    if (quic) {
        sg_day_send(&flow, SG_DAY_CLIENT, 35);
        return;
    }
    sg_day_idle(&flow, sg_day_skewed(day, 12, 240), 45);
    sg_day_close(&flow, sg_day_chance(day, 0.4));
}

void sg_day_lookup(struct sg_day *day, double time, struct sg_day_host client,
                   struct sg_day_host server)
{
    struct sg_day_flow flow = sg_day_flow(day, time, IPPROTO_UDP, client, server, 53);
    double question = sg_day_between(day, 35, 80);

    if (sg_day_chance(day, 0.01 + client.loss + server.loss)) {
        sg_day_unanswered(&flow, sg_day_few(day, 1, 3), question);
        return;
    }
    sg_day_ask(&flow, question, 0.0003, question + sg_day_skewed(day, 70, 1100));
    if (sg_day_chance(day, 0.008)) {
        flow = sg_day_connect(day, flow.time + client.rtt, client, server, 53);
        sg_day_ask(&flow, question + 2, 0.0003, sg_day_between(day, 1300, 3000));
        sg_day_close(&flow, SG_DAY_CLIENT);
    }
}

void sg_day_deliver(struct sg_day *day, double time, struct sg_day_host client,
                    struct sg_day_host server)
{
    struct sg_day_flow flow = sg_day_connect(day, time, client, server, 25);

    sg_day_wait(&flow, sg_day_around(day, 0.005, 2));
    sg_day_send(&flow, SG_DAY_SERVER, 48);
    sg_day_ask(&flow, 28, 0, 170);
    if (sg_day_chance(day, 0.9)) {
        sg_day_ask(&flow, 10, 0, 30);
        shake_hands(&flow);
        sg_day_ask(&flow, 50, 0, 180);
    }
    sg_day_ask(&flow, sg_day_between(day, 90, 170), 0.05, 87);
    /* Otherwise greylisted, or for nobody here. */
    if (sg_day_chance(day, 0.85))
        sg_day_ask(&flow, 1500 + sg_day_skewed(day, 14000, 8e6), 0.3, 60);
    sg_day_ask(&flow, 28, 0, 37);
    sg_day_close(&flow, SG_DAY_SERVER);
}
