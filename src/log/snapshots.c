/* Which producer snapshots a log keeps, and rebuilding from them the producer state and the
 * indexes of aborts. A snapshot is named only once the aborts before it are synced. */
#include "base/logger.h"
#include "log/aborts.h"
#include "log/state.h"

/* The newest may not be durable yet. */
enum { NEWEST_KEPT = 2 };

/* The first of each segment stays too, which bounds what a deep cut has to replay. */
void log_prune_snapshots(log_partition *log) {
    size_t kept = 0, previous_segment = SIZE_MAX;
    for (size_t i = 0; i < log->snapshots.count; i++) {
        int64_t each = log->snapshots.items[i];
        size_t segment =
            each >= log->segments.items[0]->base ? log_find_segment(log, each) : SIZE_MAX;
        if (segment != previous_segment || i + NEWEST_KEPT >= log->snapshots.count) {
            log->snapshots.items[kept++] = each;
        } else {
            log_folder_discard(log_folder_of(log), log_numbered(each, LOG_SNAPSHOT_SUFFIX).text);
        }
        previous_segment = segment;
    }
    log->snapshots.count = kept;
}

static tm_rc load_snapshot(const log_partition *log, log_producers *producers, int64_t end,
                           int64_t now_ms, int64_t *from, tm_error *err) {
    *from = 0;
    for (size_t i = log->snapshots.count; i-- > 0;) {
        int64_t offset = log->snapshots.items[i];
        if (offset > end) continue;
        /* Without the batches after it, it would refuse a producer's next sequence. */
        if (offset < log->segments.items[0]->base) break;
        tm_buf bytes = {0};
        tm_rc rc = log_folder_read(log_folder_of(log),
                                   log_numbered(offset, LOG_SNAPSHOT_SUFFIX).text, &bytes, err);
        bool sound = rc == TM_OK && log_producers_decode(producers, tm_buf_bytes(&bytes),
                                                         log->config.producers_max, now_ms);
        tm_buf_free(&bytes);
        if (sound) {
            *from = offset;
            break;
        }
        if (rc != TM_OK && rc != TM_NOT_FOUND && rc != TM_CORRUPT) return rc;
        TM_LOG_WARN("skipped a corrupt producer snapshot",
                    TM_STR("directory", log_folder_of(log)->path), TM_I64("offset", offset));
    }
    return TM_OK;
}

typedef void replay_step(void *context, log_segment *segment, const wire_batch *batch,
                         tm_bytes bytes);

static tm_rc replay_segment(log_segment *segment, int64_t from, replay_step *step, void *context,
                            tm_error *err) {
    log_scan scan;
    TM_TRY(log_segment_seek(segment, log_before(from), &scan, err));
    for (; log_scan_peek(&scan); log_scan_advance(&scan)) {
        tm_bytes bytes = {0};
        if (wire_batch_is_control(&scan.batch) && !log_scan_load(&scan, &bytes)) break;
        step(context, segment, &scan.batch, bytes);
    }
    tm_rc rc = log_segment_end_scan(segment, &scan);
    if (rc != TM_CORRUPT) return rc;
    TM_LOG_ERROR("producer state was rebuilt around a corrupt batch",
                 TM_STR("cause", err->message));
    return TM_OK;
}

/* Goes on to the end of the segment `last`. */
static tm_rc replay(log_partition *log, int64_t from, const log_segment *last, replay_step *step,
                    void *context, tm_error *err) {
    for (size_t i = log_find_segment(log, from); i < log->segments.count; i++) {
        log_segment *segment = log->segments.items[i];
        if (segment->base <= last->base && segment->end > from && segment->size > 0)
            TM_TRY(replay_segment(segment, from, step, context, err));
    }
    return TM_OK;
}

/* ---- The aborts before a snapshot ---- */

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
    tm_rc rc = load_snapshot(log, &search.producers, segment->base, 0, &from, err);
    if (rc == TM_OK) rc = replay(log, from, segment, find_abort, &search, err);
    if (rc == TM_OK && search.reached >= end) rc = install_aborts(&segment->aborts, &search, err);
    log_producers_clear(&search.producers);
    log_index_free(&search.aborts);
    return rc;
}

/* Leaves the segment with exactly the aborts below `from`. */
static tm_rc settle_aborts(log_partition *log, log_segment *segment, int64_t from, tm_error *err) {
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

/* ---- The batches after it ---- */

typedef struct {
    log_partition *log;
    int64_t now_ms;
} rebuilding;

static void note_again(void *context, log_segment *segment, const wire_batch *batch,
                       tm_bytes bytes) {
    const rebuilding *work = context;
    log_note_producer(work->log, segment, batch, bytes, work->now_ms);
}

tm_rc log_rebuild_producers(log_partition *log, int64_t now_ms, tm_error *err) {
    int64_t from = 0;
    log_producers_clear(&log->producers);
    TM_TRY(load_snapshot(log, &log->producers, log_active(log)->end, now_ms, &from, err));
    while (log->endings.count > 0 &&
           log->endings.items[log->endings.count - 1].marker_offset >= from)
        log->endings.count--;
    TM_EACH (segment, log->segments.items, log->segments.count)
        TM_TRY(settle_aborts(log, *segment, from, err));
    return replay(log, from, log_active(log), note_again, &(rebuilding){log, now_ms}, err);
}
