#include "config/edit.h"

#include <uthash.h>

#include "base/memory.h"
#include "config/text.h"

config_pairs config_pairs_with(config_pairs pairs, tm_str name, tm_str value, tm_arena *arena) {
    config_pair *items = TM_ARENA_NEW(arena, config_pair, pairs.count + 1);
    size_t count = 0;
    TM_EACH (pair, pairs.items, pairs.count) {
        if (!tm_str_equal(pair->name, name)) items[count++] = *pair;
    }
    if (value.data != NULL) items[count++] = (config_pair){name, value};
    return (config_pairs){items, count};
}

/* A list may have thousands of items, so those seen are kept in a table. */
typedef struct {
    UT_hash_handle hh;
} seen_item;

/* Marks the items as seen, and appends to `out`, if it is given, those that were not. */
static void take_new(tm_str list, seen_item **seen, tm_arena *scratch, tm_buf *out) {
    for (tm_str item; config_next_item(&list, &item);) {
        seen_item *entry = NULL;
        HASH_FIND(hh, *seen, item.data, item.size, entry);
        if (entry != NULL) continue;
        entry = TM_ARENA_NEW(scratch, seen_item, 1);
        HASH_ADD_KEYPTR(hh, *seen, item.data, item.size, entry);
        if (out == NULL) continue;
        if (out->size > 0) tm_buf_append(out, ",", 1);
        tm_buf_append(out, item.data, item.size);
    }
}

tm_str config_list_edit(tm_str list, config_operation operation, tm_str items, tm_arena *arena) {
    seen_item *seen = NULL;
    tm_arena scratch = {0};
    tm_buf out = {0};
    if (operation == CONFIG_SUBTRACT) take_new(items, &seen, &scratch, NULL);
    take_new(list, &seen, &scratch, &out);
    if (operation == CONFIG_APPEND) take_new(items, &seen, &scratch, &out);
    tm_str result = tm_arena_str(arena, (tm_str){out.size > 0 ? (char *)out.data : "", out.size});
    HASH_CLEAR(hh, seen);
    tm_arena_free(&scratch);
    tm_buf_free(&out);
    return result;
}
