/* Checks a segment's index of aborts at a start or a cut, and rebuilds one that is wrong. */
#include "base/logger.h"
#include "log/aborts.h"
#include "log/snapshots.h"

/* Drops the entries from `end` on, and gives the last that stays. */
static tm_rc keep_aborts_below(log_index *index, int64_t end, log_aborted *last, tm_error *err) {
    log_aborts_reader reader;
    log_aborted entry;
    size_t count = 0;
    *last = (log_aborted){.last_offset = -1};
    log_aborts_open(&reader, index, 0, err);
    for (; end > index->base && log_aborts_next(&reader, &entry) && entry.last_offset < end;
         count++)
        *last = entry;
    if (reader.rc == TM_OK || reader.rc == TM_CORRUPT) log_index_keep(index, count);
    return reader.rc;
}

/* A torn entry may look like one that was synced. A corrupt marker is not the index's fault. */
static tm_rc check_marker(log_segment *segment, const log_aborted *entry, tm_error *err) {
    log_scan scan;
    tm_bytes bytes;
    wire_txn_marker marker;
    TM_TRY(log_segment_seek(segment, log_before(entry->last_offset), &scan, err));
    bool matches = log_scan_peek(&scan) && scan.batch.base_offset == entry->last_offset &&
                   scan.batch.producer_id == entry->producer_id;
    if (matches && log_scan_load(&scan, &bytes))
        matches = wire_txn_marker_parse(bytes, &marker) && !marker.commit;
    scan.problem = matches ? NULL : "the index of aborts names a batch that is no such marker";
    return log_segment_end_scan(segment, &scan);
}

typedef struct {
    log_producers producers;
    log_index aborts;
    int64_t end, reached;
    log_aborted last;
} abort_search;

static void find_abort(void *context, TM_UNUSED log_segment *segment, const wire_batch *batch,
                       tm_bytes bytes) {
    abort_search *search = context;
    log_outcome outcome = log_producers_note(&search->producers, batch, bytes, 1, 0);
    search->reached = wire_batch_end_offset(batch);
    if (!outcome.ended || outcome.committed || batch->base_offset < search->aborts.base ||
        batch->base_offset >= search->end)
        return;
    log_aborts_add(&search->aborts, &outcome.extent);
    search->last = outcome.extent;
}

/* Writes nothing if only the tail was torn, so that a start needs no room on the disk. */
static tm_rc install_aborts(log_index *index, const abort_search *search, tm_error *err) {
    log_aborted last;
    TM_TRY(keep_aborts_below(index, search->last.last_offset + 1, &last, err));
    if (last.last_offset == search->last.last_offset &&
        last.producer_id == search->last.producer_id)
        return TM_OK;
    log_index_free(index);
    *index = log_index_new(index->folder, index->base, LOG_INDEX_ABORTS);
    TM_TRY(log_folder_replace(index->folder, log_index_name(index).text,
                              tm_buf_bytes(&search->aborts.waiting), err));
    log_index_adopt(index, (int64_t)search->aborts.waiting.size);
    TM_LOG_WARN("rebuilt an index of aborted transactions",
                TM_STR("directory", index->folder->path), TM_I64("segment", index->base));
    return TM_OK;
}

/* If a corrupt batch is in the way, the entries that could be read are the best there is. */
static tm_rc repair_aborts(log_partition *log, log_segment *segment, int64_t end, tm_error *err) {
    abort_search search = {.aborts = log_index_new(NULL, segment->base, LOG_INDEX_ABORTS),
                           .end = end,
                           .last = {.last_offset = -1}};
    int64_t from = 0;
    tm_rc rc = log_load_snapshot(log, &search.producers, segment->base, 0, &from, err);
    if (rc == TM_OK) rc = log_replay(log, from, segment, find_abort, &search, err);
    if (rc == TM_OK && search.reached >= end) rc = install_aborts(&segment->aborts, &search, err);
    log_producers_clear(&search.producers);
    log_index_free(&search.aborts);
    return rc;
}

tm_rc log_settle_aborts(log_partition *log, log_segment *segment, int64_t from, tm_error *err) {
    bool in_doubt =
        segment->aborts_lost || (segment->aborts_unchecked && segment->aborts.has_stale_tail);
    if (segment->end <= from && !in_doubt && !segment->aborts_unchecked &&
        segment != log_active(log))
        return TM_OK;
    int64_t end = tm_min(from, segment->end);
    log_aborted last;
    segment->aborts_lost = true; /* Until this has succeeded. */
    tm_rc rc = keep_aborts_below(&segment->aborts, end, &last, err);
    if (rc == TM_OK && last.last_offset >= 0) rc = check_marker(segment, &last, err);
    if (rc == TM_CORRUPT || (rc == TM_OK && in_doubt && end > segment->base))
        rc = repair_aborts(log, segment, end, err);
    TM_TRY(rc);
    segment->aborts_lost = segment->aborts_unchecked = false;
    if (log_index_count(&segment->aborts) > 0) log->aborted_end = tm_max(log->aborted_end, end);
    return TM_OK;
}
