/* `top`: asks the daemon at intervals, and draws its answers with ncurses. */
#include <curses.h>
#include <errno.h>
#include <langinfo.h>
#include <locale.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "cli/command.h"
#include "cli/remote.h"
#include "cli/top_screen.h"

/* The size of the one screen that is printed off a terminal. */
#define PRINTED_ROWS 60
#define PRINTED_COLUMNS 0
#define MAX_BLOCKS 100
#define NS_PER_MS 1000000

struct session {
    struct sg_remote remote;
    double interval;
    bool once;
    uint64_t sampled_ns;
};

static int sample(struct session *session, struct sg_top *top)
{
    const struct sg_control_request ask_status = {.command = SG_CONTROL_STATUS};
    const struct sg_control_request ask_blocks = {.command = SG_CONTROL_BLOCKS,
                                                  .limit = MAX_BLOCKS};
    json_auto_t *status = NULL, *blocks = NULL;
    int result = sg_control_ask(session->remote.run_folder, &ask_status, &status);
    uint64_t now_ns = sg_clock_ns(CLOCK_MONOTONIC);

    if (result || (result = sg_control_ask(session->remote.run_folder, &ask_blocks, &blocks)))
        return result;
    sg_top_update(top, status, blocks, (double)(now_ns - session->sampled_ns) / SG_NS_PER_SECOND);
    session->sampled_ns = now_ns;
    return 0;
}

static void print_line(enum sg_top_style style, const char *text)
{
    (void)style;
    puts(text);
}

static int print_once(struct session *session, struct sg_top *top)
{
    usleep((useconds_t)(session->interval * 1e6));

    int result = sample(session, top);

    if (result)
        return result;
    if (session->remote.json) {
        json_auto_t *view = json_pack("{sO sO? sO?}", "rates", top->rates, "suspects",
                                      json_object_get(top->status, "suspects"), "blocks",
                                      json_object_get(top->blocks, "blocks"));

        sg_remote_show(&session->remote, view, NULL);
    } else {
        sg_top_draw(top, PRINTED_ROWS, PRINTED_COLUMNS, print_line);
    }
    return 0;
}

/* A line that is too long wraps, and the next line then overwrites what wrapped. */
static void draw_line(enum sg_top_style style, const char *text)
{
    int row = getcury(stdscr);

    attrset(style == SG_TOP_HEADING ? A_REVERSE : COLOR_PAIR(style));
    hline(' ', COLS);
    addstr(text);
    if (move(row + 1, 0) != ERR)
        clrtobot();
}

static void draw(const struct sg_top *top, bool failed)
{
    erase();
    if (failed) {
        attrset(COLOR_PAIR(SG_TOP_WARNING));
        addstr(sg_error_message());
    } else {
        sg_top_draw(top, LINES - 1, COLS, draw_line);
    }
    attrset(A_DIM);
    mvaddstr(LINES - 1, 0, "q quits");
    refresh();
}

static int watch(struct session *session, struct sg_top *top)
{
    setlocale(LC_CTYPE, "");
    top->unicode = !strcmp(nl_langinfo(CODESET), "UTF-8");

    SCREEN *terminal = newterm(NULL, stdout, stdin);
    uint64_t interval_ns = (uint64_t)(session->interval * SG_NS_PER_SECOND);
    uint64_t due_ns = session->sampled_ns + interval_ns;
    bool failed = false;

    if (!terminal)
        return sg_fail(EINVAL, "the terminal's type is unknown; set TERM=xterm, or use --once");
    cbreak();
    noecho();
    curs_set(0);
    start_color();
    use_default_colors();
    init_pair(SG_TOP_PASSED, COLOR_GREEN, -1);
    init_pair(SG_TOP_DROPPED, COLOR_RED, -1);
    init_pair(SG_TOP_WARNING, COLOR_YELLOW, -1);
    /* A terminal that has hung up is no longer one. */
    for (int key = 0; key != 'q' && key != 'Q' && isatty(STDIN_FILENO); key = getch()) {
        uint64_t now_ns = sg_clock_ns(CLOCK_MONOTONIC);

        if (now_ns >= due_ns) {
            failed = sample(session, top);
            due_ns = now_ns + interval_ns;
        }
        draw(top, failed);
        timeout((int)((due_ns - now_ns) / NS_PER_MS) + 1);
    }
    endwin();
    delscreen(terminal);
    return 0;
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct session *session = state->input;

    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = &session->remote;
    else if (key == 'd')
        session->interval = sg_option_real(state, "--delay", argument, 0.1, 3600);
    else if (key == '1')
        session->once = true;
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static int run_top(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"delay", 'd', "SECONDS", 0, "The time between updates (default 1)", 0},
        {"once", '1', NULL, 0, "Print one screen as text; also the default off a terminal", 0},
        {0},
    };
    static const struct argp parser = {
        .options = options,
        .parser = parse_option,
        .doc = "A live view of rates, verdicts, the most suspicious sources and recent blocks.",
        .children = sg_remote_options,
    };
    struct session session = {.interval = 1};
    SG_AUTO(sg_top) struct sg_top top = {0};

    argp_parse(&parser, argc, argv, 0, NULL, &session);

    int result = sample(&session, &top);

    if (result)
        return result;
    if (session.once || session.remote.json || !isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        return print_once(&session, &top);
    return watch(&session, &top);
}

SG_COMMAND(top, SG_GROUP_OPERATE, "Watch rates, verdicts, suspects and blocks", run_top);
