#include <utlist.h>

#include "coord/text.h"
#include "txn/state.h"

txn_shard *txn_shard_new(const config_transactions *options) {
    txn_shard *shard = TM_NEW(txn_shard);
    shard->options = *options;
    return shard;
}

void txn_shard_free(txn_shard *shard) {
    TM_UNTIL_EMPTY(shard->entries, txn_entry_free(shard->entries));
    TM_ASSERT(shard->state_bytes == 0);
    TM_VEC_FREE(&shard->timers);
    coord_output_free(&shard->output);
    free(shard);
}

txn_entry *txn_entry_find(const txn_shard *shard, tm_str id) {
    txn_entry *e = NULL;
    HASH_FIND(hh, shard->entries, id.data, id.size, e);
    return e;
}

txn_entry *txn_entry_new(txn_shard *shard, tm_str id) {
    txn_entry *e = TM_NEW(txn_entry);
    e->shard = shard;
    e->next_producer_id = TXN_NO_PRODUCER;
    coord_text_set(&e->id, id);
    HASH_ADD_KEYPTR(hh, shard->entries, e->id.data, e->id.size, e);
    return e;
}

void txn_entry_free(txn_entry *e) {
    txn_shard *shard = e->shard;
    if (e->prev != NULL) DL_DELETE(shard->changed, e);
    tm_timers_stop(&shard->timers, &e->timer);
    txn_drop_waiters(e);
    shard->state_bytes -= e->bytes;
    HASH_DEL(shard->entries, e);
    txn_partitions_free(&e->partitions);
    coord_text_free(&e->id);
    free(e);
}

void txn_entry_recount(txn_entry *e) {
    size_t bytes = sizeof *e + e->id.size + e->partitions.bytes;
    e->shard->state_bytes += bytes - e->bytes;
    e->bytes = bytes;
}

static void time_out(void *owner) {
    txn_entry *e = owner;
    txn_decide(e, false, true);
    e->timed_out = true;
}

static void expire(void *owner) {
    txn_erase(owner);
    txn_entry_free(owner);
}

/* The clock of the coordinator that stored the time may have been ahead of ours. */
static void set_timer(txn_entry *e, int64_t since_wall_ms, int32_t after_ms, tm_callback *fire) {
    coord_time time = e->shard->time;
    int64_t passed_ms = time.wall_ms - tm_min(tm_max(since_wall_ms, 0), time.wall_ms);
    tm_timers_start(&e->shard->timers, &e->timer, time.now_ms + tm_max(after_ms - passed_ms, 0),
                    fire, e);
}

static void schedule(txn_entry *e) {
    if (txn_is_decided(e)) {
        tm_timers_stop(&e->shard->timers, &e->timer);
    } else if (e->state == TXN_ONGOING) {
        set_timer(e, e->started_wall_ms, e->timeout_ms, time_out);
    } else {
        set_timer(e, e->updated_wall_ms, e->shard->options.id_expiration_ms, expire);
    }
}

void txn_entry_changed(txn_entry *e) {
    e->updated_wall_ms = e->shard->time.wall_ms;
    if (e->prev == NULL) DL_APPEND(e->shard->changed, e);
    txn_entry_recount(e);
    schedule(e);
}

static void note_stored(txn_entry *e) {
    e->serial = e->shard->log_end;
    if (txn_is_decided(e)) DL_APPEND2(e->shard->decided, e, decided_prev, decided_next);
}

void txn_shard_start(txn_shard *shard, coord_time time, int64_t log_end) {
    shard->time = time;
    shard->log_end = log_end;
    for (txn_entry *e = shard->entries; e != NULL; e = e->hh.next) {
        schedule(e);
        note_stored(e);
    }
}

/* Each record holds an id's whole state, so the last of several changes stands for them all. */
coord_output txn_shard_take_output(txn_shard *shard, int64_t log_end) {
    shard->log_end = log_end + (int64_t)shard->output.records.count;
    while (shard->changed != NULL) {
        txn_entry *e = shard->changed;
        DL_DELETE(shard->changed, e);
        e->prev = e->next = NULL;
        txn_write(e);
        shard->log_end++;
        note_stored(e);
    }
    coord_output output = shard->output;
    shard->output = (coord_output){0};
    return output;
}

int64_t txn_shard_serial(const txn_shard *shard) {
    return shard->log_end;
}

int64_t txn_shard_next_due_ms(const txn_shard *shard) {
    return tm_timers_next_due_ms(&shard->timers);
}

void txn_shard_tick(txn_shard *shard, coord_time time) {
    shard->time = time;
    while (txn_shard_next_due_ms(shard) <= time.now_ms) tm_timers_run_first(&shard->timers);
}
