/* Appends batches and markers. A marker is written before the batches of its epoch, so whatever a
 * crash leaves is a prefix of the log, with at most some markers beyond its end (R5). */
#include <inttypes.h>

#include "log/state.h"

enum { RECENT_MAX = 512 };

tm_rc log_roll(log_partition *log, tm_error *err) {
    log_segment *full = log_active(log);
    TM_ASSERT(full->size > 0);
    log_segment *next = log_segment_new(&log->layout, full->end);
    if (log_folder_open(log_folder_of(log), log_segment_name(next).text, TM_OPEN_CREATE,
                        &next->file, err) != TM_OK) {
        log_segment_free(next);
        return err->code;
    }
    tm_error ignored; /* The next checkpoint tries again. */
    log_segment_seal(full);
    TM_UNUSED tm_rc written = log_segment_write_indexes(full, &ignored);
    log->names_stamp = LOG_DIRTY;
    TM_VEC_PUSH(&log->segments, next);
    log_reset_recent(log);
    return TM_OK;
}

tm_rc log_allow_gaps(log_partition *log, tm_error *err) {
    if (log->layout.has_gaps) return TM_OK;
    TM_TRY(log_folder_touch(log_folder_of(log), LOG_COMPACTED_FILE, err));
    log->names_stamp = LOG_DIRTY;
    log->layout.has_gaps = true;
    return TM_OK;
}

/* Whether the batch may join the active segment after `before` more bytes. */
static bool fits(const log_partition *log, const wire_batch *batch, size_t before) {
    const log_segment *segment = log_active(log);
    int64_t size = segment->size + (int64_t)before;
    return size == 0 || (size + (int64_t)batch->size <= log->config.segment_bytes &&
                         wire_batch_last_offset(batch) - segment->base <= INT32_MAX);
}

static bool is_due_to_roll(const log_partition *log, int64_t now_ms) {
    const log_segment *segment = log_active(log);
    size_t index_bytes =
        tm_max_size(log_index_bytes(&segment->offsets), log_index_bytes(&segment->times));
    return segment->size > 0 && (now_ms - log->segment_started_ms > log->config.segment_ms ||
                                 index_bytes >= (size_t)log->config.index_bytes_max);
}

static wire_batch header_at(tm_bytes batches, size_t at) {
    wire_batch batch;
    TM_ASSERT(wire_batch_parse((tm_bytes){batches.data + at, batches.size - at}, &batch) ==
              WIRE_BATCH_OK);
    return batch;
}

static void note_batch(log_partition *log, const wire_batch *batch, const uint8_t *bytes,
                       int64_t now_ms) {
    log_segment *segment = log_active(log);
    log_segment_note(segment, batch);
    if (batch->producer_id >= 0)
        log_note_producer(log, segment, batch, (tm_bytes){bytes, batch->size}, now_ms);
    if (log->recent.count == RECENT_MAX) TM_VEC_REMOVE(&log->recent, 0, RECENT_MAX / 2);
    TM_VEC_PUSH(&log->recent, (log_boundary){segment->end, segment->size});
    log->bytes += (int64_t)batch->size;
    log->bytes_appended += (int64_t)batch->size;
}

static void note_warmth(log_warmth *warmth, int64_t end, int64_t now_ms) {
    int64_t age_ms = now_ms - warmth->period_began_ms;
    if (age_ms >= 0 && age_ms < LOG_WARM_PERIOD_MS) return;
    bool follows = age_ms >= 0 && age_ms < LOG_WARM_MS;
    *warmth = (log_warmth){now_ms, end, follows ? warmth->period_offset : end};
}

/* Writes as many of the batches as one segment takes, with one call, and takes them off the front.
 */
static tm_rc write_run(log_partition *log, tm_bytes *batches, int64_t now_ms, tm_error *err) {
    wire_batch batch = header_at(*batches, 0);
    if (!fits(log, &batch, 0) || is_due_to_roll(log, now_ms)) TM_TRY(log_roll(log, err));
    size_t size = batch.size;
    for (; size < batches->size; size += batch.size) {
        batch = header_at(*batches, size);
        if (!fits(log, &batch, size)) break;
    }
    log_segment *segment = log_active(log);
    bool is_first = segment->size == 0;
    TM_TRY(log_segment_open_file(segment, err));
    segment->stamp = LOG_DIRTY;
    TM_TRY(tm_file_write(segment->file, segment->size, (tm_bytes){batches->data, size}, err));
    tm_fs_count_append(log_folder_of(log)->fs, size);
    if (is_first) log->segment_started_ms = now_ms;
    segment->written_ms = now_ms;
    note_warmth(&log->warmth, segment->end, now_ms);
    for (size_t at = 0; at < size; at += batch.size) {
        batch = header_at(*batches, at);
        note_batch(log, &batch, batches->data + at, now_ms);
    }
    if (is_first || log_index_should_write(&segment->offsets)) {
        tm_error ignored; /* The entries go on waiting. */
        TM_UNUSED tm_rc written = log_segment_write_indexes(segment, &ignored);
    }
    *batches = (tm_bytes){batches->data + size, batches->size - size};
    return TM_OK;
}

