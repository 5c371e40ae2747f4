#include "admin/survey.h"

#include "admin/text.h"
#include "wire/gen/describe_replicas.h"

enum { ROUND_MS = 900, SURVEY_MS = 2 * ROUND_MS, FOLLOWER_GRACE_MS = 150, TROUBLE_MS = 3000 };

typedef wire_describe_replicas_response_partition report;

int32_t admin_ids_find(admin_ids list, int32_t id) {
    for (int32_t i = 0; i < list.count; i++) {
        if (list.ids[i] == id) return i;
    }
    return -1;
}

/* Divides the replicas into the ISR and the OSR, each in the order of the replicas. */
static void set_isr(admin_partition *partition, admin_ids in_sync) {
    partition->isr.count = partition->osr.count = 0;
    TM_EACH (id, partition->replicas.ids, partition->replicas.count) {
        admin_ids *side = admin_ids_find(in_sync, *id) >= 0 ? &partition->isr : &partition->osr;
        side->ids[side->count++] = *id;
    }
}

static admin_partition from_metadata(const wire_metadata_response_partition *known,
                                     tm_arena *arena) {
    int32_t count = known->replica_nodes_count;
    admin_partition partition = {.index = known->partition_index,
                                 .leader = known->leader_id,
                                 .leader_epoch = known->leader_epoch,
                                 .status = known->leader_id < 0 ? ADMIN_PARTITION_OFFLINE
                                                                : ADMIN_PARTITION_SILENT,
                                 .replicas = {known->replica_nodes, count},
                                 .isr.ids = TM_ARENA_NEW(arena, int32_t, count),
                                 .osr.ids = TM_ARENA_NEW(arena, int32_t, count),
                                 .log_start_offset = -1,
                                 .high_watermark = -1,
                                 .last_stable_offset = -1,
                                 .open_transactions = -1,
                                 .log_end_offsets = TM_ARENA_NEW(arena, int64_t, count),
                                 .diagnoses = TM_ARENA_NEW(arena, replica_diagnosis, count),
                                 .min_insync_replicas = -1,
                                 .silence = "it is not among the live brokers"};
    TM_EACH (offset, partition.log_end_offsets, count) *offset = -1;
    set_isr(&partition, (admin_ids){known->isr_nodes, known->isr_nodes_count});
    return partition;
}

/* Every broker is asked about an offline partition, since none of its replicas may be up. */
static bool concerns(const admin_partition *partition, int32_t broker) {
    return partition->leader < 0 || admin_ids_find(partition->replicas, broker) >= 0;
}

static admin_exchange plan_calls(admin_client *admin, admin_survey *survey) {
    const wire_metadata_response *metadata = admin->metadata;
    admin_exchange exchange = {TM_ARENA_NEW(admin->arena, admin_call, metadata->brokers_count)};
    TM_EACH (broker, metadata->brokers, metadata->brokers_count) {
        wire_describe_replicas_request *request =
            WIRE_NEW(admin->arena, wire_describe_replicas_request, 1);
        wire_describe_replicas_request_topic *topic =
            WIRE_NEW(admin->arena, wire_describe_replicas_request_topic, 1);
        *request = (wire_describe_replicas_request){topic, 1};
        topic->name = survey->topic->name;
        topic->partitions = TM_ARENA_NEW(admin->arena, int32_t, survey->count);
        TM_EACH (partition, survey->partitions, survey->count) {
            if (concerns(partition, broker->node_id))
                topic->partitions[topic->partitions_count++] = partition->index;
        }
        admin_call call = {.api = &wire_describe_replicas_api, .request = request};
        if (topic->partitions_count > 0 && admin_live_broker(admin, broker->node_id, &call.to))
            exchange.calls[exchange.count++] = call;
    }
    return exchange;
}

static bool leaders_have_settled(const admin_exchange *exchange) {
    const admin_survey *survey = exchange->context;
    bool answered = false;
    TM_EACH (call, exchange->calls, exchange->count) {
        answered |= call->state == ADMIN_CALL_ANSWERED;
        if (call->state != ADMIN_CALL_WAITING) continue;
        TM_EACH (partition, survey->partitions, survey->count) {
            if (partition->leader == call->to.id) return false;
        }
    }
    return answered;
}

