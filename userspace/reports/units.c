#include "reports/units.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/memory.h"

struct sg_label sg_label_count(uint64_t count)
{
    struct sg_label label = {0};
    char digits[24], *out = label.text;
    int length = snprintf(digits, sizeof(digits), "%" PRIu64, count);

    for (int i = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            *out++ = ',';
        *out++ = digits[i];
    }
    return label;
}

struct sg_label sg_label_short(double value)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P", "E"};
    struct sg_label label;
    size_t power = 0;

    for (; fabs(value) >= 999.5 && power + 1 < SG_COUNT(prefixes); power++)
        value /= 1000;
    snprintf(label.text, sizeof(label.text), "%.3g%s", value, prefixes[power]);
    return label;
}

struct sg_label sg_label_duration(double seconds)
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"d", 86400}, {"h", 3600}, {"min", 60}, {"s", 1}};
    struct sg_label label;

    for (size_t i = 0; i + 1 < SG_COUNT(units); i++) {
        double large = floor(round(seconds) / units[i].seconds);
        double small = floor(fmod(round(seconds), units[i].seconds) / units[i + 1].seconds);

        if (large < 1)
            continue;
        snprintf(label.text, sizeof(label.text), small ? "%.0f %s %.0f %s" : "%.0f %s", large,
                 units[i].name, small, units[i + 1].name);
        return label;
    }
    if (seconds > 0 && seconds < 0.9995)
        snprintf(label.text, sizeof(label.text), "%.3g ms", seconds * 1000);
    else
        snprintf(label.text, sizeof(label.text), "%.2g s", seconds);
    return label;
}

struct sg_label sg_label_time(uint64_t time_ns)
{
    time_t seconds = (time_t)(time_ns / SG_NS_PER_SECOND);
    struct sg_label label = {0};
    struct tm parts;

    strftime(label.text, sizeof(label.text), "%F %T", gmtime_r(&seconds, &parts));
    return label;
}