/* Stores the markers that the list has gained, and then the batches. */
static tm_rc store(log_partition *log, tm_bytes batches, int64_t now_ms, tm_error *err) {
    log_journal *journal = &log->journal;
    if (log_journal_write_records(journal, err) != TM_OK) {
        log_journal_cut(journal,
                        journal->written > 0 ? journal->list.items[journal->written - 1].epoch : -1,
                        INT64_MAX);
        return log_undo_write(log, now_ms, err);
    }
    while (batches.size > 0) {
        if (write_run(log, &batches, now_ms, err) != TM_OK) return log_undo_write(log, now_ms, err);
    }
    return TM_OK;
}

tm_rc log_add_marker(log_partition *log, int32_t epoch, tm_error *err) {
    meta_log_end end = log_end(log);
    if (epoch < 0 || epoch < end.epoch) {
        return tm_fail(err, TM_INVALID, "epoch %d cannot follow epoch %d in \"%s\"", epoch,
                       end.epoch, log_folder_of(log)->path);
    }
    TM_TRY(log_make_writable(log, err));
    if (epoch == end.epoch) return TM_OK;
    log_journal_add(&log->journal, (log_marker){epoch, end.offset});
    return store(log, (tm_bytes){0}, 0, err);
}

tm_rc log_append(log_partition *log, uint8_t *batch, size_t size, int64_t now_ms, tm_error *err) {
    TM_TRY(log_make_writable(log, err));
    meta_log_end end = log_end(log);
    wire_batch header = header_at((tm_bytes){batch, size}, 0);
    TM_ASSERT(end.epoch >= 0 && header.size == size);
    if (end.offset + header.last_offset_delta >= LOG_OFFSET_MAX)
        return tm_fail(err, TM_LIMIT, "\"%s\" has run out of offsets", log_folder_of(log)->path);
    wire_batch_stamp(batch, &header, end.offset, end.epoch);
    return store(log, (tm_bytes){batch, size}, now_ms, err);
}

/* Drops the markers that the log has, and checks that the rest can follow them. */
static tm_rc select_markers(const log_partition *log, log_markers *markers, tm_error *err) {
    meta_log_end end = log_end(log);
    while (markers->count > 0 && markers->items[0].epoch <= end.epoch &&
           markers->items[0].start <= end.offset) {
        *markers = (log_markers){markers->items + 1, markers->count - 1};
    }
    log_marker previous = {end.epoch, end.offset};
    TM_EACH (marker, markers->items, markers->count) {
        if (marker->epoch <= previous.epoch || marker->start < previous.start) {
            return tm_fail(err, TM_INVALID,
                           "epoch %d cannot start at offset %" PRId64
                           " in \"%s\", after epoch %d at offset %" PRId64,
                           marker->epoch, marker->start, log_folder_of(log)->path, previous.epoch,
                           previous.start);
        }
        previous = *marker;
    }
    return TM_OK;
}

typedef struct {
    size_t size;
    int64_t end;
    const char *problem;
} sound_prefix;

static sound_prefix check_batches(const log_partition *log, tm_bytes batches, log_markers markers) {
    sound_prefix sound = {.end = log_end(log).offset};
    int32_t epoch = log_end(log).epoch;
    for (size_t next = 0; sound.size < batches.size;) {
        wire_batch batch;
        wire_batch_status status = wire_batch_check(
            (tm_bytes){batches.data + sound.size, batches.size - sound.size}, &batch);
        sound.problem = status != WIRE_BATCH_OK
                            ? wire_batch_status_text(status)
                            : log_offset_problem(&batch, sound.end, log->layout.has_gaps);
        if (sound.problem != NULL) break;
        while (next < markers.count && markers.items[next].start <= batch.base_offset)
            epoch = markers.items[next++].epoch;
        if (batch.leader_epoch != epoch || epoch < 0) {
            sound.problem = "the batch's epoch is not its marker's";
            break;
        }
        sound.size += batch.size;
        sound.end = wire_batch_end_offset(&batch);
    }
    return sound;
}

tm_rc log_append_replicated(log_partition *log, tm_bytes batches, log_markers markers,
                            int64_t now_ms, int64_t *bad_offset, tm_error *err) {
    TM_TRY(select_markers(log, &markers, err));
    TM_TRY(log_make_writable(log, err));
    sound_prefix sound = check_batches(log, batches, markers);
    TM_EACH (marker, markers.items, markers.count) {
        if (marker->start <= sound.end) log_journal_add(&log->journal, *marker);
    }
    TM_TRY(store(log, (tm_bytes){batches.data, sound.size}, now_ms, err));
    if (sound.problem == NULL) return TM_OK;
    *bad_offset = sound.end;
    return tm_fail(err, TM_CORRUPT, "refused offset %" PRId64 " for \"%s\": %s", sound.end,
                   log_folder_of(log)->path, sound.problem);
}
