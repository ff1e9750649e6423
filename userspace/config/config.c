#include "config/config.h"

#include <ctype.h>
#include <errno.h>
#include <ini.h>
#include <libgen.h>
#include <string.h>

#include "base/error.h"
#include "config/keys.h"
#include "text/lines.h"

struct reader {
    struct sg_draft *draft;
    struct sg_lines *lines;
    int result;
};

void sg_config_free(struct sg_config *config)
{
    for (size_t list = 0; list < SG_LIST_COUNT; list++)
        sg_prefixes_cleanup(&config->lists[list]);
    free(config);
}

/* inih would ignore it. */
static bool has_text_after_section(const char *line)
{
    const char *end = line[strspn(line, " \t")] == '[' ? strchr(line, ']') : NULL;

    return end && !strchr("#;", end[1 + strspn(end + 1, " \t")]);
}

/* inih reads through this, which is how a key's line is known. */
static char *next_line(char *buffer, int size, void *context)
{
    struct reader *reader = context;
    size_t length;
    char *line;

    if (reader->result)
        return NULL;
    int got = sg_lines_next(reader->lines, &line, &length);

    if (got <= 0) {
        reader->result = got;
        return NULL;
    }
    reader->draft->line = sg_lines_number(reader->lines);
    if (length + 2 > (size_t)size)
        reader->result = sg_fail(E2BIG,
                                 "a line has at most %d bytes; repeat the key, or use a list "
                                 "file",
                                 SG_CONFIG_LINE_MAX);
    else if (strlen(line) != length)
        reader->result = sg_fail(EINVAL, "this is not text; save the file as UTF-8");
    else if (has_text_after_section(line))
        reader->result = sg_fail(EINVAL, "text follows the section's name; put it on its own line");
    else
        snprintf(buffer, (size_t)size, "%s\n", line);
    return reader->result ? NULL : buffer;
}

static int on_key(void *context, const char *section, const char *name, const char *value)
{
    struct reader *reader = context;
    int length = (int)strlen(value);
    int quoted = length >= 2 && strchr("\"'", *value) && value[length - 1] == *value;
    SG_AUTO(free) char *bare = sg_format("%.*s", length - 2 * quoted, value + quoted);
    SG_AUTO(free) char *title = sg_format("%s", section + strspn(section, " \t"));

    for (size_t end = strlen(title); end && isblank((unsigned char)title[end - 1]); end--)
        title[end - 1] = 0;
    reader->result = sg_draft_assign(reader->draft, title, name, bare);
    return !reader->result;
}

static int read_file(struct sg_draft *draft, const char *path)
{
    SG_AUTO(sg_lines) struct sg_lines *lines = NULL;
    SG_AUTO(free) char *copy = sg_format("%s", path);
    int result = sg_lines_open(path, SG_CONFIG_FILE_MAX, false, &lines);
    struct reader reader = {draft, lines, 0};

    if (result)
        return result;
    ini_allow_multiline = false; /* so that keys may be indented */
    ini_inline_comment_prefixes = "#;";
    ini_max_line = SG_CONFIG_LINE_MAX + 2;
    ini_stop_on_first_error = true;
    draft->folder = dirname(copy);
    if (ini_parse_stream(next_line, &reader, on_key, &reader) && !reader.result)
        reader.result = sg_fail(EINVAL, "this is neither `[section]` nor `key = value`; start a "
                                        "comment with #");
    draft->folder = NULL;
    return reader.result ? sg_fail_in(reader.result, "%s line %zu", path, draft->line ?: 1) : 0;
}

static int apply_override(struct sg_draft *draft, const char *assignment)
{
    SG_AUTO(free) char *copy = sg_format("%s", assignment);
    char *value = copy, *name = strsep(&value, "="), *section = strsep(&name, ".");
    int result = name && value
                     ? sg_draft_assign(draft, section, name, value)
                     : sg_fail(EINVAL, "write it as SECTION.KEY=VALUE, such as policy.mode=block");

    return result ? sg_fail_in(result, "on the command line") : 0;
}

int sg_config_load(const struct sg_config_source *source, struct sg_config **out)
{
    SG_AUTO(sg_config) struct sg_config *config = sg_alloc(1, sizeof(*config));
    struct sg_draft draft = {.config = config};

    sg_draft_begin(&draft);
    int result = source->path ? read_file(&draft, source->path) : 0;

    draft.line = 0;
    for (size_t i = 0; i < source->override_count && !result; i++)
        result = apply_override(&draft, source->overrides[i]);
    if (result)
        return result;
    result = sg_draft_finish(&draft);
    if (result)
        return draft.line ? sg_fail_in(result, "%s line %zu", source->path, draft.line) : result;
    *out = SG_TAKE(config);
    return 0;
}

int sg_config_check_classes(const struct sg_settings *settings, const struct sg_live_model *model)
{
    for (unsigned i = 0; i < settings->policy.class_count; i++) {
        const char *name = settings->policy.classes[i].class;

        if (sg_live_model_class(model, name) < 0 && !sg_is_shipped_class(name))
            return sg_fail(EINVAL, "the model has no class '%s'; correct or remove [class %s]",
                           name, name);
    }
    return 0;
}
