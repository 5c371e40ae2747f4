#include "fuzz/targets/stored_records.h"

#include "config/server.h"
#include "fuzz/engine/message.h"
#include "fuzz/engine/sample_batch.h"
#include "group/record_kinds.h"
#include "group/shard.h"
#include "txn/state.h"
#include "wire/gen/txn_records.h"

#define TOPIC_ID "AAAAAAAAAAAAAAAAAAAAAQ"

enum { TRANSACTION = 16, PRODUCER_ID = 7, LOG_END = 100 };

static const group_topic topic = {{"t", 1}, {{[15] = 1}}, 4};
static const int64_t pauses_ms[] = {1000, 60000, 600000, INT64_C(30) * 86400000};

typedef struct {
    group_shard *groups;
    txn_shard *transactions;
    /* Never started. They are given what the first two write, which must be readable. */
    group_shard *next_groups;
    txn_shard *next_transactions;
    coord_caller caller;
    int64_t log_end;
    tm_arena arena;
} coordinators;

static bool by_name(void *context TM_UNUSED, tm_str name, group_topic *out) {
    *out = topic;
    return tm_str_equal(name, topic.name);
}

static bool by_id(void *context TM_UNUSED, tm_uuid id, group_topic *out) {
    *out = topic;
    return tm_uuid_equal(id, topic.id);
}

static void each_topic(void *context TM_UNUSED, group_topic_visitor *visit, void *argument) {
    visit(argument, &topic);
}

static const config_server *settings(void) {
    static config_server *config;
    tm_error err;
    if (config == NULL) FUZZ_OK(config_server_load(NULL, NULL, 0, &config, &err), &err);
    return config;
}

static void replay(coordinators *c, const fuzz_step *key_step, const fuzz_step *step) {
    bool is_transaction = key_step->argument >= TRANSACTION;
    uint8_t *key_bytes = tm_copy(key_step->payload.data, key_step->payload.size);
    tm_bytes key = {key_bytes, key_step->payload.size};
    tm_bytes value = step->payload.size > 0 ? step->payload : (tm_bytes){0};
    if (key.size >= sizeof(int16_t) && !is_transaction) key_bytes[1] = key_step->argument;
    tm_error err;
    tm_rc rc = is_transaction ? txn_shard_replay(c->transactions, key, value, &err)
               : step->kind == STORED_VALUE
                   ? group_shard_replay(c->groups, key, value, &err)
                   : group_shard_replay_pending(c->groups, PRODUCER_ID, key, value, &err);
    if (rc != TM_OK) fuzz_require_printable(err.message);
    free(key_bytes);
}

static void store_output(coordinators *c) {
    tm_error err;
    coord_output output = group_shard_take_output(c->groups);
    TM_EACH (record, output.records.items, output.records.count)
        FUZZ_OK(group_shard_replay(c->next_groups, record->key, record->value, &err), &err);
    coord_output_free(&output);
    output = txn_shard_take_output(c->transactions, c->log_end);
    TM_EACH (record, output.records.items, output.records.count)
        FUZZ_OK(txn_shard_replay(c->next_transactions, record->key, record->value, &err), &err);
    c->log_end += (int64_t)output.records.count;
    coord_output_free(&output);
}

static void encode(const wire_type *type, const void *message) {
    tm_frame frame = {0};
    wire_encode(type, type->version_max, message, &frame);
    tm_frame_free(&frame);
}

static void *request(coordinators *c, const wire_type *type, const char *words) {
    fuzz_message message = fuzz_message_sample(type, &c->arena);
    fuzz_message_set(message, words, &c->arena);
    c->caller.token++;
    c->caller.version = message.version;
    return message.value;
}

static void read_group(coordinators *c, tm_str id) {
    wire_described_group classic = group_describe(c->groups, id, 5, &c->arena);
    encode(&wire_describe_groups_response_type,
           &(wire_describe_groups_response){.groups = &classic, .groups_count = 1});
    wire_described_consumer_group consumer = group_describe_consumer(c->groups, id, &c->arena);
    encode(&wire_consumer_group_describe_response_type,
           &(wire_consumer_group_describe_response){.groups = &consumer, .groups_count = 1});
    wire_offset_fetch_group all = {id, .member_epoch = -1, .topics_count = -1};
    wire_offset_fetch_group_result offsets = group_fetch_offsets(c->groups, &all, true, &c->arena);
    encode(&wire_offset_fetch_response_type,
           &(wire_offset_fetch_response){.groups = &offsets, .groups_count = 1});
}

