#include "meta/topic_name.h"

#include "base/buf.h"

static bool is_allowed(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '.' ||
           c == '_' || c == '-';
}

tm_rc meta_topic_name_check(tm_str name, tm_error *err) {
    if (name.size == 0) return tm_fail(err, TM_INVALID, "Topic name is invalid: it is empty");
    if (tm_str_is(name, ".") || tm_str_is(name, "..")) {
        return tm_fail(err, TM_INVALID, "Topic name is invalid: it cannot be '.' or '..'");
    }
    if (name.size > META_TOPIC_NAME_MAX) {
        return tm_fail(err, TM_INVALID, "Topic name is invalid: its length is %zu, above %d",
                       name.size, META_TOPIC_NAME_MAX);
    }
    for (size_t at = 0; at < name.size; at++) {
        if (is_allowed(name.data[at])) continue;
        tm_buf shown = {0};
        tm_buf_append_escaped(&shown, (tm_str){name.data, tm_min_size(name.size, 128)});
        tm_fail(
            err, TM_INVALID,
            "Topic name is invalid: '%.*s' may hold only ASCII letters, digits, '.', '_' and '-'",
            (int)shown.size, (const char *)shown.data);
        tm_buf_free(&shown);
        return TM_INVALID;
    }
    return TM_OK;
}

bool meta_topic_is_internal(tm_str name) {
    return tm_str_is(name, "__consumer_offsets") || tm_str_is(name, "__transaction_state");
}

static int folded(char c) {
    return c == '.' ? '_' : (unsigned char)c;
}

int meta_topic_name_compare(tm_str a, tm_str b) {
    for (size_t at = 0; at < a.size && at < b.size; at++) {
        int sign = folded(a.data[at]) - folded(b.data[at]);
        if (sign != 0) return sign;
    }
    return (a.size > b.size) - (a.size < b.size);
}
