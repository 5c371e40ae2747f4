#define ZLIB_CONST
#include <lz4frame.h>
#include <snappy-c.h>
#include <zlib.h>
#include <zstd.h>

#include "base/memory.h"
#include "wire/compression.h"
#include "wire/primitives.h"

enum {
    ROOM_BYTES_MIN = 256 * 1024, /* With less, the codecs copy through buffers of their own. */
    KEPT_BYTES_MAX = 8 << 20,    /* Of the buffer, and of zstd's context, between batches. */
    SNAPPY_RATIO_MAX = 22,       /* Its longest copy makes 64 bytes from 3. */
    ZSTD_RATIO_USUAL = 4,
    ZSTD_AT_FLAGS = 4,
    ZSTD_FLAG_NO_WINDOW = 0x20,
    ZSTD_AT_WINDOW = 5,
    ZSTD_WINDOW_128_MIB = (27 - 10) << 3, /* The most that clients' streams will hold. */
    LZ4_AT_FLAGS = 4,
    LZ4_FLAG_INDEPENDENT = 0x20,
    LZ4_FLAG_DICTIONARY = 0x01,
};

static const char too_large[] = "the records are too large once decompressed";

struct wire_scratch {
    z_stream *gzip;
    LZ4F_dctx *lz4;
    ZSTD_DCtx *zstd;
    tm_buf buffer; /* The window is its tail. */
    uint64_t total;

    /* The stream in progress. */
    wire_codec codec;
    wire_reader in;
    size_t allowance; /* The bytes that it may still produce. */
    bool started, in_frame, ended;
};

wire_scratch *wire_scratch_new(void) {
    return TM_NEW(wire_scratch);
}

void wire_scratch_free(wire_scratch *scratch) {
    if (scratch == NULL) return;
    if (scratch->gzip != NULL) inflateEnd(scratch->gzip);
    free(scratch->gzip);
    LZ4F_freeDecompressionContext(scratch->lz4);
    ZSTD_freeDCtx(scratch->zstd);
    tm_buf_free(&scratch->buffer);
    free(scratch);
}

static size_t room_in(const tm_buf *buffer) {
    return tm_min_size(buffer->capacity - buffer->size, WIRE_WINDOW_BYTES);
}

static bool starts_with(const wire_reader *in, const void *magic, size_t size) {
    return wire_left(in) >= size && memcmp(in->at, magic, size) == 0;
}

/* Each step function adds to the buffer, or ends or fails the stream, or at least consumes input.
 */

/* ISA-L is quicker, but takes Huffman tables that zlib, and so most consumers, refuse. */
static void step_gzip(wire_scratch *s) {
    if (s->gzip == NULL) {
        s->gzip = TM_NEW(z_stream);
        int rc = inflateInit2(s->gzip, WIRE_GZIP_WINDOW_BITS);
        TM_ASSERT(rc == Z_OK);
    }
    if (!s->in_frame) inflateReset(s->gzip);
    s->gzip->next_in = s->in.at;
    s->gzip->avail_in = (uInt)wire_left(&s->in);
    s->gzip->next_out = s->buffer.data + s->buffer.size;
    s->gzip->avail_out = (uInt)room_in(&s->buffer);
    int rc = inflate(s->gzip, Z_NO_FLUSH);
    s->in_frame = rc != Z_STREAM_END;
    if (s->in_frame && (rc != Z_OK || s->gzip->avail_out > 0)) {
        wire_reader_fail(&s->in, "the gzip data is damaged");
        return;
    }
    s->buffer.size = (size_t)(s->gzip->next_out - s->buffer.data);
    s->in.at = s->gzip->next_in;
    s->ended = !s->in_frame && wire_left(&s->in) == 0;
}

static void inflate_snappy_block(wire_scratch *s, const uint8_t *block, size_t block_size) {
    static const char damaged[] = "the snappy data is damaged";
    size_t size = 0;
    if (block == NULL ||
        snappy_uncompressed_length((const char *)block, block_size, &size) != SNAPPY_OK ||
        size > block_size * SNAPPY_RATIO_MAX) {
        s->in.problem = damaged;
    } else if (size > s->allowance) {
        s->in.problem = too_large;
    } else {
        char *room = (char *)tm_buf_extend(&s->buffer, size);
        if (snappy_uncompress((const char *)block, block_size, room, &size) != SNAPPY_OK)
            s->in.problem = damaged;
    }
}

