#include "sim/check/ledger.h"

#include "sim/check/logs.h"

enum { REMEMBERED_ACKS = 4 };

typedef struct {
    int32_t sent, refused, appended, acknowledged;
    int64_t acknowledged_at[REMEMBERED_ACKS]; /* More than one only after a loss. */
} entry;

static TM_VEC(entry) ledger;
static wire_scratch *scratch;

int64_t sim_ledger_new_ticket(void) {
    TM_VEC_PUSH(&ledger, (entry){0});
    return (int64_t)ledger.count - 1;
}

void sim_ledger_sent(int64_t ticket) {
    ledger.items[ticket].sent++;
}

int64_t sim_ledger_ticket_in(tm_bytes batch) {
    wire_batch_reader reader;
    wire_record record;
    if (scratch == NULL) scratch = wire_scratch_new();
    wire_batch_reader_open(&reader, scratch, batch);
    if (!wire_batch_next(&reader, &record) || record.value.size < sizeof(int64_t))
        return SIM_NO_TICKET;
    uint64_t ticket = tm_load_be64(record.value.data);
    return ticket < ledger.count ? (int64_t)ticket : SIM_NO_TICKET;
}

static void check_attempts(const sim_partition *p, int64_t ticket) {
    const entry *e = &ledger.items[ticket];
    SIM_REQUIRE(e->appended <= e->sent - e->refused, "I9",
                "%s: batch #%" PRId64
                " was sent %d times and refused %d times, but appended %d times",
                p->name, ticket, e->sent, e->refused, e->appended);
}

static const sim_batch *previous_of_producer(const sim_partition *p, int32_t number,
                                             const sim_batch *batch) {
    for (int64_t end = batch->base; number >= 0; number = p->epochs.items[number].parent) {
        const sim_epoch *epoch = &p->epochs.items[number];
        for (size_t at = epoch->batches.count; at-- > 0;) {
            const sim_batch *earlier = &epoch->batches.items[at];
            if (earlier->end <= end && earlier->producer_id == batch->producer_id) return earlier;
        }
        end = epoch->start;
    }
    return NULL;
}

static void check_sequence(const sim_partition *p, const wire_batch *header, const sim_batch *batch,
                           int64_t log_start) {
    const sim_batch *previous = previous_of_producer(p, header->leader_epoch, batch);
    /* A partition may forget a producer whose batches are all gone. */
    if (previous != NULL && previous->end <= log_start) return;
    /* A loss may take the batches for whose sake compaction dropped the earlier ones. */
    if (p->compacted && p->losses > 0) return;
    /* It takes any sequence from one that it does not know, whose first batches are lost or with
     * this leader's successor. */
    if (previous == NULL && (p->losses > 0 || header->leader_epoch < p->state.leader_epoch)) return;
    bool continues = previous != NULL && previous->producer_epoch == batch->producer_epoch;
    int32_t expected = continues ? previous->last_sequence + 1 : 0;
    SIM_REQUIRE(header->base_sequence == expected, "I9",
                "%s: batch #%" PRId64 " at offset %" PRId64 " has sequence %d, but %d is next",
                p->name, batch->ticket, batch->base, header->base_sequence, expected);
}

void sim_ledger_appended(const sim_partition *p, const wire_batch *header, const sim_batch *batch,
                         int64_t log_start) {
    if (p->internal || (header->attributes & WIRE_BATCH_TRANSACTIONAL) != 0) return;
    SIM_REQUIRE(batch->ticket != SIM_NO_TICKET, "I9",
                "%s: no client wrote the batch at offset %" PRId64, p->name, batch->base);
    ledger.items[batch->ticket].appended++;
    check_attempts(p, batch->ticket);
    if (batch->producer_id >= 0) check_sequence(p, header, batch, log_start);
}

static bool was_acknowledged_at(const entry *e, int64_t offset) {
    TM_EACH (at, e->acknowledged_at, tm_min(e->acknowledged, REMEMBERED_ACKS)) {
        if (*at == offset) return true;
    }
    return false;
}

void sim_ledger_acknowledged(const sim_batch *batch) {
    if (batch->ticket == SIM_NO_TICKET) return;
    entry *e = &ledger.items[batch->ticket];
    if (!was_acknowledged_at(e, batch->base))
        e->acknowledged_at[e->acknowledged++ % REMEMBERED_ACKS] = batch->base;
}

void sim_ledger_answered(const sim_partition *p, int64_t ticket, wire_error error, int64_t offset) {
    entry *e = &ledger.items[ticket];
    if (p == NULL || p->deleted) return;
    if (error == WIRE_NONE) {
        SIM_REQUIRE(was_acknowledged_at(e, offset), "I9",
                    "%s: batch #%" PRId64 " was reported at offset %" PRId64
                    ", where no leader acknowledged it",
                    p->name, ticket, offset);
        if (e->sent - e->refused > e->appended) sim_note(SIM_DEDUPLICATED, SIM_CLIENT_HOST);
        return;
    }
    SIM_REQUIRE(offset == -1, "I9", "%s: batch #%" PRId64 " failed, but has offset %" PRId64,
                p->name, ticket, offset);
    if (error != WIRE_NOT_ENOUGH_REPLICAS && error != WIRE_INVALID_REQUIRED_ACKS) return;
    e->refused++;
    check_attempts(p, ticket);
}

static void check_stable(sim_partition *p, int32_t epoch, const sim_batch *batch) {
    while (p->consumed.count < (size_t)batch->end) TM_VEC_PUSH(&p->consumed, -1);
    for (int64_t offset = batch->base; offset < batch->end; offset++) {
        int32_t *shown = &p->consumed.items[offset];
        SIM_REQUIRE(*shown < 0 || *shown == epoch || p->losses > 0, "I6",
                    "%s: offset %" PRId64 " has shown records of epochs %d and %d", p->name, offset,
                    *shown, epoch);
        *shown = epoch;
    }
}

int64_t sim_ledger_consumed(sim_partition *p, tm_bytes records, int64_t offset,
                            int64_t high_watermark) {
    int64_t next = -1;
    wire_batch header;
    for (wire_batch_status status;
         records.size > 0 &&
         (status = wire_batch_check(records, &header)) != WIRE_BATCH_INCOMPLETE;) {
        const sim_batch *batch = status == WIRE_BATCH_OK
                                     ? sim_log_original(p, "a consumer", offset, records, &header)
                                     : NULL;
        SIM_REQUIRE(batch != NULL, "I6",
                    "%s: a consumer at offset %" PRId64 " got a batch that no leader wrote there",
                    p->name, offset);
        SIM_REQUIRE(batch->end <= high_watermark &&
                        batch->end <= p->epochs.items[header.leader_epoch].visible_end,
                    "I6", "%s: a consumer read " SIM_END ", which is not below a HW", p->name,
                    header.leader_epoch, batch->base);
        check_stable(p, header.leader_epoch, batch);
        sim_note(SIM_READ, SIM_CLIENT_HOST);
        offset = next = batch->end;
        records = (tm_bytes){records.data + header.size, records.size - header.size};
    }
    return next;
}

void sim_ledger_end(void) {
    TM_VEC_FREE(&ledger);
    if (scratch != NULL) wire_scratch_free(scratch);
    scratch = NULL;
}
