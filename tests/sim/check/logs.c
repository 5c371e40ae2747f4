#include "sim/check/logs.h"

#include "sim/check/cleaning.h"
#include "sim/check/ledger.h"
#include "sim/world/loop.h"

static void begin_epoch(sim_partition *p, int id, log_marker marker, int32_t parent) {
    sim_epoch *epoch = sim_epoch_of(p, marker.epoch);
    meta_log_end base = {parent, marker.start};
    SIM_REQUIRE(epoch->leader == id, "I1", "%s: node %d began epoch %d, which it does not lead",
                p->name, id, marker.epoch);
    SIM_REQUIRE(sim_holds(p, base, epoch->won_with), "I3",
                "%s: node %d won epoch %d with " SIM_END ", but began it at " SIM_END, p->name, id,
                marker.epoch, SIM_END_OF(epoch->won_with), SIM_END_OF(base));
    if (epoch->choice == SIM_BY_RENEWAL) epoch->won_with = base;
    epoch->begun = true;
    epoch->parent = parent;
    epoch->start = epoch->end = epoch->visible_end = marker.start;
}

static void check_markers(sim_partition *p, int id, const log_partition *log,
                          int32_t checked_epoch) {
    log_markers markers = log_markers_after(log, -1, INT64_MAX);
    int64_t log_start = log_start_offset(log);
    for (size_t at = 0; at < markers.count; at++) {
        log_marker marker = markers.items[at];
        if (marker.epoch <= checked_epoch) continue;
        int32_t previous = at > 0 ? markers.items[at - 1].epoch : -1;
        const sim_epoch *epoch = sim_epoch_of(p, marker.epoch);
        if (!epoch->begun) begin_epoch(p, id, marker, previous);
        /* The oldest marker moves up with the log start. */
        bool in_place = marker.start == epoch->start ||
                        (marker.start > epoch->start && marker.start <= log_start);
        SIM_REQUIRE(in_place, "I2",
                    "%s: node %d has epoch %d from offset %" PRId64 ", but it began at %" PRId64,
                    p->name, id, marker.epoch, marker.start, epoch->start);
        SIM_REQUIRE(previous == epoch->parent || (at == 0 && marker.start <= log_start), "I2",
                    "%s: node %d has epoch %d after epoch %d, but it began after epoch %d", p->name,
                    id, marker.epoch, previous, epoch->parent);
    }
}

static void require_author(const sim_partition *p, int id, int32_t number, int64_t offset) {
    const sim_epoch *epoch = &p->epochs.items[number];
    SIM_REQUIRE(epoch->leader == id, "I2",
                "%s: node %d has offset %" PRId64 " in epoch %d, which its leader never wrote",
                p->name, id, offset, number);
    SIM_REQUIRE(!epoch->handed_over, "I8",
                "%s: node %d appended offset %" PRId64 " after handing epoch %d over", p->name, id,
                offset, number);
}

static void extend_epoch(sim_partition *p, int id, const log_partition *log, tm_bytes bytes,
                         const wire_batch *header) {
    sim_epoch *epoch = &p->epochs.items[header->leader_epoch];
    require_author(p, id, header->leader_epoch, header->base_offset);
    sim_batch batch = {
        .base = header->base_offset,
        .end = wire_batch_end_offset(header),
        .size = (int64_t)header->size,
        .timestamp = header->max_timestamp,
        .crc = header->crc,
        .producer_id = header->producer_id,
        .producer_epoch = header->producer_epoch,
        .last_sequence = wire_batch_last_sequence(header),
        .ticket = p->internal || (header->attributes & WIRE_BATCH_TRANSACTIONAL) != 0
                      ? SIM_NO_TICKET
                      : sim_ledger_ticket_in(bytes),
    };
    sim_ledger_appended(p, header, &batch, log_start_offset(log));
    TM_VEC_PUSH(&epoch->batches, batch);
    epoch->end = batch.end;
    if (p->compacted) sim_cleaning_note_batch(p, bytes, header);
}

const sim_batch *sim_log_original(const sim_partition *p, const char *reader, int64_t offset,
                                  tm_bytes bytes, const wire_batch *header) {
    const sim_batch *original = sim_batch_at(p, header->leader_epoch, header->base_offset);
    bool in_place = original != NULL && original->base == header->base_offset &&
                    original->end == wire_batch_end_offset(header) && offset < original->end;
    if (!in_place) return NULL;
    /* What compaction leaves of a transaction's batch, to end a segment, names no producer. */
    bool is_filler =
        header->record_count == 0 && header->producer_id < 0 && original->ticket == SIM_NO_TICKET;
    if (!is_filler && (original->producer_id != header->producer_id ||
                       original->last_sequence != wire_batch_last_sequence(header)))
        return NULL;
    if (original->crc == header->crc && original->base <= offset) return original;
    if (!p->compacted) return NULL;
    sim_cleaning_check_batch(p, reader, offset, bytes, header);
    return original;
}

static int64_t check_batch(sim_partition *p, int id, const log_partition *log, int64_t offset,
                           tm_bytes *bytes) {
    wire_batch header;
    wire_batch_status status = wire_batch_check(*bytes, &header);
    SIM_REQUIRE(status == WIRE_BATCH_OK, "I2", "%s: node %d at offset %" PRId64 ": %s", p->name, id,
                offset, wire_batch_status_text(status));
    int32_t number = sim_epoch_at(p, log_end(log), wire_batch_last_offset(&header));
    SIM_REQUIRE(header.leader_epoch == number, "I2",
                "%s: node %d has batch " SIM_END " where its markers put epoch %d", p->name, id,
                header.leader_epoch, header.base_offset, number);
    if (header.base_offset == p->epochs.items[number].end)
        extend_epoch(p, id, log, *bytes, &header);
    const sim_batch *original = sim_log_original(p, sim_host_name(id), offset, *bytes, &header);
    SIM_REQUIRE(original != NULL, "I2",
                "%s: node %d differs from the leader of epoch %d at offset %" PRId64, p->name, id,
                number, offset);
    *bytes = (tm_bytes){bytes->data + header.size, bytes->size - header.size};
    return original->end;
}

static void check_batches(sim_partition *p, int id, log_partition *log, int64_t offset) {
    int64_t end = log_end(log).offset;
    tm_buf copy = {0};
    while (offset < end) {
        log_slice slice;
        tm_error err;
        tm_rc rc = log_read(log, (log_read_request){offset, end, 1 << 20, true}, &slice, &err);
        if (rc == TM_OK && slice.region.size > 0) {
            rc = tm_file_read(slice.region.file, slice.region.position,
                              tm_buf_reserve(&copy, slice.region.size), slice.region.size, &err);
            tm_file_unref(slice.region.file);
        }
        SIM_REQUIRE(rc == TM_OK && slice.region.size > 0, "I2",
                    "%s: node %d cannot read offset %" PRId64 ": %s", p->name, id, offset,
                    rc != TM_OK ? err.message : "nothing is there");
        for (tm_bytes rest = {copy.data, slice.region.size}; rest.size > 0;)
            offset = check_batch(p, id, log, offset, &rest);
    }
    tm_buf_free(&copy);
}

void sim_log_check(sim_partition *p, int id, log_partition *log, meta_log_end checked) {
    meta_log_end end = log_end(log);
    if (end.epoch != checked.epoch) check_markers(p, id, log, checked.epoch);
    if (end.epoch < 0) {
        SIM_REQUIRE(end.offset == log_start_offset(log), "I2",
                    "%s: node %d has records and no marker", p->name, id);
    } else {
        check_batches(p, id, log, tm_max(checked.offset, log_start_offset(log)));
    }
}
