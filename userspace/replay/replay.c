#include "replay/replay.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "alerts/eve.h"
#include "base/error.h"
#include "base/file.h"
#include "base/progress.h"
#include "capture/reader.h"
#include "capture/writer.h"
#include "cascade/engine.h"
#include "replay/clock.h"

#define EVE_MODE 0640
/* The same input gives the same result. Nobody can aim at the hashes of a past recording. */
#define HASH_SEED 1
/* From about here, huge pages save more time than it takes to zero them. */
#define BUSY_FROM_BYTES (16 << 20)
/* A smaller file is done before anyone wonders. */
#define PROGRESS_FROM_BYTES (1ULL << 30)
/* Enough to overlap the waits for memory, and few enough to stay in the first-level cache. */
#define BATCH 32

struct player {
    const struct sg_replay_options *options;
    struct sg_summary *summary;
    struct sg_engine *engine;
    bool busy;
    uint32_t engines; /* made so far */
    struct sg_replay_clock clock;
    uint64_t packet_ns, ticked_ns;
    struct sg_eve *eve;
    FILE *eve_file;
    struct sg_capture_writer *dropped;
    uint16_t link_type; /* of the first packet */
};

static void player_cleanup(struct player *player)
{
    sg_engine_cleanup(&player->engine);
    sg_eve_cleanup(&player->eve);
    fclose_cleanup(&player->eve_file);
    sg_capture_writer_cleanup(&player->dropped);
}

static void write_line(void *file, const char *line, size_t size)
{
    fwrite(line, 1, size, file);
}

static int open_outputs(struct player *player)
{
    const struct sg_replay_options *options = player->options;

    if (options->eve_path && !player->eve) {
        /* Opening standard output anew would empty a file that the shell appends to. */
        bool named = strcmp(options->eve_path, SG_STANDARD_OUTPUT) != 0;
        int fd = named ? open(options->eve_path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, EVE_MODE)
                       : dup(STDOUT_FILENO);

        if (fd < 0 || !(player->eve_file = fdopen(fd, "w")))
            return sg_file_unwritable(player->options->eve_path);
        if (named)
            sg_file_mark(fd, SG_FILE_EVE);
        /* Whoever pipes a live recording in wants each alert at once. */
        if (!strcmp(player->summary->captures->path, "-"))
            setlinebuf(player->eve_file);
        player->eve = sg_eve_new(NULL, write_line, player->eve_file);
    }
    if (options->dropped_path && !player->dropped)
        return sg_capture_writer_open(options->dropped_path, &player->dropped);
    return 0;
}

static int finish_outputs(const struct player *player)
{
    if (player->eve_file && (fflush(player->eve_file) || ferror(player->eve_file)))
        return sg_file_unwritable(player->options->eve_path);
    return player->dropped ? sg_capture_writer_finish(player->dropped, player->link_type) : 0;
}

static void take_alert(void *context, const struct sg_alert *raised)
{
    struct player *player = context;
    struct sg_alert alert = *raised;

    alert.incident ^= (uint64_t)(player->engines - 1) << 40; /* each engine numbers its own */
    sg_summary_alert(player->summary, &alert, player->packet_ns, player->clock.played_ns);
    if (player->eve)
        sg_eve_alert(player->eve, &alert, &(struct sg_eve_origin){player->packet_ns, NULL, true});
}

static void write_due_records(struct player *player, bool final)
{
    const struct sg_tables *tables = sg_local_tables(sg_engine_local(player->engine));

    player->ticked_ns = player->clock.gateway_ns;
    if (final)
        sg_eve_flush(player->eve);
    else
        sg_eve_tick(player->eve, player->clock.capture_ns);
    if (player->options->config->settings.log_flows)
        sg_eve_flows(player->eve,
                     &(struct sg_eve_sweep){tables->flows, tables->control->sizes.flows,
                                            player->clock.capture_ns, player->clock.gateway_ns,
                                            SIZE_MAX, final});
}

static void stop_engine(struct player *player)
{
    if (!player->engine)
        return;
    if (player->eve)
        write_due_records(player, true);
    player->summary->flows +=
        sg_local_tables(sg_engine_local(player->engine))->cpus->stats.counters[SG_COUNT_FLOWS];
    sg_engine_free(SG_TAKE(player->engine));
}

