/* Takes records out of a batch. What stays keeps the batch's first and last offset, codec and
 * producer, so sequences and replicas' log ends still fit. As in Kafka, a batch with tombstones
 * carries the time from which they may go, in place of its base timestamp.
 * So does a transaction marker, from the run that finds no batch of its transaction. */
#include "log/aborts.h"
#include "log/compactor.h"

static void begin_like(wire_batch_builder *builder, const wire_batch *batch, tm_buf *out) {
    wire_batch_begin(builder, out, batch->base_offset, wire_batch_codec(batch));
    builder->batch.attributes = batch->attributes & (uint16_t)~WIRE_BATCH_DELETE_HORIZON;
    builder->batch.leader_epoch = batch->leader_epoch;
    builder->batch.producer_id = batch->producer_id;
    builder->batch.producer_epoch = batch->producer_epoch;
    builder->batch.base_sequence = batch->base_sequence;
}

static void append_empty(const wire_batch *batch, tm_buf *out) {
    wire_batch_builder builder;
    begin_like(&builder, batch, out);
    builder.batch.last_offset_delta = batch->last_offset_delta;
    builder.batch.max_timestamp = batch->max_timestamp;
    wire_batch_finish(&builder);
}

void log_append_filler(const wire_batch *batch, tm_buf *out) {
    wire_batch filler = *batch;
    if (wire_batch_is_transactional(batch)) {
        filler.attributes &= (uint16_t) ~(WIRE_BATCH_TRANSACTIONAL | WIRE_BATCH_CONTROL);
        filler.producer_id = filler.base_sequence = filler.producer_epoch = -1;
    }
    append_empty(&filler, out);
}

static bool is_remembered(log_compactor *compactor, int64_t last_offset) {
    const log_offsets *remembered = &compactor->remembered;
    size_t *at = &compactor->remembered_passed;
    while (*at < remembered->count && remembered->items[*at] < last_offset) ++*at;
    return *at < remembered->count && remembered->items[*at] == last_offset;
}

/* Lists the offsets that stay below `end`. */
static tm_rc take_survivors(log_compactor *compactor, int64_t end, bool drops_tombstones,
                            bool *has_tombstones, tm_error *err) {
    compactor->batch_survivors.count = 0;
    for (const log_sort_entry *next; (next = log_sorter_peek(compactor->survivors)) != NULL &&
                                     next->value < log_survivor(end, false);) {
        int64_t offset = next->value / 2;
        bool is_tombstone = next->value == log_survivor(offset, true);
        if (!is_tombstone || !drops_tombstones) TM_VEC_PUSH(&compactor->batch_survivors, offset);
        *has_tombstones |= is_tombstone && !drops_tombstones;
        TM_TRY(log_sorter_advance(compactor->survivors, err));
    }
    return TM_OK;
}

static void copy_survivors(log_compactor *compactor, log_scan *scan, tm_bytes bytes,
                           int64_t horizon_ms, tm_buf *out) {
    const log_offsets *survivors = &compactor->batch_survivors;
    wire_batch_builder builder;
    begin_like(&builder, &scan->batch, out);
    if (horizon_ms != TM_NEVER) {
        builder.batch.attributes |= WIRE_BATCH_DELETE_HORIZON;
        builder.batch.base_timestamp = horizon_ms;
    }
    wire_batch_reader reader;
    wire_record record;
    size_t copied = 0;
    wire_batch_reader_open(&reader, compactor->scratch, bytes);
    while (copied < survivors->count && wire_batch_next(&reader, &record)) {
        if (record.offset != survivors->items[copied]) continue;
        wire_batch_add_at_offset(&builder, &record);
        copied++;
    }
    if (copied < survivors->count) scan->problem = "the batch changed while it was compacted";
    builder.batch.last_offset_delta = scan->batch.last_offset_delta;
    wire_batch_finish(&builder);
}

/* Lists what stays of a control batch. Its marker goes like a tombstone, once it ends no batch and
 * is not what fences its producer. */
static void take_marker(log_compactor *compactor, const wire_batch *batch, bool ends_batches,
                        bool drops_tombstones, bool *is_tombstone) {
    bool needed = ends_batches || is_remembered(compactor, batch->base_offset);
    compactor->batch_survivors.count = 0;
    if (batch->record_count == 0 || (!needed && drops_tombstones)) return;
    TM_VEC_PUSH(&compactor->batch_survivors, batch->base_offset);
    *is_tombstone = !needed;
}

tm_rc log_compactor_filter(log_compactor *compactor, log_scan *scan, tm_bytes bytes,
                           log_remains *out, tm_error *err) {
    const log_compaction *options = compactor->options;
    const wire_batch *batch = &scan->batch;
    log_outcome outcome = {0};
    if (wire_batch_is_transactional(batch))
        outcome = log_producers_note(&compactor->passed, batch, bytes, 1, 0);
    /* Even if its records go now: the new index must also fit the old batches, for a crash. */
    if (outcome.ended && !outcome.committed) log_aborts_add(out->aborts, &outcome.extent);

    bool has_horizon = (batch->attributes & WIRE_BATCH_DELETE_HORIZON) != 0, has_tombstones = false;
    int64_t horizon_ms = has_horizon
                             ? batch->base_timestamp
                             : options->now_ms + tm_min(options->tombstone_ms, INT64_MAX / 2);
    bool drops_tombstones =
        has_horizon && options->now_ms >= horizon_ms && !options->keeps_tombstones;
    if (wire_batch_is_control(batch)) {
        take_marker(compactor, batch, outcome.ended, drops_tombstones, &has_tombstones);
        out->lost_markers |= compactor->batch_survivors.count == 0;
    } else {
        TM_TRY(take_survivors(compactor, wire_batch_end_offset(batch), drops_tombstones,
                              &has_tombstones, err));
    }
    if (has_tombstones)
        compactor->tombstones_due_ms = tm_min(compactor->tombstones_due_ms, horizon_ms);

    int64_t kept = (int64_t)compactor->batch_survivors.count;
    bool same = kept == batch->record_count && (has_horizon || !has_tombstones);
    compactor->result->records_removed += batch->record_count - kept;
    out->changed |= !same;
    if (kept == 0) {
        /* A follower rebuilds the producer state from the batches that it is sent. */
        if (is_remembered(compactor, wire_batch_last_offset(batch)))
            append_empty(batch, &out->unwritten);
    } else if (same) {
        tm_buf_append(&out->unwritten, bytes.data, bytes.size);
    } else {
        copy_survivors(compactor, scan, bytes, has_tombstones ? horizon_ms : TM_NEVER,
                       &out->unwritten);
    }
    return TM_OK;
}
