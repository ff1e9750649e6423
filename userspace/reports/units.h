/* Numbers and times for people. The text lives until the end of the statement that asks for it. */
#pragma once

#include <stdint.h>

struct sg_label {
    char text[40];
};

/* 1,234,567 */
struct sg_label sg_label_count(uint64_t count);

/* Three digits: 0.25, 999, 12.3k, 4M */
struct sg_label sg_label_short(double value);

/* 250 ms, 4.2 s, 10 min, 3 h 20 min, 12 d */
struct sg_label sg_label_duration(double seconds);

/* Nanoseconds since 1970, in UTC: 2027-01-02 10:20:21 */
struct sg_label sg_label_time(uint64_t time_ns);
