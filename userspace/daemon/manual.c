#include "daemon/manual.h"

#include <errno.h>
#include <glob.h>
#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/memory.h"
#include "control/folders.h"
#include "control/protocol.h"
#include "text/lines.h"

#define STATE_FILE_MODE 0600
#define HEADING                                                                                    \
    "# Written by siamgate. ADDRESS (!: forced), SINCE (Unix time), SECONDS (0: no end), "         \
    "COMMENT\n"
/* The most entries, each with the longest comment. */
#define STATE_FILE_MAX (256 << 20)

void sg_manual_cleanup(struct sg_manual *manual)
{
    for (size_t i = 0; i < manual->count; i++)
        free(manual->entries[i].comment);
    free(manual->entries);
    free(manual->folder);
    free(manual->path);
    *manual = (struct sg_manual){0};
}

/* A gateway without a battery boots in the past, so what is left is never more than the whole. */
static struct sg_manual_entry make_entry(struct sg_prefix prefix, int64_t since,
                                         struct sg_manual_terms terms, uint64_t now_ns)
{
    int64_t now = time(NULL), age = now > since ? now - since : 0;
    uint64_t left = age < terms.seconds ? (uint64_t)(terms.seconds - age) : 0;

    return (struct sg_manual_entry){prefix,
                                    terms.seconds,
                                    since,
                                    terms.seconds ? now_ns + left * SG_NS_PER_SECOND : 0,
                                    *terms.comment ? sg_format("%s", terms.comment) : NULL,
                                    terms.forced};
}

static int parse_line(char *line, uint64_t now_ns, struct sg_manual_entry *out)
{
    const char *address = strsep(&line, " ");
    bool forced = *address == '!';
    struct sg_prefix prefix;
    char *middle = line, *end = line;
    int64_t since = line ? strtoll(line, &middle, 10) : 0;
    int64_t seconds = line ? strtoll(middle, &end, 10) : 0;

    if (end == middle || since < 0 || seconds < 0 || seconds > SG_CONTROL_SECONDS_MAX ||
        (*end && *end != ' ') || sg_prefix_parse(address + forced, &prefix))
        return -EINVAL;
    *out = make_entry(prefix, since,
                      (struct sg_manual_terms){(uint32_t)seconds, end + !!*end, forced}, now_ns);
    return 0;
}

static int read_entries(struct sg_manual *manual, uint64_t now_ns)
{
    SG_AUTO(sg_lines) struct sg_lines *lines = NULL;
    size_t capacity = 0, length;
    char *line;
    int result = sg_lines_open(manual->path, STATE_FILE_MAX, false, &lines);

    while (!result && (result = sg_lines_next(lines, &line, &length)) > 0) {
        result = 0;
        if (!length || *line == '#')
            continue;
        manual->entries =
            sg_grow(manual->entries, &capacity, manual->count + 1, sizeof(*manual->entries));
        if (manual->count == SG_PREFIXES_MAX ||
            parse_line(line, now_ns, &manual->entries[manual->count]))
            return sg_fail(EINVAL, "%s line %zu is damaged; remove that line", manual->path,
                           sg_lines_number(lines));
        manual->count++;
    }
    if (manual->count)
        qsort(manual->entries, manual->count, sizeof(*manual->entries), sg_prefix_compare);
    return result;
}

/* A crash in mid-save leaves the draft of sg_file_replace() behind. */
static void remove_drafts(const char *path)
{
    SG_AUTO(free) char *pattern = sg_format("%s.*.tmp", path);
    glob_t drafts = {0};

    glob(pattern, GLOB_NOESCAPE, NULL, &drafts);
    for (size_t i = 0; i < drafts.gl_pathc; i++)
        if (!strncmp(drafts.gl_pathv[i], path, strlen(path)))
            unlink(drafts.gl_pathv[i]);
    globfree(&drafts);
}

int sg_manual_load(const char *folder, const char *name, uint64_t now_ns, struct sg_manual *out)
{
    struct sg_manual manual = {.folder = sg_format("%s", folder),
                               .path = sg_format("%s/%s", folder, name)};
    int result = access(manual.path, F_OK) && errno == ENOENT ? 0 : read_entries(&manual, now_ns);

    if (result) {
        sg_manual_cleanup(&manual);
        return result;
    }
    remove_drafts(manual.path);
    sg_manual_expire(&manual, now_ns);
    *out = manual;
    return 0;
}

char *sg_manual_text(const struct sg_manual *manual)
{
    char *text;
    size_t size;
    FILE *stream = sg_memory_stream(&text, &size);

    for (size_t i = 0; i < manual->count; i++) {
        const struct sg_manual_entry *entry = &manual->entries[i];
        char address[SG_ADDRESS_TEXT];

        fprintf(stream, "%s%s %" PRId64 " %u %s\n", entry->forced ? "!" : "",
                sg_prefix_text(&entry->prefix, address), entry->since, entry->seconds,
                entry->comment ?: "");
    }
    fclose(stream);
    return text;
}

