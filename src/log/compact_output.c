/* Writes what stays of neighbouring segments to one new segment, and swaps it in. The swap is one
 * rename, over the first of them. The others then lie within it, which is how a start after a crash
 * knows to remove them. */
#include "log/compactor.h"

enum { WRITE_BYTES = 256 << 10 };
enum { DATA, TIMES, OFFSETS, FILE_COUNT };

static const char *const temporary_names[FILE_COUNT] = {
    "compacting" LOG_DATA_SUFFIX LOG_TEMPORARY_SUFFIX,
    "compacting" LOG_TIMES_SUFFIX LOG_TEMPORARY_SUFFIX,
    "compacting" LOG_OFFSETS_SUFFIX LOG_TEMPORARY_SUFFIX,
};

typedef struct {
    log_compactor *compactor;
    log_segment *segment; /* NULL once the log has it. */
    tm_file *files[FILE_COUNT];
    tm_buf unwritten;
    wire_batch last_read;
    const log_extent *inputs;
    size_t input_count;
    bool changed;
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
    if (out->unwritten.size > 0) {
        TM_TRY(tm_file_write(out->files[DATA], segment->size - (int64_t)out->unwritten.size,
                             tm_buf_bytes(&out->unwritten), err));
    }
    out->unwritten.size = 0;
    TM_TRY(log_index_write_to(&segment->times, out->files[TIMES], err));
    return log_index_write_to(&segment->offsets, out->files[OFFSETS], err);
}

static void note_batch_at(output *out, size_t at) {
    wire_batch batch;
    TM_ASSERT(wire_batch_parse((tm_bytes){out->unwritten.data + at, out->unwritten.size - at},
                               &batch) == WIRE_BATCH_OK);
    log_segment_note(out->segment, &batch);
}

static tm_rc add_batch(void *context, log_scan *scan, tm_bytes bytes, tm_error *err) {
    output *out = context;
    size_t at = out->unwritten.size;
    out->last_read = scan->batch;
    TM_TRY(log_compactor_filter(out->compactor, scan, bytes, &out->unwritten, &out->changed, err));
    if (out->unwritten.size > at) note_batch_at(out, at);
    return out->unwritten.size >= WRITE_BYTES ? write_out(out, err) : TM_OK;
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
        size_t at = out->unwritten.size;
        log_append_empty_batch(&out->last_read, &out->unwritten);
        note_batch_at(out, at);
    }
    log_segment_seal(out->segment);
    out->changed |= out->input_count > 1 || out->segment->size != out->inputs[0].size;
    out->compactor->result->bytes_after += out->segment->size;
    return out->changed ? write_out(out, err) : TM_OK;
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

static tm_rc swap_in(output *out, log_partition *log, tm_error *err) {
    log_segment *segment = out->segment;
    size_t first = log_find_segment(log, segment->base);
    log_segment **old = &log->segments.items[first];
    TM_ASSERT(first + out->input_count < log->segments.count && old[0]->base == segment->base &&
              old[out->input_count]->base == segment->end);
    TM_TRY(log_segment_open_file(old[0], err));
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

static tm_rc install(output *out, tm_error *err) {
    log_visit *visit = &out->compactor->visit;
    int64_t base = out->segment->base;
    for (int i = 0; i < FILE_COUNT; i++) TM_TRY(tm_file_sync(out->files[i], err));
    TM_TRY(log_visit_lock(visit, err));
    TM_TRY(log_visit_unlock(visit, log_allow_gaps(visit->log, err)));
    TM_TRY(log_visit_sync_names(visit, err));
    TM_TRY(log_visit_lock(visit, err));
    TM_TRY(log_visit_unlock(visit, swap_in(out, visit->log, err)));
    TM_TRY(log_visit_sync_names(visit, err));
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
    tm_buf_free(&out->unwritten);
    log_segment_free(out->segment);
}

tm_rc log_compactor_rewrite(log_compactor *compactor, tm_error *err) {
    log_visit *visit = &compactor->visit;
    tm_rc rc = TM_OK;
    for (size_t done = 0; done < compactor->inputs.count && rc == TM_OK;) {
        output out = {.compactor = compactor, .inputs = compactor->inputs.items + done};
        out.segment = log_segment_new(&compactor->layout, out.inputs[0].base);
        rc = log_visit_lock(visit, err);
        if (rc == TM_OK) rc = log_visit_unlock(visit, create_files(&out, &visit->folder, err));
        if (rc == TM_OK) rc = fill(&out, compactor->inputs.count - done, err);
        if (rc == TM_OK && out.changed) rc = install(&out, err);
        done += out.input_count;
        release(&out);
    }
    return rc;
}
