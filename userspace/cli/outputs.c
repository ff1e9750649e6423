#include "cli/outputs.h"

#include <libgen.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "reports/html.h"

/* The path without links and dots, as far as its folder exists. */
static char *settled(const char *path)
{
    SG_AUTO(free) char *for_folder = sg_format("%s", path);
    SG_AUTO(free) char *for_name = sg_format("%s", path);
    const char *folder = dirname(for_folder);
    SG_AUTO(free) char *real = realpath(folder, NULL);

    return sg_format("%s/%s", real ?: folder, basename(for_name));
}

bool sg_same_file(const char *one, const char *other)
{
    struct stat a, b;

    if (!one || !other)
        return false;
    if (!stat(one, &a) && !stat(other, &b))
        return a.st_dev == b.st_dev && a.st_ino == b.st_ino && !S_ISCHR(a.st_mode);

    SG_AUTO(free) char *first = settled(one);
    SG_AUTO(free) char *second = settled(other);

    return !strcmp(first, second);
}

static bool starts_with(const char *path, const char *start)
{
    SG_AUTO(fclose) FILE *file = fopen(path, "re");

    while (file && *start && fgetc(file) == *start)
        start++;
    return !*start;
}

void sg_output_check(struct argp_state *state, enum sg_output_kind kind, const char *path)
{
    static const struct {
        const char *name, *mark, *start;
    } kinds[] = {
        [SG_OUTPUT_EVE] = {"log of a replay", SG_FILE_EVE, NULL},
        [SG_OUTPUT_CAPTURE] = {"capture of dropped packets", SG_FILE_CAPTURE, NULL},
        [SG_OUTPUT_PAGE] = {"report", NULL, SG_HTML_START},
        [SG_OUTPUT_SOURCE] = {"output of compile", NULL, "/*\n * An XGBoost model as C"},
    };
    struct stat status;

    if (stat(path, &status) || !S_ISREG(status.st_mode) || !status.st_size)
        return;
    if (kinds[kind].mark ? !sg_file_is_marked(path, kinds[kind].mark)
                         : !starts_with(path, kinds[kind].start))
        argp_failure(state, argp_err_exit_status, 0,
                     "%s exists, and is no earlier %s; name another file, or remove it first", path,
                     kinds[kind].name);
}

void sg_output_check_report(struct argp_state *state, const char *path, const char *folder)
{
    if (!path)
        return;
    SG_AUTO(free) char *copy = sg_format("%s", path);

    if (!strcmp(path, "-"))
        argp_error(state, "the results need standard output; give --report a file");
    if (sg_same_file(path, folder) ||
        (sg_same_file(dirname(copy), folder) && !strcasestr(strrchr(path, '/') ?: path, ".htm")))
        argp_error(state, "the model goes to %s; give --report a name that ends in .html", folder);
    sg_output_check(state, SG_OUTPUT_PAGE, path);
}
