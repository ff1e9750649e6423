#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/controls.h"

#define MESSAGE_SIZE 1024

static _Thread_local char message[MESSAGE_SIZE];

/* File names and cells from users' files end up here; they must not break the line. */
__attribute__((format(printf, 2, 0))) static void format_line(char line[MESSAGE_SIZE],
                                                              const char *format, va_list args)
{
    vsnprintf(line, MESSAGE_SIZE, format, args);
    sg_blank_controls(line);
}

void sg_error_set(const char *format, ...)
{
    char line[MESSAGE_SIZE];
    va_list args;

    va_start(args, format);
    format_line(line, format, args);
    va_end(args);
    memcpy(message, line, strlen(line) + 1);
}

void sg_error_prefix(const char *format, ...)
{
    char context[MESSAGE_SIZE];
    va_list args;

    va_start(args, format);
    format_line(context, format, args);
    va_end(args);
    sg_error_set("%s: %s", context, message);
}

const char *sg_error_message(void)
{
    return message;
}

void sg_note(const char *format, ...)
{
    char line[MESSAGE_SIZE];
    va_list args;

    va_start(args, format);
    format_line(line, format, args);
    va_end(args);
    fprintf(stderr, "siamgate: %s\n", line);
}
