#include "cli/offsets.h"

#include <inttypes.h>

#include "cli/client.h"
#include "cli/survey.h"
#include "wire/gen/list_offsets.h"

enum { LATEST = -1, EARLIEST = -2, ROUND_MS = 1000, ROUND_MS_MAX = 8000 };

/* One question to the leaders, about the partitions that have no answer yet. */
typedef struct {
    int64_t timestamp;
    int64_t *offsets; /* By partition. */
    bool *is_open;
    int32_t partition_count, open_count;
    const char *refusal; /* The last error code's name. */
} question;

static bool plan_call(cli_admin *admin, const wire_metadata_response_topic *topic,
                      const question *q, int32_t broker, cli_call *out) {
    wire_list_offsets_request *request = WIRE_NEW(admin->arena, wire_list_offsets_request, 1);
    wire_list_offsets_request_topic *asked =
        WIRE_NEW(admin->arena, wire_list_offsets_request_topic, 1);
    *request = (wire_list_offsets_request){.replica_id = -1, .topics = asked, .topics_count = 1};
    asked->name = topic->name;
    asked->partitions = WIRE_NEW(admin->arena, wire_list_offsets_request_partition, q->open_count);
    for (int32_t i = 0; i < tm_min(topic->partitions_count, q->partition_count); i++) {
        if (!q->is_open[i] || topic->partitions[i].leader_id != broker) continue;
        asked->partitions[asked->partitions_count++] = (wire_list_offsets_request_partition){
            i, topic->partitions[i].leader_epoch, q->timestamp};
    }
    *out = (cli_call){.api = &wire_list_offsets_api, .version = 7, .request = request};
    return asked->partitions_count > 0 && cli_admin_broker(admin, broker, &out->to);
}

static void take_answers(question *q, const wire_list_offsets_response *response) {
    TM_EACH (topic, response->topics, response->topics_count) {
        TM_EACH (answer, topic->partitions, topic->partitions_count) {
            int32_t at = answer->partition_index;
            if (at < 0 || at >= q->partition_count || !q->is_open[at]) continue;
            if (answer->error_code != WIRE_NONE) {
                q->refusal = wire_error_name(answer->error_code);
                continue;
            }
            q->offsets[at] = answer->offset;
            q->is_open[at] = false;
            q->open_count--;
        }
    }
}

static tm_rc ask_leaders(cli_admin *admin, const char *name, question *questions, size_t count,
                         int64_t wait_ms, tm_error *err) {
    const wire_metadata_response_topic *topic = NULL;
    TM_TRY(cli_admin_topic(admin, name, false, &topic, err));
    size_t calls_max = (size_t)admin->metadata->brokers_count * count;
    cli_exchange exchange = {TM_ARENA_NEW(admin->arena, cli_call, calls_max), 0,
                             tm_min(cli_now_ms() + wait_ms, admin->deadline_ms)};
    question **askers = TM_ARENA_NEW(admin->arena, question *, calls_max);
    TM_EACH (q, questions, count) {
        TM_EACH (broker, admin->metadata->brokers, admin->metadata->brokers_count) {
            askers[exchange.count] = q;
            exchange.count +=
                plan_call(admin, topic, q, broker->node_id, &exchange.calls[exchange.count]);
        }
    }
    cli_exchange_run(&exchange, admin->loop, admin->arena);
    for (size_t i = 0; i < exchange.count; i++) {
        if (exchange.calls[i].response != NULL) take_answers(askers[i], exchange.calls[i].response);
    }
    return TM_OK;
}

static question new_question(tm_arena *arena, int64_t timestamp, const cli_span *spans,
                             size_t count) {
    question q = {timestamp, .open_count = (int32_t)count};
    TM_EACH (span, spans, count)
        q.partition_count = (int32_t)tm_max(q.partition_count, span->partition + 1);
    q.offsets = TM_ARENA_NEW(arena, int64_t, q.partition_count);
    q.is_open = TM_ARENA_NEW(arena, bool, q.partition_count);
    TM_EACH (span, spans, count) q.is_open[span->partition] = true;
    return q;
}