static void beat(coordinators *c, const char *words) {
    wire_consumer_group_heartbeat_response response = group_consumer_heartbeat(
        c->groups, &c->caller, request(c, &wire_consumer_group_heartbeat_request_type, words),
        &c->arena);
    encode(&wire_consumer_group_heartbeat_response_type, &response);
}

static void serve_groups(coordinators *c, size_t round) {
    wire_list_groups_response all =
        group_list(c->groups, &(wire_list_groups_request){0}, &c->arena);
    TM_EACH (group, all.groups, all.groups_count) read_group(c, group->group_id);
    if (round == 0) {
        beat(c, "member_id=m member_epoch=2 subscribed_topic_names=t topic_id=" TOPIC_ID);
        group_sync(c->groups, &c->caller,
                   request(c, &wire_sync_group_request_type, "member_id=m generation_id=2"));
        group_commit_offsets(c->groups, &c->caller,
                             request(c, &wire_offset_commit_request_type,
                                     "member_id=m generation_id_or_member_epoch=2"),
                             &c->arena);
        group_delete_offsets(c->groups, request(c, &wire_offset_delete_request_type, "name=t"),
                             &c->arena);
    } else if (round == 1) {
        group_join(
            c->groups, &c->caller,
            request(c, &wire_join_group_request_type,
                    "member_id=m session_timeout_ms=9000 protocol_type=consumer name=range"));
        beat(c,
             "member_id=new subscribed_topic_names=t rebalance_timeout_ms=9 topic_partitions=[]");
    } else if (round == 2) {
        group_shard_topics_deleted(c->groups);
        group_delete(c->groups, tm_str_of("h"));
    }
}

static void serve_transactions(coordinators *c, size_t round) {
    txn_call call = {tm_str_of("x"), {PRODUCER_ID, 1}, c->caller.time, PRODUCER_ID + 1};
    wire_list_transactions_response all =
        txn_list(c->transactions, call.time,
                 &(wire_list_transactions_request){.duration_filter = round}, &c->arena);
    encode(&wire_list_transactions_response_type, &all);
    wire_described_transaction described = txn_describe(c->transactions, call.id, &c->arena);
    encode(&wire_describe_transactions_response_type,
           &(wire_describe_transactions_response){0, &described, 1});
    coord_producer next;
    if (round == 0) {
        call.producer = (coord_producer){described.producer_id, described.producer_epoch};
        txn_add(c->transactions, &call, &(wire_txn_topic){topic.name, &(int32_t){1}, 1}, 1);
        txn_end(c->transactions, &call, true, true, &next);
    } else if (round == 2) {
        call.producer = (coord_producer){TXN_NO_PRODUCER, -1};
        txn_init(c->transactions, &call, 1000, &next);
    }
    store_output(c);
    for (txn_decision decision; txn_shard_next_decision(c->transactions, c->log_end, &decision);) {
        tm_str id = tm_arena_str(&c->arena, decision.id);
        TM_VEC(wire_txn_topic) marked = {0};
        TM_EACH (each, decision.topics, decision.topic_count) {
            TM_EACH (index, each->partitions, each->partitions_count) {
                TM_VEC_PUSH(&marked,
                            (wire_txn_topic){tm_arena_str(&c->arena, each->name),
                                             tm_arena_copy(&c->arena, index, sizeof *index)});
            }
        }
        TM_EACH (each, marked.items, marked.count)
            txn_shard_marked(c->transactions, call.time, id, each->name, *each->partitions);
        TM_VEC_FREE(&marked);
    }
}

/* Some viewers see the topics, and some do not. */
static bool may_describe(void *context TM_UNUSED, const group_viewer *viewer,
                         tm_str name TM_UNUSED) {
    return viewer->principal.size % 2 == 0;
}

