#include "coord/shard.h"

#include "wire/wire.h"

/* Takes one character off UTF-8 text. A byte that starts none counts as U+FFFD. */
static uint32_t take_character(tm_str *text) {
    const uint8_t *bytes = (const uint8_t *)text->data;
    size_t size =
        bytes[0] < 0xc2 || bytes[0] > 0xf4 ? 1 : 2 + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
    uint32_t code = size == 1 ? bytes[0] : bytes[0] & (0x7fU >> size);
    size_t used = 1;
    for (; used < size && used < text->size && (bytes[used] & 0xc0) == 0x80; used++) {
        code = code << 6 | (bytes[used] & 0x3f);
    }
    *text = (tm_str){text->data + used, text->size - used};
    return used < size || (size == 1 && code >= 0x80) ? 0xfffd : code;
}

int32_t coord_partition_for(tm_str id, int32_t partition_count) {
    uint32_t hash = 0;
    while (id.size > 0) {
        uint32_t code = take_character(&id);
        if (code > 0xffff) { /* Java holds it as two surrogates. */
            hash = hash * 31 + 0xd800 + ((code - 0x10000) >> 10);
            code = 0xdc00 + (code & 0x3ff);
        }
        hash = hash * 31 + code;
    }
    int32_t value = (int32_t)hash;
    return (value == INT32_MIN ? 0 : abs(value)) % partition_count;
}

void coord_output_free(coord_output *output) {
    TM_VEC_FREE(&output->records);
    TM_VEC_FREE(&output->replies);
    tm_arena_free(&output->memory);
}