int sg_manual_save(struct sg_manual *manual)
{
    if (!manual->unsaved)
        return 0;
    SG_AUTO(close) int folder = sg_folder_open(manual->folder, SG_STATE_FOLDER_MODE);

    if (folder < 0)
        return folder;
    SG_AUTO(free) char *lines = sg_manual_text(manual);
    SG_AUTO(free) char *text = sg_format(HEADING "%s", lines);
    int result = sg_file_replace(manual->path, text, strlen(text), STATE_FILE_MODE);

    if (!result && fsync(folder))
        result = sg_fail(errno, "cannot write %s: %m; check the disk", manual->path);
    manual->unsaved = result;
    return result;
}

const struct sg_manual_entry *sg_manual_find(const struct sg_manual *manual,
                                             const struct sg_prefix *prefix)
{
    return manual->count ? bsearch(prefix, manual->entries, manual->count, sizeof(*manual->entries),
                                   sg_prefix_compare)
                         : NULL;
}

/* Leaves in `entry` the longer of the two, with the other's comment if it has none. Whether that is
 * `old`. */
static bool merge(struct sg_manual_entry *entry, struct sg_manual_entry old)
{
    bool outlasts = entry->seconds && (!old.seconds || old.expires_ns > entry->expires_ns);
    struct sg_manual_entry other = outlasts ? *entry : old;

    if (outlasts)
        *entry = old;
    entry->comment = entry->comment ?: SG_TAKE(other.comment);
    free(other.comment);
    return outlasts;
}

int sg_manual_add(struct sg_manual *manual, const struct sg_prefixes *prefixes,
                  struct sg_manual_terms terms, uint64_t now_ns)
{
    int longer = 0;
    size_t total = manual->count, old = 0, count = 0;

    for (size_t i = 0; i < prefixes->count; i++)
        total += !sg_manual_find(manual, &prefixes->items[i]);
    if (total > SG_PREFIXES_MAX)
        return sg_fail(E2BIG, "a list holds at most %d entries; remove some first",
                       SG_PREFIXES_MAX);
    struct sg_manual_entry *merged = sg_alloc(total + 1, sizeof(*merged));

    for (size_t i = 0; i < prefixes->count; i++) {
        const struct sg_prefix *prefix = &prefixes->items[i];

        while (old < manual->count && sg_prefix_compare(&manual->entries[old], prefix) < 0)
            merged[count++] = manual->entries[old++];
        merged[count] = make_entry(*prefix, time(NULL), terms, now_ns);
        while (old < manual->count && !sg_prefix_compare(&manual->entries[old], prefix))
            longer += merge(&merged[count], manual->entries[old++]);
        count++;
    }
    while (old < manual->count)
        merged[count++] = manual->entries[old++];
    free(manual->entries);
    manual->entries = merged;
    manual->count = count;
    manual->unsaved = true;
    return longer;
}

int sg_manual_replace(struct sg_manual *manual, const char *text, uint64_t now_ns)
{
    SG_AUTO(sg_manual) struct sg_manual fresh = {0};
    SG_AUTO(free) char *copy = sg_format("%s", text);
    size_t capacity = 0;

    for (char *rest = copy, *line; (line = strtok_r(rest, "\n", &rest)); fresh.count++) {
        fresh.entries = sg_grow(fresh.entries, &capacity, fresh.count + 1, sizeof(*fresh.entries));
        if (fresh.count == SG_PREFIXES_MAX || parse_line(line, now_ns, &fresh.entries[fresh.count]))
            return sg_fail(EINVAL, "a list is damaged; report this");
    }
    if (fresh.count)
        qsort(fresh.entries, fresh.count, sizeof(*fresh.entries), sg_prefix_compare);
    struct sg_manual old = {.entries = manual->entries, .count = manual->count};

    manual->unsaved |= fresh.count || old.count;
    manual->entries = fresh.entries;
    manual->count = fresh.count;
    fresh = old;
    sg_manual_expire(manual, now_ns);
    return 0;
}

static size_t shrink(struct sg_manual *manual, size_t kept)
{
    size_t removed = manual->count - kept;

    manual->count = kept;
    manual->unsaved |= removed > 0;
    return removed;
}

size_t sg_manual_remove(struct sg_manual *manual, const struct sg_prefixes *prefixes)
{
    size_t kept = 0, next = 0;

    for (size_t i = 0; i < manual->count; i++) {
        struct sg_manual_entry *entry = &manual->entries[i];

        /* A prefix that sorts before an entry and does not cover it covers no later one. */
        while (next < prefixes->count && sg_prefix_compare(&prefixes->items[next], entry) < 0 &&
               !sg_prefix_covers(&prefixes->items[next], &entry->prefix))
            next++;
        if (next < prefixes->count && sg_prefix_covers(&prefixes->items[next], &entry->prefix))
            free(entry->comment);
        else
            manual->entries[kept++] = *entry;
    }
    return shrink(manual, kept);
}

size_t sg_manual_expire(struct sg_manual *manual, uint64_t now_ns)
{
    size_t kept = 0;

    for (size_t i = 0; i < manual->count; i++) {
        struct sg_manual_entry *entry = &manual->entries[i];

        if (entry->seconds && entry->expires_ns <= now_ns)
            free(entry->comment);
        else
            manual->entries[kept++] = *entry;
    }
    return shrink(manual, kept);
}
