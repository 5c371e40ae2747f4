#include "base/memory.h"
#include "config/setting.h"

const config_pair *config_pairs_find(config_pairs pairs, tm_str name) {
    for (size_t at = pairs.count; at > 0; at--) {
        if (tm_str_equal(pairs.items[at - 1].name, name)) return &pairs.items[at - 1];
    }
    return NULL;
}

bool config_pairs_equal(config_pairs a, config_pairs b) {
    if (a.count != b.count) return false;
    for (size_t at = 0; a.items != b.items && at < a.count; at++) {
        if (!tm_str_equal(a.items[at].name, b.items[at].name)) return false;
        if (!tm_str_equal(a.items[at].value, b.items[at].value)) return false;
    }
    return true;
}

size_t config_pairs_bytes(config_pairs pairs) {
    size_t bytes = 0;
    TM_EACH (pair, pairs.items, pairs.count) bytes += pair->name.size + pair->value.size;
    return bytes;
}
