/* Record batches in Kafka's format 2, as they lie in requests and in log files: the header, the
 * checks, and reading and writing the records inside. */
#pragma once

#include "base/buf.h"
#include "base/error.h"
#include "wire/errors.h"

enum {
    WIRE_BATCH_PREFIX_BYTES = 12, /* The base offset, and the length of all that follows it. */
    WIRE_BATCH_HEADER_BYTES = 61,
    WIRE_BATCH_MAGIC = 2,
    WIRE_BATCH_INFLATED_BYTES_MAX = 256 << 20, /* Of one batch's records, once decompressed. */
};

enum { /* Bits of `attributes`. */
       WIRE_BATCH_CODEC_MASK = 0x07,
       WIRE_BATCH_LOG_APPEND_TIME = 0x08,
       WIRE_BATCH_TRANSACTIONAL = 0x10,
       WIRE_BATCH_CONTROL = 0x20,
       WIRE_BATCH_DELETE_HORIZON = 0x40,
};

typedef enum {
    WIRE_CODEC_NONE,
    WIRE_CODEC_GZIP,
    WIRE_CODEC_SNAPPY,
    WIRE_CODEC_LZ4,
    WIRE_CODEC_ZSTD,
} wire_codec;

/* Codec contexts and buffers, made on first use and kept between batches. One for each thread, and
 * for one reader at a time. */
typedef struct wire_scratch wire_scratch;
wire_scratch *wire_scratch_new(void);
void wire_scratch_free(wire_scratch *scratch);

uint32_t wire_crc32c(const void *bytes, size_t size);

/* The header */

typedef struct {
    int64_t base_offset;
    size_t size; /* Of the whole batch, from its first byte. */
    int32_t leader_epoch;
    uint32_t crc;
    uint16_t attributes;
    int32_t last_offset_delta;
    int64_t base_timestamp, max_timestamp;
    int64_t producer_id; /* This, the epoch and the sequence are -1 without idempotence. */
    int16_t producer_epoch;
    int32_t base_sequence;
    int32_t record_count;
} wire_batch;

typedef enum {
    WIRE_BATCH_OK,
    WIRE_BATCH_INCOMPLETE, /* The bytes end too soon. */
    WIRE_BATCH_BAD_LENGTH,
    WIRE_BATCH_BAD_MAGIC,
    WIRE_BATCH_BAD_OFFSETS, /* Negative, or past the largest. */
    WIRE_BATCH_BAD_CRC,
} wire_batch_status;

/* Reads the header at the start of `bytes`. The rest of the batch need not be there. */
TM_MUST_USE wire_batch_status wire_batch_parse(tm_bytes bytes, wire_batch *out);
/* The same, and checks that the whole batch is there and has the right CRC: enough for a batch that
 * a leader has accepted. Other batches may follow it. */
TM_MUST_USE wire_batch_status wire_batch_check(tm_bytes bytes, wire_batch *out);
const char *wire_batch_status_text(wire_batch_status status); /* "the batch has a wrong CRC" */

static inline int64_t wire_batch_last_offset(const wire_batch *batch) {
    return batch->base_offset + batch->last_offset_delta;
}
static inline int64_t wire_batch_end_offset(const wire_batch *batch) {
    return wire_batch_last_offset(batch) + 1;
}
/* Sequences wrap to zero after INT32_MAX. */
static inline int32_t wire_batch_last_sequence(const wire_batch *batch) {
    if (batch->base_sequence < 0) return -1;
    return (int32_t)(((int64_t)batch->base_sequence + batch->last_offset_delta) & INT32_MAX);
}
static inline wire_codec wire_batch_codec(const wire_batch *batch) {
    return (wire_codec)(batch->attributes & WIRE_BATCH_CODEC_MASK);
}

/* Each changes both the bytes of a whole batch and its parsed header. The first leaves the CRC
 * valid; the second computes it again. */
void wire_batch_stamp(uint8_t *bytes, wire_batch *batch, int64_t base_offset, int32_t leader_epoch);
void wire_batch_set_log_append_time(uint8_t *bytes, wire_batch *batch, int64_t now_ms);

