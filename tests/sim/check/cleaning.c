#include "sim/check/cleaning.h"

#include "sim/check/promises.h"
#include "sim/world/loop.h"

static wire_scratch *scratch;

/* ---- Retention ---- */

static const sim_batch *batch_in(const sim_partition *p, meta_log_end log, int64_t offset) {
    return sim_batch_at(p, sim_epoch_at(p, log, offset), offset);
}

static bool is_too_old(const sim_partition *p, int id, const sim_batch *batch) {
    return p->config.retention_ms >= 0 &&
           sim_host_wall_ms(id) - batch->timestamp > p->config.retention_ms;
}

static bool leaves_enough(const sim_partition *p, const sim_replica *replica) {
    int64_t bytes = 0;
    for (int64_t offset = replica->log_start; offset < replica->end.offset;) {
        const sim_batch *batch = batch_in(p, replica->end, offset);
        bytes += batch->size;
        offset = batch->end;
    }
    return p->config.retention_bytes >= 0 && bytes >= p->config.retention_bytes;
}

void sim_cleaning_check_start(sim_partition *p, int id, bool leads) {
    const sim_replica *replica = &p->replicas[id];
    int64_t start = replica->log_start;
    SIM_TRACE(id, "%s: log starts at %" PRId64, p->name, start);
    if (start <= p->deleted_end) return;
    SIM_REQUIRE(leads, "I14",
                "%s: node %d deleted up to %" PRId64 ", but its leaders only to %" PRId64, p->name,
                id, start, p->deleted_end);
    bool deletes = (p->config.cleanup_policy & CONFIG_DELETE) != 0;
    const sim_batch *newest = batch_in(p, replica->end, start - 1);
    /* A segment that compaction has emptied is as old as its file. */
    bool expired = is_too_old(p, id, newest) || (p->compacted && p->config.retention_ms >= 0);
    SIM_REQUIRE(deletes && (start <= p->deletable_end || expired || leaves_enough(p, replica)),
                "I14",
                "%s: node %d deleted up to %" PRId64 ", which no limit and no operator asks for",
                p->name, id, start);
    p->deleted_end = start;
    sim_promises_note_deletion(p);
    sim_note(SIM_START_MOVED, id);
}

/* ---- Compaction ---- */

static sim_record summary_of(const wire_record *record) {
    return (sim_record){
        .key = wire_crc32c(record->key.data, record->key.size),
        .value =
            record->value.data != NULL ? wire_crc32c(record->value.data, record->value.size) : 0,
        .is_tombstone = record->value.data == NULL,
        .timestamp = record->timestamp,
    };
}

static void open_batch(wire_batch_reader *reader, tm_bytes bytes) {
    if (scratch == NULL) scratch = wire_scratch_new();
    wire_batch_reader_open(reader, scratch, bytes);
}

void sim_cleaning_note_batch(sim_partition *p, tm_bytes bytes, const wire_batch *header) {
    wire_batch_reader reader;
    wire_record record;
    for (open_batch(&reader, bytes); wire_batch_next(&reader, &record);) {
        sim_record summary = summary_of(&record);
        summary.is_transactional = (header->attributes & WIRE_BATCH_TRANSACTIONAL) != 0;
        TM_VEC_PUSH(&p->epochs.items[header->leader_epoch].records, summary);
    }
}

static const sim_record *record_at(const sim_partition *p, int32_t number, int64_t offset) {
    const sim_epoch *epoch = &p->epochs.items[number];
    return &epoch->records.items[offset - epoch->start];
}

static bool is_replaced(const sim_partition *p, int32_t number, int64_t offset, uint32_t key) {
    TM_EACH (epoch, p->epochs.items + number, p->epochs.count - (size_t)number) {
        for (int64_t at = tm_max(offset + 1, epoch->start); at < epoch->visible_end; at++) {
            if (epoch->records.items[at - epoch->start].key == key) return true;
        }
    }
    return false;
}

static void check_gone(const sim_partition *p, const char *reader, meta_log_end log, int64_t from,
                       int64_t end) {
    for (int64_t offset = tm_max(from, p->deleted_end); offset < end; offset++) {
        int32_t number = sim_epoch_at(p, log, offset);
        const sim_record *record = record_at(p, number, offset);
        int64_t age_ms =
            sim_host_wall_ms(SIM_CLIENT_HOST) - record->timestamp + 2 * SIM_SKEW_MS_MAX;
        SIM_REQUIRE(record->is_transactional || is_replaced(p, number, offset, record->key) ||
                        (record->is_tombstone && age_ms >= p->config.delete_retention_ms),
                    "I15", "%s: %s lacks " SIM_END ", which no committed record replaces", p->name,
                    reader, number, offset);
    }
}

void sim_cleaning_check_batch(const sim_partition *p, const char *reader, int64_t offset,
                              tm_bytes bytes, const wire_batch *header) {
    meta_log_end log = {header->leader_epoch, wire_batch_end_offset(header)};
    wire_batch_reader records;
    wire_record record;
    for (open_batch(&records, bytes); wire_batch_next(&records, &record);) {
        sim_record found = summary_of(&record);
        const sim_record *original = record_at(p, log.epoch, record.offset);
        SIM_REQUIRE(found.key == original->key && found.value == original->value &&
                        found.timestamp == original->timestamp,
                    "I15", "%s: %s has a changed record at " SIM_END, p->name, reader, log.epoch,
                    record.offset);
        check_gone(p, reader, log, offset, record.offset);
        offset = tm_max(offset, record.offset + 1);
    }
    SIM_REQUIRE(records.rc == TM_OK, "I15", "%s: %s has a malformed batch: %s", p->name, reader,
                records.problem);
    check_gone(p, reader, log, offset, log.offset);
}

void sim_cleaning_end(void) {
    if (scratch != NULL) wire_scratch_free(scratch);
    scratch = NULL;
}