static void take_leader_report(admin_partition *partition, const report *from, tm_arena *arena) {
    admin_ids in_sync = {TM_ARENA_NEW(arena, int32_t, from->replicas_count)};
    admin_ids *leaving = &partition->leaving;
    *leaving = (admin_ids){TM_ARENA_NEW(arena, int32_t, from->replicas_count)};
    TM_EACH (replica, from->replicas, from->replicas_count) {
        if (replica->in_sync) in_sync.ids[in_sync.count++] = replica->broker;
        if (replica->in_sync && replica->cause != REPLICA_NO_CAUSE)
            leaving->ids[leaving->count++] = replica->broker;
        int32_t at = admin_ids_find(partition->replicas, replica->broker);
        if (at >= 0 && !replica->in_sync && replica->cause > 0 && replica->cause <= REPLICA_DOWN)
            partition->diagnoses[at] = (replica_diagnosis){
                (replica_cause)replica->cause, replica->records_per_second, replica->remaining_ms};
    }
    set_isr(partition, in_sync);
    partition->status = ADMIN_PARTITION_SERVED;
    partition->leader_epoch = from->leader_epoch;
    partition->min_insync_replicas = from->min_insync_replicas;
    partition->log_start_offset = from->log_start_offset;
    partition->high_watermark = from->high_watermark;
    partition->last_stable_offset = from->last_stable_offset;
    partition->open_transactions = from->open_transactions;
}

/* The leader's figures win, because they are the ones behind its high watermark. */
static void take_report(admin_partition *partition, int32_t broker, const report *from,
                        tm_arena *arena) {
    bool leads = broker == partition->leader && from->error == WIRE_NONE;
    if (leads) {
        take_leader_report(partition, from, arena);
    } else if (broker == partition->leader) {
        partition->silence =
            tm_arena_format(arena, "it answered %s", wire_error_name(from->error)).data;
    }
    TM_EACH (replica, from->replicas, from->replicas_count) {
        int32_t at = admin_ids_find(partition->replicas, replica->broker);
        if (at >= 0 && replica->log_end_offset >= 0 &&
            (leads || partition->log_end_offsets[at] < 0))
            partition->log_end_offsets[at] = replica->log_end_offset;
    }
    if (partition->leader < 0 && from->awaited_brokers_count > 0)
        partition->awaited = (admin_ids){from->awaited_brokers, from->awaited_brokers_count};
}

static void take_call(admin_survey *survey, const admin_call *call, tm_arena *arena) {
    const wire_describe_replicas_response *response = call->response;
    if (response == NULL) {
        const char *silence = admin_call_failure(call, arena);
        TM_EACH (partition, survey->partitions, survey->count) {
            if (partition->leader == call->to.id) partition->silence = silence;
        }
        return;
    }
    TM_EACH (topic, response->topics, response->topics_count) {
        TM_EACH (from, topic->partitions, topic->partitions_count) {
            int64_t at = (int64_t)from->partition - survey->partitions->index;
            if (at >= 0 && at < survey->count)
                take_report(&survey->partitions[at], call->to.id, from, arena);
        }
    }
}

static bool has_silent_leader(const admin_survey *survey) {
    TM_EACH (partition, survey->partitions, survey->count) {
        if (partition->status == ADMIN_PARTITION_SILENT) return true;
    }
    return false;
}

/* `only` is a partition, or negative for all. */
static tm_rc survey_once(admin_client *admin, const char *name, int32_t only, int64_t end_ms,
                         admin_survey *out, tm_error *err) {
    const wire_metadata_response_topic *topic = NULL;
    TM_TRY(admin_topic(admin, name, false, &topic, err));
    if (only >= topic->partitions_count) {
        return tm_fail(err, TM_NOT_FOUND, "topic %s has no partition %d: the last is %d", name,
                       only, topic->partitions_count - 1);
    }
    int32_t count = only < 0 ? topic->partitions_count : 1;
    *out = (admin_survey){topic, TM_ARENA_NEW(admin->arena, admin_partition, count), count};
    for (int32_t i = 0; i < count; i++)
        out->partitions[i] = from_metadata(&topic->partitions[only < 0 ? i : only], admin->arena);
    admin_exchange exchange = plan_calls(admin, out);
    exchange.deadline_ms = tm_min(admin_now_ms() + ROUND_MS, end_ms);
    exchange.is_enough = leaders_have_settled;
    exchange.grace_ms = FOLLOWER_GRACE_MS;
    exchange.context = out;
    admin_exchange_run(&exchange, admin->loop, admin->arena);
    TM_EACH (call, exchange.calls, exchange.count) take_call(out, call, admin->arena);
    return TM_OK;
}

