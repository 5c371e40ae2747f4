/* The process's log: one line an event, fixed text to search for and values as fields. Safe on any
 * thread. Each call site may write a burst of lines a second; the rest are counted. */
#pragma once

#include "base/bytes.h"

typedef enum {
    TM_LEVEL_DEBUG,
    TM_LEVEL_INFO,
    TM_LEVEL_WARN,
    TM_LEVEL_ERROR,
    TM_LEVEL_OFF
} tm_log_level;

typedef struct {
    const char *key;
    bool is_number;
    int64_t number;
    tm_str text;
} tm_log_field;

typedef struct {
    int64_t second;
    int32_t written, suppressed;
} tm_log_site;

/* Receives each event in place of standard error, unlimited and without a time or newline. */
typedef void tm_log_sink(void *context, tm_log_level level, const char *line);

void tm_log_set_level(tm_log_level level);
void tm_log_set_json(bool json); /* Before other threads start. */
void tm_log_set_sink(tm_log_sink *sink, void *context);
bool tm_log_enabled(tm_log_level level);
void tm_log_write(tm_log_site *site, tm_log_level level, const tm_log_field *fields, size_t count);

#define TM_I64(name, value)                                                                        \
    { .key = (name), .is_number = true, .number = (int64_t)(value) }
#define TM_STR(name, value)                                                                        \
    { .key = (name), .text = tm_str_of(value) } /* A C string. */
#define TM_TEXT(name, value)                                                                       \
    { .key = (name), .text = (value) } /* A tm_str. */

#define TM_LOG(level, ...) TM_LOG_FIELDS(level, __VA_ARGS__, {0})
#define TM_LOG_FIELDS(level, message, ...)                                                         \
    do {                                                                                           \
        static tm_log_site log_site;                                                               \
        if (!tm_log_enabled(level)) break;                                                         \
        const tm_log_field log_fields[] = {{.key = (message)}, __VA_ARGS__};                       \
        tm_log_write(&log_site, level, log_fields, TM_COUNT(log_fields) - 1);                      \
    } while (0)
#define TM_LOG_DEBUG(...) TM_LOG(TM_LEVEL_DEBUG, __VA_ARGS__)
#define TM_LOG_INFO(...) TM_LOG(TM_LEVEL_INFO, __VA_ARGS__)
#define TM_LOG_WARN(...) TM_LOG(TM_LEVEL_WARN, __VA_ARGS__)
#define TM_LOG_ERROR(...) TM_LOG(TM_LEVEL_ERROR, __VA_ARGS__)
