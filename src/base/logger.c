#include "base/logger.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>

#include "base/buf.h"

enum { LINES_PER_SECOND_MAX = 50, FIELD_BYTES_MAX = 1024 };

static struct {
    pthread_mutex_t mutex; /* Guards the call sites' counts. */
    _Atomic tm_log_level level;
    bool json;
    tm_log_sink *sink;
    void *sink_context;
} logger = {.mutex = PTHREAD_MUTEX_INITIALIZER, .level = TM_LEVEL_INFO};

void tm_log_set_level(tm_log_level level) {
    logger.level = level;
}

void tm_log_set_json(bool json) {
    logger.json = json;
}

void tm_log_set_sink(tm_log_sink *sink, void *context) {
    logger.sink = sink;
    logger.sink_context = context;
}

bool tm_log_enabled(tm_log_level level) {
    return level >= logger.level;
}

static void format_event(tm_buf *line, const tm_log_field *fields, size_t count) {
    tm_buf_format(line, "%s", fields[0].key);
    for (const tm_log_field *field = fields + 1; field < fields + count; field++) {
        if (field->is_number) {
            tm_buf_format(line, " %s=%" PRId64, field->key, field->number);
            continue;
        }
        tm_buf_format(line, " %s=\"", field->key);
        tm_buf_append_escaped(
            line, (tm_str){field->text.data, tm_min_size(field->text.size, FIELD_BYTES_MAX)});
        tm_buf_format(line, "%s\"", field->text.size > FIELD_BYTES_MAX ? "..." : "");
    }
}

/* Text is escaped as in a plain line first, which leaves only printable characters. */
static void append_json_text(tm_buf *line, tm_str text) {
    tm_buf plain = {0};
    tm_buf_append_escaped(&plain, (tm_str){text.data, tm_min_size(text.size, FIELD_BYTES_MAX)});
    tm_buf_append(line, "\"", 1);
    for (size_t at = 0; at < plain.size; at++) {
        if (plain.data[at] == '\\') {
            tm_buf_append(line, "\\\\", plain.data[at + 1] == 'x' ? 2 : 1);
            at++;
        }
        tm_buf_append(line, &plain.data[at], 1);
    }
    tm_buf_format(line, "%s\"", text.size > FIELD_BYTES_MAX ? "..." : "");
    tm_buf_free(&plain);
}

static void format_json(tm_buf *line, const tm_log_field *fields, size_t count) {
    tm_buf_format(line, "\"message\":");
    append_json_text(line, tm_str_of(fields[0].key));
    for (const tm_log_field *field = fields + 1; field < fields + count; field++) {
        tm_buf_format(line, ",\"%s\":", field->key);
        if (field->is_number) {
            tm_buf_format(line, "%" PRId64, field->number);
        } else {
            append_json_text(line, field->text);
        }
    }
}

/* How many lines were dropped before this one, or -1 to drop it too. */
static int32_t admit(tm_log_site *site, int64_t second) {
    int32_t suppressed = -1;
    pthread_mutex_lock(&logger.mutex);
    if (site->second != second)
        *site = (tm_log_site){.second = second, .suppressed = site->suppressed};
    if (site->written < LINES_PER_SECOND_MAX) {
        site->written++;
        suppressed = site->suppressed;
        site->suppressed = 0;
    } else {
        site->suppressed++;
    }
    pthread_mutex_unlock(&logger.mutex);
    return suppressed;
}

void tm_log_write(tm_log_site *site, tm_log_level level, const tm_log_field *fields, size_t count) {
    static const char *const names[] = {"DEBUG", "INFO", "WARN", "ERROR"};
    tm_buf line = {0};
    if (logger.sink != NULL) {
        format_event(&line, fields, count);
        logger.sink(logger.sink_context, level, (const char *)line.data);
        tm_buf_free(&line);
        return;
    }
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    int32_t suppressed = admit(site, now.tv_sec);
    if (suppressed < 0) return;

    struct tm utc;
    char time_text[32];
    (void)strftime(time_text, sizeof time_text, "%FT%T", gmtime_r(&now.tv_sec, &utc));
    long ms = now.tv_nsec / 1000000;
    if (logger.json) {
        tm_buf_format(&line, "{\"time\":\"%s.%03ldZ\",\"level\":\"%s\",", time_text, ms,
                      names[level]);
        format_json(&line, fields, count);
        if (suppressed > 0) tm_buf_format(&line, ",\"similar_lines_dropped\":%" PRId32, suppressed);
        tm_buf_append(&line, "}", 1);
    } else {
        tm_buf_format(&line, "%s.%03ldZ %-5s ", time_text, ms, names[level]);
        format_event(&line, fields, count);
        if (suppressed > 0) tm_buf_format(&line, " similar_lines_dropped=%" PRId32, suppressed);
    }
    tm_buf_append(&line, "\n", 1);
    (void)fwrite(line.data, 1, line.size, stderr);
    tm_buf_free(&line);
}
