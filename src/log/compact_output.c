/* Writes what stays of neighbouring segments to one new segment, and swaps it in. The swap is one
 * rename, over the first of them. The others then lie within it, which is how a start after a crash
 * knows to remove them. */
#include "log/aborts.h"
#include "log/compactor.h"

enum { WRITE_BYTES = 256 << 10, TRICKLE_BYTES_PER_S_MIN = 64 << 20 };
enum { DATA, TIMES, OFFSETS, ABORTS, FILE_COUNT };

static const char *const temporary_names[FILE_COUNT] = {
    "compacting" LOG_DATA_SUFFIX LOG_TEMPORARY_SUFFIX,
    "compacting" LOG_TIMES_SUFFIX LOG_TEMPORARY_SUFFIX,
    "compacting" LOG_OFFSETS_SUFFIX LOG_TEMPORARY_SUFFIX,
    "compacting" LOG_ABORTS_SUFFIX LOG_TEMPORARY_SUFFIX,
};

typedef struct {
    log_compactor *compactor;
    log_segment *segment; /* NULL once the log has it. */
    tm_file *files[FILE_COUNT];
    log_remains remains;
    wire_batch last_read;
    const log_extent *inputs;
    size_t input_count;
    tm_file *replaced; /* Freeing it takes long, so it waits until the lock is left. */
} output;

static tm_rc create_files(output *out, const log_folder *folder, tm_error *err) {
    for (int i = 0; i < FILE_COUNT; i++) {
        TM_TRY(log_folder_remove(folder, temporary_names[i], err));
        TM_TRY(log_folder_open(folder, temporary_names[i], TM_OPEN_CREATE, &out->files[i], err));
    }
    return TM_OK;
}

static tm_rc write_out(output *out, tm_error *err) {
    log_segment *segment = out->segment;
    if (segment->size > INT32_MAX)
        return tm_fail(err, TM_LIMIT,
                       "a compacted segment would exceed 2 GiB; lower segment.bytes");
    if (out->remains.unwritten.size > 0) {
        TM_TRY(tm_file_write(out->files[DATA], segment->size - (int64_t)out->remains.unwritten.size,
                             tm_buf_bytes(&out->remains.unwritten), err));
    }
    out->remains.unwritten.size = 0;
    TM_TRY(log_index_write_to(&segment->aborts, out->files[ABORTS], err));
    TM_TRY(log_index_write_to(&segment->times, out->files[TIMES], err));
    return log_index_write_to(&segment->offsets, out->files[OFFSETS], err);
}

static void note_batch_at(output *out, size_t at) {
    wire_batch batch;
    TM_ASSERT(wire_batch_parse(
                  (tm_bytes){out->remains.unwritten.data + at, out->remains.unwritten.size - at},
                  &batch) == WIRE_BATCH_OK);
    log_segment_note(out->segment, &batch);
}

static tm_rc add_batch(void *context, log_scan *scan, tm_bytes bytes, tm_error *err) {
    output *out = context;
    size_t at = out->remains.unwritten.size;
    out->last_read = scan->batch;
    TM_TRY(log_compactor_filter(out->compactor, scan, bytes, &out->remains, err));
    if (out->remains.unwritten.size > at) note_batch_at(out, at);
    return out->remains.unwritten.size >= WRITE_BYTES ? write_out(out, err) : TM_OK;
}

static bool has_room_for(const output *out, log_extent input) {
    const log_segment *segment = out->segment;
    return segment->size + input.size <= out->compactor->segment_bytes &&
           input.end - 1 - segment->base <= INT32_MAX;
}

static tm_rc fill(output *out, size_t inputs_left, tm_error *err) {
    do {
        TM_TRY(log_compactor_read(out->compactor, out->inputs[out->input_count++], add_batch, out,
                                  err));
    } while (out->input_count < inputs_left && has_room_for(out, out->inputs[out->input_count]));
    /* The segment must end where the next begins, and consumers must be able to get there. */
    if (out->segment->end < out->inputs[out->input_count - 1].end) {
        size_t at = out->remains.unwritten.size;
        log_append_filler(&out->last_read, &out->remains.unwritten);
        note_batch_at(out, at);
    }
    log_segment_seal(out->segment);
    out->remains.changed |= out->input_count > 1 || out->segment->size != out->inputs[0].size;
    out->compactor->result->bytes_after += out->segment->size;
    return out->remains.changed ? write_out(out, err) : TM_OK;
}

static void adopt_index(log_index *index, const log_partition *log, tm_file *file) {
    index->folder = log_folder_of(log);
    index->file = tm_file_ref(file);
    index->exists = true;
}

/* An index that keeps the old file's contents is found to be wrong on use, and rebuilt. */
static void rename_index(const log_folder *folder, int kind, int64_t base, const char *suffix) {
    tm_error ignored;
    TM_UNUSED tm_rc rc =
        log_folder_rename(folder, temporary_names[kind], log_numbered(base, suffix).text, &ignored);
}

/* The new index of aborts fits the old batches too, but the old index does not fit the new, so this
 * is durable first. If the swap then fails, the entries beyond the old segment's end are dropped.
 */
static tm_rc swap_aborts(output *out, log_partition *log, log_segment *old, tm_error *err) {
    const log_folder *folder = log_folder_of(log);
    log_index *fresh = &out->segment->aborts;
    log_file_name name = log_index_name(fresh);
    fresh->folder = folder;
    if (fresh->written == 0) {
        log_folder_discard(folder, temporary_names[ABORTS]);
        if (!old->aborts.exists) return TM_OK;
        TM_TRY(log_folder_remove(folder, name.text, err));
        log_index_free(&old->aborts);
        old->aborts = *fresh;
    } else {
        log_aborts_reader beyond;
        adopt_index(fresh, log, out->files[ABORTS]);
        log_aborts_open(&beyond, fresh, old->end, err);
        TM_TRY(beyond.rc);
        TM_TRY(log_folder_rename(folder, temporary_names[ABORTS], name.text, err));
        log_index_free(&old->aborts);
        old->aborts = *fresh;
        tm_file_ref(old->aborts.file);
        log_index_keep(&old->aborts, beyond.next);
    }
    return log_note_result(log, log_folder_sync(folder, err));
}

