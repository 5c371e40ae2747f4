#include "admin/text.h"

#include "base/memory.h"

void admin_append_printable(tm_buf *out, tm_str text) {
    /* Quotation marks, backslashes and tabs are harmless here, and common in records. */
    size_t start = 0;
    for (size_t i = 0; i < text.size; i++) {
        char letter = text.data[i];
        if (letter != '"' && letter != '\\' && letter != '\t') continue;
        tm_buf_append_escaped(out, (tm_str){text.data + start, i - start});
        tm_buf_append(out, &letter, 1);
        start = i + 1;
    }
    tm_buf_append_escaped(out, start == 0 ? text : (tm_str){text.data + start, text.size - start});
}

const char *admin_printable(tm_arena *arena, tm_str text) {
    tm_buf shown = {0};
    admin_append_printable(&shown, text);
    const char *copy = tm_arena_copy(arena, shown.data, shown.size + 1);
    tm_buf_free(&shown);
    return copy;
}

const char *admin_plural(int64_t count) {
    return count == 1 ? "" : "s";
}

const char *admin_bytes_text(tm_arena *arena, int64_t bytes) {
    if (bytes < 1024) return tm_arena_format(arena, "%d B", (int)bytes).data;
    double size = (double)bytes / 1024;
    const char *unit = "KMGTPE";
    for (; size >= 1024; unit++) size /= 1024;
    return tm_arena_format(arena, "%.1f %ciB", size, *unit).data;
}

tm_str admin_join_ids(tm_arena *arena, const int32_t *ids, int32_t count) {
    tm_buf text = {0};
    TM_EACH (id, ids, count) tm_buf_format(&text, "%s%d", id > ids ? "," : "", *id);
    tm_str joined = tm_arena_format(arena, "%s", text.size > 0 ? (const char *)text.data : "");
    tm_buf_free(&text);
    return joined;
}

json_t *admin_json_text(tm_str text) {
    if (text.data == NULL) return json_null();
    json_t *value = json_stringn(text.data, text.size);
    if (value != NULL) return value;
    tm_buf shown = {0};
    admin_append_printable(&shown, text);
    value = json_string((const char *)shown.data);
    tm_buf_free(&shown);
    return value;
}

json_t *admin_json_offset(int64_t offset) {
    return offset < 0 ? json_null() : json_integer(offset);
}

json_t *admin_json_ids(const int32_t *ids, int32_t count) {
    json_t *array = json_array();
    TM_EACH (id, ids, count) json_array_append_new(array, json_integer(*id));
    return array;
}

static int append_piece(const char *text, size_t size, void *out) {
    tm_buf_append(out, text, size);
    return 0;
}

void admin_append_json(tm_buf *out, const json_t *value, size_t flags) {
    (void)json_dump_callback(value, append_piece, out, flags);
}