/* A silent leader is often one that is being replaced, so another round may find the new one. */
tm_rc admin_survey_partition(admin_client *admin, const char *name, int32_t index,
                             admin_survey *out, tm_error *err) {
    TM_TRY(survey_once(admin, name, index, TM_NEVER, out, err));
    int64_t end_ms = admin_now_ms() + SURVEY_MS - ROUND_MS;
    while (has_silent_leader(out) && admin_now_ms() < end_ms - ROUND_MS / 4 &&
           admin_may_retry(admin))
        TM_TRY(survey_once(admin, name, index, end_ms, out, err));
    return TM_OK;
}

tm_rc admin_survey_topic(admin_client *admin, const char *name, admin_survey *out, tm_error *err) {
    return admin_survey_partition(admin, name, -1, out, err);
}

const char *admin_partition_trouble(const admin_partition *partition, tm_arena *arena) {
    admin_ids awaited = partition->awaited;
    switch (partition->status) {
    case ADMIN_PARTITION_SERVED: return NULL;
    case ADMIN_PARTITION_SILENT:
        return tm_arena_format(arena, "partition %d has no word from its leader, %d: %s",
                               partition->index, partition->leader, partition->silence)
            .data;
    case ADMIN_PARTITION_OFFLINE:
        if (awaited.count == 0)
            return tm_arena_format(arena, "partition %d has no leader", partition->index).data;
        return tm_arena_format(arena, "partition %d is offline, and waits for broker%s %s",
                               partition->index, admin_plural(awaited.count),
                               admin_join_ids(arena, awaited.ids, awaited.count).data)
            .data;
    }
    TM_UNREACHABLE();
}

const char *admin_partition_leaving(const admin_partition *partition, tm_arena *arena) {
    admin_ids leaving = partition->leaving;
    if (leaving.count == 0) return NULL;
    return tm_arena_format(arena,
                           "partition %d waits for a controller to take broker%s %s out of its ISR",
                           partition->index, admin_plural(leaving.count),
                           admin_join_ids(arena, leaving.ids, leaving.count).data)
        .data;
}

static const char *too_few_in_sync(const admin_partition *partition, int32_t needed,
                                   tm_arena *arena) {
    if (partition->isr.count >= needed) return NULL;
    return tm_arena_format(arena, "partition %d has %d in-sync replica%s, and the write needs %d",
                           partition->index, partition->isr.count,
                           admin_plural(partition->isr.count), needed)
        .data;
}

static const char *held_back(const admin_partition *partition, tm_arena *arena) {
    int32_t leader = admin_ids_find(partition->replicas, partition->leader);
    TM_EACH (id, partition->isr.ids, partition->isr.count) {
        int64_t end = partition->log_end_offsets[admin_ids_find(partition->replicas, *id)];
        if (leader >= 0 && end < partition->log_end_offsets[leader]) {
            return tm_arena_format(arena, "partition %d waits for broker %d to catch up",
                                   partition->index, *id)
                .data;
        }
    }
    return NULL;
}

static const char *find_trouble(admin_client *admin, const char *topic, int32_t partition,
                                int32_t needed) {
    admin_survey survey = {0};
    tm_error err;
    if (admin_survey_topic(admin, topic, &survey, &err) != TM_OK)
        return tm_arena_str(admin->arena, tm_str_of(err.message)).data;
    const char *lag = NULL;
    TM_EACH (each, survey.partitions, survey.count) {
        if (partition >= 0 && each->index != partition) continue;
        const char *trouble = admin_partition_trouble(each, admin->arena);
        if (trouble == NULL) trouble = too_few_in_sync(each, needed, admin->arena);
        if (trouble == NULL && needed > 0) trouble = admin_partition_leaving(each, admin->arena);
        if (trouble != NULL) return trouble;
        if (lag == NULL && needed > 0) lag = held_back(each, admin->arena);
    }
    return lag;
}

const char *admin_find_trouble(const admin_client *admin, const char *topic, int32_t partition,
                               int32_t needed) {
    tm_arena scratch = {0}; /* A consumer may ask for weeks. */
    admin_client brief = admin_borrow(admin, &scratch, TROUBLE_MS);
    const char *trouble = find_trouble(&brief, topic, partition, needed);
    trouble = tm_arena_str(admin->arena, tm_str_of(trouble)).data;
    tm_arena_free(&scratch);
    return trouble;
}