static tm_rc swap_in(output *out, log_partition *log, tm_error *err) {
    log_segment *segment = out->segment;
    size_t first = log_find_segment(log, segment->base);
    log_segment **old = &log->segments.items[first];
    TM_ASSERT(first + out->input_count < log->segments.count && old[0]->base == segment->base &&
              old[out->input_count]->base == segment->end);
    TM_TRY(log_segment_open_file(old[0], err));
    TM_TRY(swap_aborts(out, log, old[0], err));
    TM_TRY(log_folder_rename(log_folder_of(log), temporary_names[DATA],
                             log_segment_name(segment).text, err));
    rename_index(log_folder_of(log), TIMES, segment->base, LOG_TIMES_SUFFIX);
    out->replaced = tm_file_ref(old[0]->file);
    for (size_t i = 0; i < out->input_count; i++) {
        if (i > 0) TM_VEC_PUSH(&log->merged, old[i]->base);
        segment->written_ms = tm_max(segment->written_ms, old[i]->written_ms);
        log->bytes -= old[i]->size;
        log_segment_free(old[i]);
    }
    segment->layout = &log->layout;
    adopt_index(&segment->times, log, out->files[TIMES]);
    adopt_index(&segment->offsets, log, out->files[OFFSETS]);
    old[0] = segment;
    TM_VEC_REMOVE(&log->segments, first + 1, out->input_count - 1);
    log->bytes += segment->size;
    out->segment = NULL;
    return TM_OK;
}

/* The offset index comes last: with an old time index, it could hide a late timestamp. */
static void finish_swap(log_partition *log, int64_t base) {
    rename_index(log_folder_of(log), OFFSETS, base, LOG_OFFSETS_SUFFIX);
    log_segment *segment = log->segments.items[log_find_segment(log, base)];
    if (segment->offsets.stamp == 0 && segment->times.stamp == 0)
        log_segment_release_files(segment);
}

/* A snapshot from before a marker that goes would hold its transaction open for ever. */
static tm_rc prepare_swap(const output *out, log_partition *log, tm_error *err) {
    while (out->remains.lost_markers && log->snapshots.count > 0 &&
           log->snapshots.items[0] < out->segment->end) {
        TM_TRY(log_folder_remove(log_folder_of(log),
                                 log_numbered(log->snapshots.items[0], LOG_SNAPSHOT_SUFFIX).text,
                                 err));
        TM_VEC_REMOVE(&log->snapshots, 0, 1);
    }
    return log_allow_gaps(log, err);
}

static tm_rc install(output *out, tm_error *err) {
    log_visit *visit = &out->compactor->visit;
    int64_t base = out->segment->base;
    TM_TRY(tm_file_trickle(out->files[DATA], TRICKLE_BYTES_PER_S_MIN, err));
    for (int i = 0; i < FILE_COUNT; i++) {
        if (i != ABORTS || out->segment->aborts.written > 0)
            TM_TRY(tm_file_sync(out->files[i], err));
    }
    TM_TRY(log_visit_lock(visit, err));
    TM_TRY(log_visit_unlock(visit, prepare_swap(out, visit->log, err)));
    TM_TRY(log_visit_sync_names(visit, err));
    TM_TRY(log_visit_lock(visit, err));
    TM_TRY(log_visit_unlock(visit, swap_in(out, visit->log, err)));
    TM_TRY(log_visit_sync_names(visit, err));
    tm_file_retire(out->replaced);
    out->replaced = NULL;
    TM_TRY(log_visit_lock(visit, err));
    finish_swap(visit->log, base);
    log_visit_unlock(visit, TM_OK);
    return log_visit_remove_merged(visit, err);
}

static void release(output *out) {
    log_visit *visit = &out->compactor->visit;
    /* A closed log's name may be another's by now; its next start removes these. */
    if (out->segment != NULL && visit->guard->lock(visit->guard->context) != NULL) {
        for (int i = 0; i < FILE_COUNT; i++) log_folder_discard(&visit->folder, temporary_names[i]);
        log_visit_unlock(visit, TM_OK);
    }
    for (int i = 0; i < FILE_COUNT; i++) tm_file_unref(out->files[i]);
    tm_file_unref(out->replaced);
    tm_buf_free(&out->remains.unwritten);
    log_segment_free(out->segment);
}

tm_rc log_compactor_rewrite(log_compactor *compactor, tm_error *err) {
    log_visit *visit = &compactor->visit;
    tm_rc rc = TM_OK;
    for (size_t done = 0; done < compactor->inputs.count && rc == TM_OK;) {
        output out = {.compactor = compactor, .inputs = compactor->inputs.items + done};
        out.segment = log_segment_new(&compactor->layout, out.inputs[0].base);
        out.remains.aborts = &out.segment->aborts;
        rc = log_visit_lock(visit, err);
        if (rc == TM_OK) rc = log_visit_unlock(visit, create_files(&out, &visit->folder, err));
        if (rc == TM_OK) rc = fill(&out, compactor->inputs.count - done, err);
        if (rc == TM_OK && out.remains.changed) rc = install(&out, err);
        done += out.input_count;
        release(&out);
    }
    return rc;
}
