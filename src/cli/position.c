#include "cli/position.h"

#include <ctype.h>
#include <inttypes.h>
#include <time.h>

#include "config/text.h"

static bool parse_age(tm_str text, int64_t *ms) {
    static const char units[] = "smhd";
    static const int64_t seconds[] = {1, 60, 3600, 86400};
    const char *unit = text.size > 0 ? strchr(units, text.data[text.size - 1]) : NULL;
    int64_t count = 0;
    if (unit == NULL ||
        !config_parse_integer((tm_str){text.data, text.size - 1}, 0, INT32_MAX, &count))
        return false;
    *ms = tm_max(admin_wall_us() / 1000 - count * seconds[unit - units] * 1000, 0);
    return true;
}

/* RFC 3339. The zone is required: guessing it would silently pick other records. */
static bool parse_time(const char *text, int64_t *ms) {
    struct tm parts = {0};
    const char *at = strptime(text, "%Y-%m-%d", &parts);
    if (at == NULL || (*at != 'T' && *at != ' ')) return false;
    at = strptime(at + 1, "%H:%M", &parts);
    if (at != NULL && *at == ':') at = strptime(at, ":%S", &parts);
    if (at == NULL) return false;
    int64_t fraction = 0;
    if (*at == '.') {
        at++;
        for (int scale = 100; isdigit((unsigned char)*at); scale /= 10)
            fraction += (int64_t)(*at++ - '0') * scale;
    }
    at = strptime(at, "%z", &parts);
    if (at == NULL || *at != '\0') return false;
    int64_t zone = parts.tm_gmtoff;
    int day = parts.tm_mday;
    *ms = (timegm(&parts) - zone) * 1000 + fraction;
    return parts.tm_mday == day && *ms >= 0; /* timegm moves February 30 into March. */
}

tm_rc cli_position_parse(cli_args *args, const cli_option *option, admin_position *out,
                         tm_error *err) {
    tm_str text = tm_str_of(cli_text(args, option));
    int64_t value = 0;
    if (config_is_word(text, "beginning") || config_is_word(text, "earliest")) {
        *out = (admin_position){ADMIN_AT_BEGINNING};
    } else if (config_is_word(text, "end") || config_is_word(text, "latest")) {
        *out = (admin_position){ADMIN_AT_END};
    } else if (config_parse_integer(text, -INT64_MAX, INT64_MAX, &value)) {
        *out = text.data[0] == '-' ? (admin_position){ADMIN_BEFORE_END, -value}
                                   : (admin_position){ADMIN_AT_OFFSET, value};
    } else if (parse_age(text, &value) || parse_time(text.data, &value)) {
        *out = (admin_position){ADMIN_AT_TIME, value};
    } else {
        return cli_reject(args, option, text.data,
                          "beginning, end, an offset, -N for the last N, an age such as 15m, or a "
                          "time with its zone such as 2026-01-31T09:00Z",
                          err);
    }
    return TM_OK;
}

tm_rc cli_check_partition(const wire_metadata_response_topic *topic, int64_t partition,
                          tm_error *err) {
    if (partition < topic->partitions_count) return TM_OK;
    return tm_fail(err, TM_NOT_FOUND,
                   "the topic has no partition %" PRId64 ": its %d are numbered from 0", partition,
                   topic->partitions_count);
}

tm_rc cli_choose_spans(cli_args *args, const cli_option *partitions,
                       const wire_metadata_response_topic *topic, admin_span **out, size_t *count,
                       tm_error *err) {
    cli_texts given = cli_all(args, partitions);
    bool *is_chosen = TM_ARENA_NEW(&args->arena, bool, topic->partitions_count);
    TM_EACH (text, given.items, given.count) {
        int64_t partition = strtoll(*text, NULL, 10);
        TM_TRY(cli_check_partition(topic, partition, err));
        is_chosen[partition] = true;
    }
    *out = TM_ARENA_NEW(&args->arena, admin_span, topic->partitions_count);
    *count = 0;
    for (int32_t i = 0; i < topic->partitions_count; i++) {
        if (given.count == 0 || is_chosen[i]) (*out)[(*count)++] = (admin_span){topic->name, i};
    }
    return TM_OK;
}