static const question *first_open(const question *questions, size_t count, int32_t partition) {
    TM_EACH (q, questions, count) {
        if (partition < 0 ? q->open_count > 0 : q->is_open[partition]) return q;
    }
    return NULL;
}

static int64_t offset_of(cli_position position, const cli_span *span, int64_t at_time) {
    switch (position.kind) {
    case CLI_AT_BEGINNING: return span->start;
    case CLI_AT_END: return span->end;
    case CLI_AT_OFFSET: return position.value;
    case CLI_BEFORE_END: return tm_max(span->end - position.value, span->start);
    case CLI_AT_TIME:
        return at_time < 0 ? span->end : tm_min(tm_max(at_time, span->start), span->end);
    }
    TM_UNREACHABLE();
}

tm_rc cli_locate(cli_admin *admin, const char *topic, cli_position position, cli_span *spans,
                 size_t count, tm_error *err) {
    question questions[] = {new_question(admin->arena, EARLIEST, spans, count),
                            new_question(admin->arena, LATEST, spans, count),
                            new_question(admin->arena, position.value, spans, count)};
    size_t asked = position.kind == CLI_AT_TIME ? 3 : 2;
    tm_rc rc = TM_OK;
    /* Short rounds leave a frozen leader soon, and longer ones give a slow one its chance. */
    for (int64_t wait_ms = ROUND_MS;; wait_ms = tm_min(2 * wait_ms, ROUND_MS_MAX)) {
        rc = ask_leaders(admin, topic, questions, asked, wait_ms, err);
        if (rc != TM_OK || first_open(questions, asked, -1) == NULL || !cli_admin_may_retry(admin))
            break;
    }
    TM_EACH (span, spans, count) {
        int32_t at = span->partition;
        const question *open = first_open(questions, asked, at);
        if (open == NULL) {
            span->end = questions[1].offsets[at];
            span->start = tm_min(questions[0].offsets[at], span->end);
            span->offset = offset_of(position, span, questions[2].offsets[at]);
            continue;
        }
        *span = (cli_span){at, -1, -1, -1};
        if (rc != TM_OK) continue;
        const char *why = cli_find_trouble(admin, topic, at, 0);
        if (why == NULL) why = open->refusal != NULL ? open->refusal : "its leader is too slow";
        rc = tm_fail(err, TM_IO, "could not read the offsets of %s-%d: %s", topic, at, why);
    }
    return rc;
}

tm_rc cli_span_check(const cli_span *span, tm_error *err) {
    if (span->offset >= span->start && span->offset <= span->end) return TM_OK;
    return tm_fail(err, TM_NOT_FOUND,
                   "offset %" PRId64 " is outside partition %d, which runs from %" PRId64
                   " up to %" PRId64,
                   span->offset, span->partition, span->start, span->end);
}

tm_rc cli_choose_spans(cli_args *args, const cli_option *partitions,
                       const wire_metadata_response_topic *topic, cli_span **out, size_t *count,
                       tm_error *err) {
    cli_texts given = cli_all(args, partitions);
    bool *is_chosen = TM_ARENA_NEW(&args->arena, bool, topic->partitions_count);
    TM_EACH (text, given.items, given.count) {
        int64_t partition = strtoll(*text, NULL, 10);
        TM_TRY(cli_check_partition(topic, partition, err));
        is_chosen[partition] = true;
    }
    *out = TM_ARENA_NEW(&args->arena, cli_span, topic->partitions_count);
    *count = 0;
    for (int32_t i = 0; i < topic->partitions_count; i++) {
        if (given.count == 0 || is_chosen[i]) (*out)[(*count)++].partition = i;
    }
    return TM_OK;
}
