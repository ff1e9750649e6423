/* Failures: a function returns 0 or a negative errno, and leaves one line for the user behind. */
#pragma once

/* Records this thread's message ("cause; remedy", no full stop). Control characters become '?'. */
void sg_error_set(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Puts "context: " before the recorded message. */
void sg_error_prefix(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The last message recorded on this thread. */
const char *sg_error_message(void);

/* Records a message and gives -code, for a positive errno: `return sg_fail(EINVAL, "...")`. */
#define sg_fail(code, ...)                                                                         \
    ({                                                                                             \
        int sg_code_ = (code);                                                                     \
        sg_error_set(__VA_ARGS__);                                                                 \
        int sg_result_ = -sg_code_;                                                                \
        sg_result_ < 0 ? sg_result_ : -1;                                                          \
    })

/* Adds context to a callee's failure and passes its negative result on. */
#define sg_fail_in(result, ...) (sg_error_prefix(__VA_ARGS__), (result))

/* Prints "siamgate: ..." on standard error, for progress and for faults that are survived. */
void sg_note(const char *format, ...) __attribute__((format(printf, 1, 2)));
