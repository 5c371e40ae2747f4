#include "base/uuid.h"

enum { TEXT_LENGTH = 22, BITS = 128 };
static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

tm_uuid tm_uuid_from_random(uint64_t high, uint64_t low) {
    tm_uuid id;
    tm_store_be64(id.bytes, high);
    tm_store_be64(id.bytes + 8, low);
    id.bytes[0] &= 0x7f; /* A leading dash would read as a flag on a command line. */
    id.bytes[6] = (id.bytes[6] & 0x0f) | 0x40;
    id.bytes[8] = (id.bytes[8] & 0x3f) | 0x80;
    return id;
}

tm_uuid_text tm_uuid_format(tm_uuid id) {
    tm_uuid_text out = {0};
    for (unsigned i = 0; i < TEXT_LENGTH; i++) {
        unsigned digit = 0;
        for (unsigned bit = i * 6; bit < i * 6 + 6; bit++) {
            digit = digit << 1 | (bit < BITS ? id.bytes[bit / 8] >> (7 - bit % 8) & 1U : 0);
        }
        out.text[i] = alphabet[digit];
    }
    return out;
}

bool tm_uuid_parse(tm_str text, tm_uuid *out) {
    if (text.size != TEXT_LENGTH) return false;
    tm_uuid id = {0};
    for (unsigned bit = 0; bit < BITS; bit++) {
        const char *digit = memchr(alphabet, text.data[bit / 6], sizeof alphabet - 1);
        if (digit == NULL) return false;
        id.bytes[bit / 8] |= ((unsigned)(digit - alphabet) >> (5 - bit % 6) & 1U) << (7 - bit % 8);
    }
    *out = id;
    return true;
}
