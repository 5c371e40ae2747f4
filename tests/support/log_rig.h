/* One log on a disk in memory, with a plain list of what was written to it. Any call may fail the
 * test, and then names the seed. */
#pragma once

#include "log/clean.h"
#include "support/log_flush_now.h"
#include "support/memory_fs.h"
#include "support/rng.h"
#include "support/test.h"
#include "wire/batch.h"

#define RIG_PATH "/t-0"

enum { RIG_NO_KEY = -1, RIG_TOMBSTONE = -1, RIG_RANDOM_RECORDS_MAX = 4 };

typedef struct {
    int32_t key;
    int32_t value; /* The number that its bytes are made from. */
    int64_t timestamp;
    int64_t offset;
    int32_t epoch;
    int64_t horizon_ms; /* Its batch's delete horizon, or TM_NEVER. */
} rig_record;

typedef TM_VEC(rig_record) rig_records;

typedef struct {
    const rig_record *records; /* Only the first three fields count. */
    size_t count;
    wire_codec codec;
    uint16_t attributes;
    int64_t producer_id; /* Zero for none. */
    int16_t producer_epoch;
    int32_t sequence;
} rig_batch;

#define RIG_RECORDS(...)                                                                           \
    .records = (rig_record[]){__VA_ARGS__}, .count = TM_COUNT(((rig_record[]){__VA_ARGS__}))

/* A transactional batch or a marker: see log_txn_rig.h. */
typedef struct {
    int64_t offset, end, first_offset;
    int64_t producer_id;
    int32_t next_sequence;
    int16_t epoch;
    bool is_marker, commits;
} rig_step;

typedef struct log_rig {
    uint64_t seed;
    rng chance;
    memory_fs *disk;
    log_partition *log;
    log_config config;
    int64_t now_ms, high_watermark;
    rig_records written;    /* Less what has been cut; retention and compaction leave it alone. */
    TM_VEC(rig_step) steps; /* Likewise. */
    int32_t key_count, next_value, producer_count;
    log_guard guard;
    /* Runs before the guard's every lock, as another thread might. It may close the log. */
    void (*meanwhile)(struct log_rig *rig);
    int64_t locks;
    tm_error err;
} log_rig;

typedef enum { RIG_KILL, RIG_LOSE_ALL_UNSYNCED, RIG_LOSE_SOME_UNSYNCED, RIG_CRASH_KINDS } rig_crash;

#define RIG_CHECK(rig, condition)                                                                  \
    ((condition) ? (void)0 : rig_fail(rig, #condition, __FILE__, __LINE__))
#define RIG_OK(rig, call) RIG_CHECK(rig, (call) == TM_OK)
_Noreturn void rig_fail(const log_rig *rig, const char *what, const char *file, int line);

/* A durable, empty log in epoch 0, with segments of about ten batches. */
log_rig *log_rig_new(uint64_t seed);
void log_rig_free(log_rig *rig);
void rig_configure(log_rig *rig); /* After a change to `config`. */

void rig_encode(rig_batch batch, tm_buf *out);
TM_MUST_USE tm_rc rig_try_append(log_rig *rig, rig_batch batch);
void rig_append(log_rig *rig, rig_batch batch);
/* One to four records, in any codec, with timestamps near `now_ms` but out of order. */
rig_batch rig_random_batch(log_rig *rig, rig_record records[RIG_RANDOM_RECORDS_MAX]);
TM_MUST_USE tm_rc rig_try_append_random(log_rig *rig);
void rig_fill(log_rig *rig, int batches); /* Of those, with now and then a new epoch. */
void rig_roll(log_rig *rig);              /* With a batch of a key that nothing else has. */
void rig_flush(log_rig *rig, log_flush_kind kind);
/* Takes one step of copying `from` as a follower does. False once there is nothing to copy. */
bool rig_copy_step(log_rig *to, log_rig *from, size_t bytes_max);

void rig_crash_now(log_rig *rig, rig_crash kind); /* Leaves the log closed. */
TM_MUST_USE tm_rc rig_try_open(log_rig *rig);
void rig_restart(log_rig *rig, rig_crash kind);
/* Drops from `written` what lies beyond the LEO, and lowers the HW. */
void rig_accept_end(log_rig *rig);

int64_t rig_end(const log_rig *rig);
/* Returns the offset after the batches. */
int64_t rig_read_batches(log_rig *rig, log_read_request request, tm_buf *out);
rig_records
rig_read(log_rig *rig); /* From the log start on, less markers. The caller frees them. */
typedef TM_VEC(int64_t) rig_offsets;
rig_offsets rig_bases(log_rig *rig); /* Of the files, in order. The caller frees them. */
int64_t rig_base(log_rig *rig, size_t segment);
int rig_count_files(log_rig *rig, const char *suffix);
void rig_read_file(log_rig *rig, int64_t base, const char *suffix, tm_buf *out);
void rig_write_file(log_rig *rig, int64_t base, const char *suffix, tm_bytes bytes);
void rig_flip(log_rig *rig, int64_t base, const char *suffix, int64_t position);

bool rig_same(const rig_record *a, const rig_record *b); /* Whatever their horizons. */
/* The log holds exactly these, and finds each by offset and by time. */
void rig_expect(log_rig *rig, const rig_records *expected);
void rig_expect_written(log_rig *rig); /* The same for `written`, from the log start on. */