void stored_records_run(const fuzz_step *steps, size_t count) {
    const config_server *config = settings();
    group_topics topics = {NULL, by_name, by_id, each_topic, may_describe};
    coordinators c = {group_shard_new(&config->groups, topics, 1),
                      txn_shard_new(&config->transactions),
                      group_shard_new(&config->groups, topics, 2),
                      txn_shard_new(&config->transactions),
                      {.time = {1000, FUZZ_WALL_MS}},
                      LOG_END};
    const fuzz_step *key = NULL;
    TM_EACH (step, steps, count) {
        if (step->kind == STORED_KEY) {
            key = step;
        } else if (step->kind == STORED_MARKER) {
            group_end_transaction(c.groups, PRODUCER_ID, step->argument % 2 == 1);
        } else if (step->kind < STORED_KIND_COUNT && key != NULL) {
            replay(&c, key, step);
        }
    }
    group_shard_end_replay(c.groups);
    group_shard_start(c.groups, c.caller.time);
    txn_shard_start(c.transactions, c.caller.time, c.log_end);
    for (size_t round = 0; round < TM_COUNT(pauses_ms); round++) {
        serve_groups(&c, round);
        serve_transactions(&c, round);
        c.caller.time.now_ms += pauses_ms[round];
        c.caller.time.wall_ms += pauses_ms[round];
        group_shard_tick(c.groups, c.caller.time);
        txn_shard_tick(c.transactions, c.caller.time);
        store_output(&c);
    }
    group_shard_free(c.groups);
    group_shard_free(c.next_groups);
    txn_shard_free(c.transactions);
    txn_shard_free(c.next_transactions);
    tm_arena_free(&c.arena);
}

static group_record_format format_of(int kind) {
    if (kind < TRANSACTION) return group_record_format_of(kind);
    return (group_record_format){&wire_txn_record_key_type, &wire_txn_record_type};
}

fuzz_shape stored_records_shape(fuzz_step step) {
    group_record_format format = format_of(step.argument);
    if (step.kind == STORED_MARKER) return (fuzz_shape){0};
    if (step.kind == STORED_KEY) return (fuzz_shape){.type = format.key};
    return (fuzz_shape){.type = format.value, .is_favoured = true};
}

static void write_step(tm_buf *input, int step_kind, int kind, const char *words) {
    tm_arena arena = {0};
    tm_buf payload = {0};
    fuzz_step step = {(uint8_t)step_kind, (uint8_t)kind};
    fuzz_message message = fuzz_message_sample(stored_records_shape(step).type, &arena);
    fuzz_message_set(message, words, &arena);
    fuzz_message_write(message, &payload);
    step.payload = tm_buf_bytes(&payload);
    fuzz_step_write(input, step);
    tm_buf_free(&payload);
    tm_arena_free(&arena);
}

static void write_record(tm_buf *input, int kind, const char *key, const char *value) {
    write_step(input, STORED_KEY, kind, key);
    write_step(input, STORED_VALUE, kind, value);
}

static void write_consumer(tm_buf *input, const char *key, const char *member) {
    write_record(input, GROUP_RECORD_MEMBER, key, member);
    write_record(input, GROUP_RECORD_TARGET, key, "partitions=0,1 topic_id=" TOPIC_ID);
    write_record(input, GROUP_RECORD_CURRENT, key, "member_epoch=2 topic_id=" TOPIC_ID);
}

void stored_records_seed(fuzz_seeds *out) {
    tm_buf input = {0};
    write_record(&input, GROUP_RECORD_OFFSET, "", "offset=5 commit_timestamp=1700000000000");
    write_step(&input, STORED_PENDING_VALUE, GROUP_RECORD_OFFSET, "offset=6 topic_id=" TOPIC_ID);
    fuzz_step_write(&input, (fuzz_step){STORED_MARKER, 1});
    write_record(&input, GROUP_RECORD_CLASSIC, "",
                 "protocol_type=consumer protocol=range generation=2 leader=m member_id=m "
                 "session_timeout=9000");
    fuzz_seeds_add(out, &input);

    write_record(&input, GROUP_RECORD_EPOCH, "", "epoch=2");
    write_record(&input, GROUP_RECORD_ASSIGNMENT_EPOCH, "", "assignment_epoch=2");
    write_consumer(&input, "member_id=m", "subscribed_topic_names=t classic=null");
    write_consumer(&input, "member_id=n", "instance_id=i name=range session_timeout_ms=9000");
    write_record(&input, GROUP_RECORD_OFFSET, "", "offset=5");
    fuzz_seeds_add(out, &input);

    for (int state = 0; state < TXN_STATE_COUNT; state++) {
        char *value = tm_format("producer_id=7 started_ms=1700000000000 state=%d", state);
        write_record(&input, TRANSACTION, "transactional_id=x", value);
        fuzz_seeds_add(out, &input);
        free(value);
    }
}
