#include "config/replica_list.h"

#include "config/text.h"

static bool is_all(tm_str list) {
    return tm_str_is(config_trim(list), "*");
}

static bool parse_item(tm_str item, int64_t *partition, int64_t *broker) {
    tm_str left, right;
    return config_split(item, ':', &left, &right) &&
           config_parse_integer(left, 0, INT32_MAX, partition) &&
           config_parse_integer(right, 0, INT32_MAX, broker);
}

bool config_replica_list_is_valid(tm_str list) {
    if (list.data == NULL) return false;
    if (is_all(list)) return true;
    int64_t partition = 0, broker = 0;
    for (tm_str item; config_next_item(&list, &item);) {
        if (!parse_item(item, &partition, &broker)) return false;
    }
    return true;
}

void config_replica_list_mark(tm_str list, int32_t broker, bool *listed, int32_t count) {
    if (is_all(list)) {
        for (int32_t index = 0; index < count; index++) listed[index] = true;
        return;
    }
    int64_t index = 0, id = 0;
    for (tm_str item; config_next_item(&list, &item);) {
        if (parse_item(item, &index, &id) && id == broker && index < count) listed[index] = true;
    }
}
