/* Each entry and snapshot lies in an envelope: version:uint32 size:uint32 hash:uint64
 * checksum:uint64 and the bytes, padded to a multiple of eight. */
#pragma once

enum {
    ENVELOPE_VERSION = 0,
    ENVELOPE_SIZE_AT = 4,
    ENVELOPE_HASH_AT = 8,
    ENVELOPE_CHECKSUM_AT = 16,
    ENVELOPE_HEADER_BYTES = 24,
};