static void step_snappy(wire_scratch *s) {
    if (starts_with(&s->in, WIRE_XERIAL_HEADER, WIRE_XERIAL_MAGIC_BYTES)) {
        s->in_frame = true;
        wire_take(&s->in, WIRE_XERIAL_MAGIC_BYTES);
        /* Java refuses a version below 1, and looks no further. */
        if ((int32_t)(wire_read_u64(&s->in) >> 32) < 1)
            s->in.problem = "the snappy data has a bad header";
    } else {
        size_t size = s->in_frame ? wire_read_u32(&s->in) : wire_left(&s->in);
        inflate_snappy_block(s, wire_take(&s->in, size), size);
    }
    s->ended = wire_left(&s->in) == 0;
}

static void step_lz4(wire_scratch *s) {
    static const char damaged[] = "the lz4 data is damaged";
    if (!s->started) {
        if (!starts_with(&s->in, "\x04\x22\x4d\x18", 4) || wire_left(&s->in) <= LZ4_AT_FLAGS) {
            wire_reader_fail(&s->in, damaged);
            return;
        }
        /* No Java consumer could read it. */
        uint8_t flags = s->in.at[LZ4_AT_FLAGS];
        if ((flags & (LZ4_FLAG_INDEPENDENT | LZ4_FLAG_DICTIONARY)) != LZ4_FLAG_INDEPENDENT) {
            wire_reader_fail(&s->in, "lz4 blocks must be independent, and use no dictionary");
            return;
        }
        if (s->lz4 == NULL) LZ4F_createDecompressionContext(&s->lz4, LZ4F_VERSION);
        TM_ASSERT(s->lz4 != NULL);
    }
    size_t made = room_in(&s->buffer);
    size_t used = wire_left(&s->in);
    size_t hint =
        LZ4F_decompress(s->lz4, s->buffer.data + s->buffer.size, &made, s->in.at, &used, NULL);
    s->in_frame = hint != 0;
    if (LZ4F_isError(hint) || (s->in_frame ? made + used == 0 : used < wire_left(&s->in))) {
        wire_reader_fail(&s->in, damaged);
        return;
    }
    s->buffer.size += made;
    s->in.at += used;
    s->ended = !s->in_frame;
}

/* The library may also read formats from before 1.0, which clients do not. And it heeds no limit on
 * the window if it has the whole frame, and room for all that comes of it. */
static bool starts_readable_zstd_frame(const wire_reader *in) {
    return starts_with(in, "\x28\xb5\x2f\xfd", 4) && wire_left(in) > ZSTD_AT_WINDOW &&
           ((in->at[ZSTD_AT_FLAGS] & ZSTD_FLAG_NO_WINDOW) != 0 ||
            in->at[ZSTD_AT_WINDOW] <= ZSTD_WINDOW_128_MIB);
}