/* A producer's batch */

typedef struct {
    size_t batch_bytes_max;    /* max.message.bytes */
    size_t inflated_bytes_max; /* Zero, or more than it, means WIRE_BATCH_INFLATED_BYTES_MAX. */
    bool refuse_zstd;          /* Produce is older than version 7. */
    bool require_keys;         /* The topic is compacted. */
    bool bound_timestamps;     /* If so, a record's is -1 or lies within these, inclusive. */
    int64_t timestamp_min, timestamp_max;
} wire_batch_rules;

typedef struct {
    int32_t record_index; /* The first record at fault, or -1 for the batch as a whole. */
    char message[160];    /* Holds numbers, but no text from the producer. */
} wire_batch_refusal;

/* Checks the records of one partition in a Produce request: exactly one batch, and every record in
 * it. Returns Kafka's code and sets `why`, or returns WIRE_NONE and sets `out`. An accepted batch
 * has its max timestamp, timestamp type and CRC put right in place; a refused one is not changed.
 */
TM_MUST_USE wire_error wire_batch_validate(wire_scratch *scratch, uint8_t *bytes, size_t size,
                                           const wire_batch_rules *rules, wire_batch *out,
                                           wire_batch_refusal *why);

/* Writes a validated batch to the empty `out` in another codec, which `batch` then describes. False
 * if it would be larger than `size_max`. */
TM_MUST_USE bool wire_batch_recode(wire_scratch *scratch, const uint8_t *bytes, wire_batch *batch,
                                   wire_codec codec, size_t size_max, tm_buf *out);

/* Reading records */

typedef struct {
    int64_t offset, timestamp;
    tm_bytes key, value; /* Either may be null. */
    int32_t header_count;
    tm_bytes headers; /* As encoded. */
} wire_record;

typedef struct {
    tm_str key;
    tm_bytes value; /* May be null. */
} wire_record_header;

typedef struct {
    const uint8_t *at, *end; /* The bytes at hand. */
    wire_scratch *source;    /* Where more come from, or NULL if there are no more. */
} wire_window;

typedef struct {
    wire_batch batch;
    tm_rc rc; /* Once reading has stopped: TM_OK, or TM_CORRUPT with the cause in `problem`. */
    const char *problem;
    int32_t records_read, last_offset_delta;
    wire_window window;
    wire_scratch *scratch; /* NULL once reading has stopped. */
} wire_batch_reader;

/* Starts on the batch at the start of `bytes`, without checking its CRC. There is nothing to close:
 *     for (wire_batch_reader_open(&reader, scratch, bytes); wire_batch_next(&reader, &record);) ...
 *     if (reader.rc != TM_OK) ... */
void wire_batch_reader_open(wire_batch_reader *reader, wire_scratch *scratch, tm_bytes bytes);
/* The record's views last until the next call; if the batch is not compressed, as long as `bytes`.
 */
TM_MUST_USE bool wire_batch_next(wire_batch_reader *reader, wire_record *out);
/* Takes the first header off a record's `headers`. False when there are no more. */
TM_MUST_USE bool wire_record_header_next(tm_bytes *headers, wire_record_header *out);

/* Writing a batch */

typedef struct {
    tm_buf *out;
    size_t start; /* Of the batch within `out`. */
    /* The caller may set the leader epoch, the attributes and the producer's fields, and after the
     * last record may raise last_offset_delta. */
    wire_batch batch;
} wire_batch_builder;

/* Starts a batch at the end of `out`, which nothing else may change until it is finished. */
void wire_batch_begin(wire_batch_builder *builder, tm_buf *out, int64_t base_offset,
                      wire_codec codec);
/* Adds a record at the next offset, ignoring `record->offset`. */
void wire_batch_add(wire_batch_builder *builder, const wire_record *record);
/* Adds a record at its own offset, which lies after the one before. */
void wire_batch_add_at_offset(wire_batch_builder *builder, const wire_record *record);
/* Compresses the records and writes the header, which `builder->batch` then describes. */
void wire_batch_finish(wire_batch_builder *builder);