static void start_engine(struct player *player, const struct sg_capture_packet *first)
{
    const struct sg_replay_options *options = player->options;
    const struct sg_config *config = options->config;

    stop_engine(player);
    if (!player->engines++)
        player->link_type = first->link_type;
    player->engine = sg_engine_new(&(struct sg_engine_options){
        .model = options->model,
        .settings = &config->settings.policy,
        .sizes = &config->settings.sizes,
        .home = options->home->items,
        .home_count = options->home->count,
        .seed = HASH_SEED,
        .busy = player->busy,
        .handler = take_alert,
        .context = player,
    });
    for (enum sg_list list = 0; list < SG_LIST_COUNT; list++)
        for (size_t i = 0; i < config->lists[list].count; i++)
            sg_local_list(sg_engine_local(player->engine), list, &config->lists[list].items[i]);
    sg_replay_clock_restart(&player->clock, first->time_ns);
}

static enum sg_fate fate_of(struct sg_outcome outcome)
{
    switch (outcome.way) {
    case SG_WAY_OUT:
        return SG_FATE_OUTGOING;
    case SG_WAY_PAST:
        return SG_FATE_INTERNAL;
    case SG_WAY_UNSENT:
        return SG_FATE_UNSENT;
    default:
        return (enum sg_fate)outcome.reason;
    }
}

static int play_packet(struct player *player, struct sg_played_capture *played,
                       const struct sg_capture_packet *packet, const struct sg_packet *headers)
{
    played->packets++;
    played->last_ns = player->packet_ns = packet->time_ns;
    sg_replay_clock_advance(&player->clock, packet->time_ns);
    if (player->eve && player->clock.gateway_ns - player->ticked_ns >= SG_NS_PER_SECOND)
        write_due_records(player, false);
    if (packet->frame.kind == SG_FRAME_UNSUPPORTED) {
        player->summary->unsupported++;
        player->summary->unsupported_type = packet->link_type;
    }

    enum sg_fate fate =
        fate_of(sg_engine_handle(player->engine, headers, player->clock.gateway_ns));

    sg_summary_packet(player->summary, player->clock.played_ns, packet->length, fate);
    if (!sg_fate_drops(fate))
        return 0;
    played->dropped++;
    return player->dropped ? sg_capture_writer_add(player->dropped, packet) : 0;
}

static int play_batch(struct player *player, struct sg_played_capture *played,
                      const struct sg_capture_packet *packets, int count)
{
    struct sg_packet headers[BATCH];
    int result = 0;

    if (!played->packets) {
        played->first_ns = packets->time_ns;
        if (!player->engine || !sg_replay_clock_continues(&player->clock, packets->time_ns))
            start_engine(player, packets);
    }
    for (int i = 0; i < count; i++)
        sg_local_parse(&packets[i].frame, &headers[i]);
    for (int i = 0; i < count; i++)
        sg_engine_prefetch(player->engine, &headers[i]);
    for (int i = 0; i < count && !result; i++)
        result = play_packet(player, played, &packets[i], &headers[i]);
    return result;
}

static int play_capture(struct player *player, struct sg_played_capture *played)
{
    SG_AUTO(sg_capture) struct sg_capture *capture = NULL;
    struct sg_capture_packet packets[BATCH];
    struct stat status;
    uint64_t size = stat(played->path, &status) ? 0 : status.st_size, shown = 0;
    uint64_t unsupported = player->summary->unsupported;
    struct sg_progress progress = sg_progress_start("Replaying", size);
    int reading = sg_capture_open(played->path, &capture);
    int result = reading ? 0 : open_outputs(player);

    played->opened = capture;
    player->busy = !size || size >= BUSY_FROM_BYTES; /* a pipe has no size */
    while (capture && !result && !*player->options->interrupted &&
           (reading = sg_capture_read(capture, packets, BATCH)) > 0) {
        result = play_batch(player, played, packets, reading);
        if (size >= PROGRESS_FROM_BYTES && shown < size && sg_capture_position(capture) > shown)
            sg_progress_update(&progress, shown = sg_capture_position(capture));
    }
    if (shown && shown < size)
        sg_progress_update(&progress, size);
    if (*player->options->interrupted)
        played->error = sg_format("interrupted in %s; the results are those so far", played->path);
    else if (reading < 0)
        played->error = sg_format("%s", sg_error_message());
    else if (played->packets && player->summary->unsupported - unsupported == played->packets)
        played->error = sg_format("%s: link type %u cannot be read; record on an Ethernet or IP "
                                  "interface",
                                  played->path, player->summary->unsupported_type);
    return result;
}

int sg_replay(const struct sg_replay_options *options, struct sg_summary *summary)
{
    SG_AUTO(player)
    struct player player = {.options = options, .summary = summary, .link_type = SG_LINK_ETHERNET};

    for (size_t i = 0; i < summary->capture_count; i++) {
        int result = play_capture(&player, &summary->captures[i]);

        if (result)
            return result;
        if (*options->interrupted)
            summary->capture_count = i + 1;
    }
    stop_engine(&player);
    summary->steps_back = player.clock.steps_back;
    return finish_outputs(&player);
}