static bool starts_skippable_zstd_frame(const wire_reader *in) {
    return wire_left(in) >= 4 && (__builtin_bswap32(tm_load_be32(in->at)) &
                                  ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
}

/* In one call, which spares zstd its copies, if the result is likely to fit the window. */
static bool inflate_zstd_whole(wire_scratch *s) {
    size_t room = room_in(&s->buffer);
    if (wire_left(&s->in) > room / ZSTD_RATIO_USUAL ||
        ZSTD_findFrameCompressedSize(s->in.at, wire_left(&s->in)) != wire_left(&s->in))
        return false;
    size_t size = ZSTD_decompressDCtx(s->zstd, s->buffer.data, room, s->in.at, wire_left(&s->in));
    if (ZSTD_isError(size)) return false;
    s->buffer.size = size;
    return true;
}

static void step_zstd(wire_scratch *s) {
    static const char damaged[] = "the zstd data is damaged";
    if (!s->in_frame && !starts_readable_zstd_frame(&s->in) &&
        !(s->started && starts_skippable_zstd_frame(&s->in))) {
        wire_reader_fail(&s->in, "the zstd data is damaged, or needs a window above 128 MiB");
        return;
    }
    if (!s->started) {
        if (s->zstd == NULL) s->zstd = ZSTD_createDCtx();
        TM_ASSERT(s->zstd != NULL);
        s->ended = inflate_zstd_whole(s);
        if (s->ended) return;
        ZSTD_DCtx_reset(s->zstd, ZSTD_reset_session_only);
    }
    ZSTD_inBuffer in = {.src = s->in.at, .size = wire_left(&s->in)};
    ZSTD_outBuffer out = {.dst = s->buffer.data + s->buffer.size, .size = room_in(&s->buffer)};
    size_t hint = ZSTD_decompressStream(s->zstd, &out, &in);
    if (ZSTD_isError(hint) || in.pos + out.pos == 0) {
        wire_reader_fail(&s->in, damaged);
        return;
    }
    s->buffer.size += out.pos;
    s->in.at += in.pos;
    s->in_frame = hint != 0;
    s->ended = !s->in_frame && wire_left(&s->in) == 0;
}

static void step(wire_scratch *s) {
    size_t before = s->buffer.size;
    tm_buf_reserve(&s->buffer, s->started ? ROOM_BYTES_MIN : WIRE_WINDOW_BYTES);
    switch (s->codec) {
    case WIRE_CODEC_GZIP: step_gzip(s); break;
    case WIRE_CODEC_SNAPPY: step_snappy(s); break;
    case WIRE_CODEC_LZ4: step_lz4(s); break;
    case WIRE_CODEC_ZSTD: step_zstd(s); break;
    default: wire_reader_fail(&s->in, "the compression type is unknown");
    }
    s->started = true;
    size_t made = s->buffer.size - before;
    s->total += tm_max_size(made, 1);
    if (made > s->allowance) wire_reader_fail(&s->in, too_large);
    if (s->in.problem == NULL) {
        s->allowance -= made;
    } else {
        s->buffer.size = before;
        s->ended = true;
    }
}

void wire_inflate_trim(wire_scratch *scratch) {
    if (scratch->buffer.capacity > KEPT_BYTES_MAX) tm_buf_free(&scratch->buffer);
    if (scratch->codec == WIRE_CODEC_ZSTD && ZSTD_sizeof_DCtx(scratch->zstd) > KEPT_BYTES_MAX) {
        ZSTD_freeDCtx(scratch->zstd);
        scratch->zstd = NULL;
    }
    /* In some lz4 releases a reset leaves behind the size that an unfinished frame still owed. */
    if (scratch->codec == WIRE_CODEC_LZ4 && scratch->in_frame) {
        LZ4F_freeDecompressionContext(scratch->lz4);
        scratch->lz4 = NULL;
    }
}

wire_window wire_inflate_start(wire_scratch *scratch, wire_codec codec, tm_bytes input,
                               size_t inflated_bytes_max) {
    wire_inflate_trim(scratch);
    scratch->codec = codec;
    scratch->in = wire_reader_of(input);
    scratch->allowance = inflated_bytes_max;
    scratch->started = scratch->in_frame = scratch->ended = false;
    if (codec == WIRE_CODEC_NONE || input.size == 0)
        return (wire_window){scratch->in.at, scratch->in.end, NULL};
    scratch->buffer.size = 0;
    const uint8_t *start = tm_buf_reserve(&scratch->buffer, WIRE_WINDOW_BYTES);
    return (wire_window){start, start, scratch};
}

void wire_inflate_more(wire_window *window, size_t wanted) {
    wire_scratch *s = window->source;
    s->buffer.size = wire_window_size(window);
    memmove(s->buffer.data, window->at, s->buffer.size);
    while (s->buffer.size < wanted && !s->ended) step(s);
    *window = (wire_window){s->buffer.data, s->buffer.data + s->buffer.size, s->ended ? NULL : s};
}

const char *wire_inflate_problem(const wire_scratch *scratch) {
    return scratch->in.problem;
}

uint64_t wire_inflate_total(const wire_scratch *scratch) {
    return scratch->total;
}

bool wire_inflate_hit_limit(const wire_scratch *scratch) {
    return scratch->in.problem == too_large;
}
