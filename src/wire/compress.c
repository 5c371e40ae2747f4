#define ZLIB_CONST
#include <lz4frame.h>
#include <snappy-c.h>
#include <zlib.h>
#include <zstd.h>

#include "wire/compression.h"

enum { GZIP_MEMORY_LEVEL = 8, XERIAL_BLOCK_BYTES = 32 * 1024 };

static void compress_gzip(tm_bytes input, tm_buf *out) {
    z_stream stream = {0};
    int rc = deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, WIRE_GZIP_WINDOW_BITS,
                          GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY);
    TM_ASSERT(rc == Z_OK);
    stream.next_in = input.data;
    stream.avail_in = (uInt)input.size;
    stream.avail_out = (uInt)deflateBound(&stream, input.size);
    stream.next_out = tm_buf_reserve(out, stream.avail_out);
    rc = deflate(&stream, Z_FINISH);
    TM_ASSERT(rc == Z_STREAM_END);
    out->size += stream.total_out;
    deflateEnd(&stream);
}

static void compress_snappy(tm_bytes input, tm_buf *out) {
    tm_buf_append(out, WIRE_XERIAL_HEADER, WIRE_XERIAL_HEADER_BYTES);
    for (size_t done = 0; done < input.size; done += XERIAL_BLOCK_BYTES) {
        size_t step = tm_min_size(input.size - done, XERIAL_BLOCK_BYTES);
        size_t size = snappy_max_compressed_length(step);
        uint8_t *room = tm_buf_reserve(out, 4 + size);
        snappy_status status =
            snappy_compress((const char *)input.data + done, step, (char *)room + 4, &size);
        TM_ASSERT(status == SNAPPY_OK);
        tm_store_be32(room, (uint32_t)size);
        out->size += 4 + size;
    }
}

static void compress_lz4(tm_bytes input, tm_buf *out) {
    /* Java reads only independent blocks. */
    LZ4F_preferences_t preferences = {
        .frameInfo = {.blockSizeID = LZ4F_max64KB, .blockMode = LZ4F_blockIndependent}};
    size_t room = LZ4F_compressFrameBound(input.size, &preferences);
    size_t size =
        LZ4F_compressFrame(tm_buf_reserve(out, room), room, input.data, input.size, &preferences);
    TM_ASSERT(!LZ4F_isError(size));
    out->size += size;
}

static void compress_zstd(tm_bytes input, tm_buf *out) {
    size_t room = ZSTD_compressBound(input.size);
    size_t size =
        ZSTD_compress(tm_buf_reserve(out, room), room, input.data, input.size, ZSTD_CLEVEL_DEFAULT);
    TM_ASSERT(!ZSTD_isError(size));
    out->size += size;
}

void wire_compress(wire_codec codec, tm_bytes input, tm_buf *out) {
    TM_ASSERT(input.size <= INT32_MAX);
    switch (codec) {
    case WIRE_CODEC_GZIP: compress_gzip(input, out); return;
    case WIRE_CODEC_SNAPPY: compress_snappy(input, out); return;
    case WIRE_CODEC_LZ4: compress_lz4(input, out); return;
    case WIRE_CODEC_ZSTD: compress_zstd(input, out); return;
    case WIRE_CODEC_NONE: break;
    }
    TM_UNREACHABLE();
}
