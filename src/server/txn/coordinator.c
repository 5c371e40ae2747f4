/* The transaction coordinator, as a seat runs it: a shard, and the markers that it has decided. */
#include <utlist.h>

#include "base/logger.h"
#include "server/coord/host.h"
#include "server/txn/service.h"

enum { MARKERS_OPEN_MAX = 10000 }; /* Then further decisions wait their turn. */

typedef struct coordinator coordinator;

typedef struct delivery {
    coordinator *owner;
    txn_errand errand;
    tm_str id; /* The shard's, which keeps it until the last marker. */
    struct delivery *prev, *next;
    char topic[];
} delivery;

struct coordinator {
    txn_shard *shard;
    tm_loop *loop;
    txn_courier *courier;
    tm_task *wake;
    int32_t epoch;
    delivery *deliveries;
    size_t delivery_count;
};

txn_shard *txn_shard_of(const coord_turn *turn) {
    return ((coordinator *)turn->shard)->shard;
}

static void discard(coordinator *c, delivery *d) {
    txn_errand_cancel(&d->errand);
    DL_DELETE(c->deliveries, d);
    c->delivery_count--;
    free(d);
}

static void on_marked(void *context, wire_error error TM_UNUSED, int64_t serial TM_UNUSED) {
    delivery *d = context;
    coordinator *c = d->owner;
    txn_shard_marked(c->shard, (coord_time){tm_loop_now_ms(c->loop), tm_loop_wall_ms(c->loop)},
                     d->id, d->errand.message.topic, d->errand.message.partition);
    discard(c, d);
    tm_loop_post(c->loop, c->wake);
}

static void deliver(coordinator *c, const txn_decision *decision, tm_str topic, int32_t partition) {
    delivery *d = tm_alloc(1, sizeof *d + topic.size);
    memcpy(d->topic, topic.data, topic.size);
    d->owner = c;
    d->id = decision->id;
    d->errand = (txn_errand){
        .message = {.kind = decision->commit ? TXN_ERRAND_COMMIT : TXN_ERRAND_ABORT,
                    .topic = {d->topic, topic.size},
                    .partition = partition,
                    .producer_id = decision->producer.id,
                    .producer_epoch = decision->producer.epoch,
                    .coordinator_epoch = c->epoch,
                    .serial = decision->serial},
        .deadline_ms = TM_NEVER,
        .done = on_marked,
        .context = d,
    };
    DL_APPEND(c->deliveries, d);
    c->delivery_count++;
    txn_errand_start(&d->errand, c->courier);
}

static void on_committed(void *shard, int64_t high_watermark) {
    coordinator *c = shard;
    txn_decision decision;
    while (c->delivery_count < MARKERS_OPEN_MAX &&
           txn_shard_next_decision(c->shard, high_watermark, &decision)) {
        if (decision.timed_out) {
            TM_LOG_INFO("aborted a transaction that timed out",
                        TM_TEXT("transactional_id", decision.id),
                        TM_I64("producer_id", decision.producer.id));
        }
        TM_EACH (topic, decision.topics, decision.topic_count) {
            TM_EACH (index, topic->partitions, topic->partitions_count) {
                deliver(c, &decision, topic->name, *index);
            }
        }
    }
}

static coord_topic_shape topic_shape(const config_server *config) {
    const config_transactions *settings = &config->transactions;
    return (coord_topic_shape){settings->topic_partitions, settings->topic_replication_factor,
                               settings->topic_segment_bytes, settings->topic_min_insync};
}

static void *open_shard(coord_host *host, int32_t leader_epoch, tm_task *wake) {
    coordinator *c = TM_NEW(coordinator);
    *c = (coordinator){.shard = txn_shard_new(&host->lane->config->transactions),
                       .loop = host->lane->loop,
                       .courier = txn_service_lane(host->context, host->lane)->courier,
                       .wake = wake,
                       .epoch = leader_epoch};
    return c;
}

static void free_shard(void *shard) {
    coordinator *c = shard;
    while (c->deliveries != NULL) discard(c, c->deliveries);
    txn_shard_free(c->shard);
    free(c);
}

static tm_rc replay(void *shard, const wire_batch *batch TM_UNUSED, const wire_record *record,
                    tm_error *err) {
    return txn_shard_replay(((coordinator *)shard)->shard, record->key, record->value, err);
}

static void start(void *shard, coord_time time, int64_t log_end) {
    txn_shard_start(((coordinator *)shard)->shard, time, log_end);
}

static coord_output take_output(void *shard, coord_time time, int64_t log_end) {
    coordinator *c = shard;
    txn_shard_tick(c->shard, time);
    return txn_shard_take_output(c->shard, log_end);
}

static int64_t next_due_ms(const void *shard) {
    return txn_shard_next_due_ms(((const coordinator *)shard)->shard);
}

static const uint8_t empty_id_key[] = {0, 0, 0, 0};

const coord_machine coord_transactions = {
    .topic = TXN_STATE_TOPIC,
    .topic_shape = topic_shape,
    .unused_key = {empty_id_key, sizeof empty_id_key},
    .open = open_shard,
    .free = free_shard,
    .replay = replay,
    .start = start,
    .take_output = take_output,
    .next_due_ms = next_due_ms,
    .on_committed = on_committed,
};
