#include "monitor/metrics.h"

#include <string.h>

#include "base/memory.h"

struct metric {
    const char *name, *type;
    /* The value is status[section][field], or status[section][each member][field] with a label. */
    const char *section, *label, *field;
    const char *help;
};

static const struct metric metrics[] = {
    {"uptime_seconds", "gauge", NULL, NULL, "uptime_seconds", "Time since the daemon started."},
};

static void put_label(FILE *out, const char *name, const char *value)
{
    fprintf(out, "%s=\"", name);
    for (; value && *value; value++) {
        if (*value == '"' || *value == '\\' || *value == '\n')
            fputc('\\', out);
        fputc(*value == '\n' ? 'n' : *value, out);
    }
    fputc('"', out);
}

static void put_sample(FILE *out, const struct metric *metric, const char *member,
                       const json_t *holder)
{
    const json_t *value = metric->field ? json_object_get(holder, metric->field) : holder;

    if (!json_is_number(value) && !json_is_boolean(value))
        return;
    fprintf(out, "siamgate_%s", metric->name);
    if (metric->label) {
        fputc('{', out);
        put_label(out, metric->label, member);
        fputc('}', out);
    }
    fprintf(out, " %.15g\n", json_is_true(value) ? 1 : json_number_value(value));
}

static void put_metric(FILE *out, const struct metric *metric, const json_t *status)
{
    json_t *section = metric->section ? json_object_get(status, metric->section) : (json_t *)status;
    const json_t *member;
    const char *key;
    size_t index;

    fprintf(out, "# HELP siamgate_%s %s\n# TYPE siamgate_%s %s\n", metric->name, metric->help,
            metric->name, metric->type);
    if (!metric->label) {
        put_sample(out, metric, NULL, section);
        return;
    }
    json_object_foreach (section, key, member)
        put_sample(out, metric, key, member);
    json_array_foreach (section, index, member)
        put_sample(out, metric, json_string_value(json_object_get(member, "name")), member);
}

char *sg_metrics_format(const json_t *status)
{
    char *text = NULL;
    size_t size;
    FILE *out = sg_memory_stream(&text, &size);

    for (size_t i = 0; i < SG_COUNT(metrics); i++)
        put_metric(out, &metrics[i], status);
    fclose(out);
    return text;
}
