/* A log's lifetime, and what it knows without touching the disk. */
#include "base/logger.h"
#include "log/state.h"

log_config log_config_default(void) {
    return (log_config){.segment_bytes = 1 << 30,
                        .segment_ms = (int64_t)7 * 24 * 60 * 60 * 1000,
                        .index_interval_bytes = 4096,
                        .index_bytes_max = 10 << 20,
                        .producers_max = 100000};
}

void log_configure(log_partition *log, const log_config *config) {
    TM_ASSERT(config->segment_bytes <= INT32_MAX && config->producers_max > 0);
    log->config = *config;
    log->layout.index_interval_bytes = config->index_interval_bytes;
}

log_partition *log_new(const log_options *options) {
    log_partition *log = TM_NEW(log_partition);
    log->layout.folder = (log_folder){options->fs, tm_strdup(options->path)};
    log->journal.folder = log_folder_of(log);
    log->durable_end.epoch = -1;
    log_configure(log, &options->config);
    return log;
}

static tm_rc create_files(log_partition *log, tm_uuid topic_id, tm_error *err) {
    const log_folder *folder = log_folder_of(log);
    TM_TRY(log_write_topic_id(folder, topic_id, err));
    TM_TRY(log_folder_touch(folder, LOG_JOURNAL_FILE, err));
    return log_folder_touch(folder, log_segment_name(log_active(log)).text, err);
}

tm_rc log_create(const log_options *options, log_partition **out, tm_error *err) {
    TM_TRY(tm_fs_make_directory(options->fs, options->path, err));
    log_partition *log = log_new(options);
    TM_VEC_PUSH(&log->segments, log_segment_new(&log->layout, 0));
    if (create_files(log, options->topic_id, err) != TM_OK) {
        tm_error ignored;
        log_close(log);
        TM_UNUSED tm_rc removed = tm_fs_remove_tree(options->fs, options->path, &ignored);
        return err->code;
    }
    log->names_stamp = log->creation_stamp = LOG_DIRTY;
    log_reset_recent(log);
    *out = log;
    return TM_OK;
}

void log_close(log_partition *log) {
    if (log == NULL) return;
    TM_EACH (segment, log->segments.items, log->segments.count) log_segment_free(*segment);
    TM_VEC_FREE(&log->segments);
    TM_VEC_FREE(&log->recent);
    TM_VEC_FREE(&log->snapshots);
    TM_VEC_FREE(&log->endings);
    TM_VEC_FREE(&log->deleted);
    TM_VEC_FREE(&log->merged);
    log_journal_free(&log->journal);
    log_producers_clear(&log->producers);
    free(log->layout.folder.path);
    free(log);
}

tm_rc log_note_result(log_partition *log, tm_rc rc) {
    log->sync_failed |= rc == TM_SYNC_FAILED;
    return rc;
}

void log_reset_recent(log_partition *log) {
    TM_VEC_FREE(&log->recent);
    TM_VEC_PUSH(&log->recent, (log_boundary){log_active(log)->end, log_active(log)->size});
}

size_t log_find_segment(const log_partition *log, int64_t offset) {
    size_t low = 0;
    for (size_t high = log->segments.count - 1; low < high;) {
        size_t middle = high - (high - low) / 2;
        if (log->segments.items[middle]->base <= offset) {
            low = middle;
        } else {
            high = middle - 1;
        }
    }
    return low;
}

meta_log_end log_end(const log_partition *log) {
    return (meta_log_end){log_journal_newest(&log->journal).epoch, log_active(log)->end};
}

meta_log_end log_durable_end(const log_partition *log) {
    return log->durable_end;
}

int64_t log_start_offset(const log_partition *log) {
    return log->start_offset;
}

void log_write_start(log_partition *log) {
    tm_error err;
    log->start_is_unwritten =
        log_write_offset(log_folder_of(log), LOG_START_FILE, log->start_offset, &err) != TM_OK;
    if (!log->start_is_unwritten) {
        log->start_stamp = log->names_stamp = LOG_DIRTY;
    } else {
        TM_LOG_WARN("could not record the log start offset", TM_STR("cause", err.message));
    }
}

void log_raise_start_offset(log_partition *log, int64_t offset) {
    offset = tm_min(offset, log_active(log)->end);
    if (offset <= log->start_offset) return;
    log->start_offset = offset;
    log_write_start(log);
}

int64_t log_recovery_point(const log_partition *log) {
    size_t count = log->snapshots.count;
    return tm_max(count > 0 ? log->snapshots.items[count - 1] : 0, log->segments.items[0]->base);
}

log_sizes log_get_sizes(const log_partition *log) {
    return (log_sizes){.bytes = log->bytes,
                       .bytes_to_recover = log->bytes_appended - log->bytes_checkpointed,
                       .bytes_appended = log->bytes_appended,
                       .segments = (int32_t)log->segments.count,
                       .producers = log_producers_count(&log->producers),
                       .open_transactions = log->producers.open_count,
                       .markers = (int32_t)log->journal.list.count};
}

meta_log_end log_epoch_end(const log_partition *log, int32_t epoch) {
    const log_marker *markers = log->journal.list.items;
    size_t count = log_journal_count_to_epoch(&log->journal, epoch);
    return (meta_log_end){count > 0 ? markers[count - 1].epoch : -1, count < log->journal.list.count
                                                                         ? markers[count].start
                                                                         : log_active(log)->end};
}

log_marker log_marker_at(const log_partition *log, int64_t offset) {
    return log_journal_at(&log->journal, offset);
}

log_markers log_markers_after(const log_partition *log, int32_t epoch, int64_t offset) {
    size_t first = log_journal_count_to_epoch(&log->journal, epoch);
    size_t end = log_journal_count_to_offset(&log->journal, offset);
    return first < end ? (log_markers){log->journal.list.items + first, end - first}
                       : (log_markers){0};
}

log_sequence_check log_check_sequence(const log_partition *log, tm_bytes batch, int64_t now_ms) {
    wire_batch header;
    TM_ASSERT(wire_batch_parse(batch, &header) == WIRE_BATCH_OK);
    return log_producers_check(&log->producers, &header, log->config.producers_max, now_ms);
}

void log_expire_producers(log_partition *log, int64_t idle_since_ms) {
    log_producers_expire(&log->producers, idle_since_ms);
}

bool log_has_gaps(const log_partition *log) {
    return log->layout.has_gaps;
}

bool log_is_damaged(const log_partition *log) {
    return log->damaged;
}
