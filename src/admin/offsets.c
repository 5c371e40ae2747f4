#include "admin/offsets.h"

#include <inttypes.h>

#include "admin/survey.h"
#include "admin/text.h"
#include "wire/gen/list_offsets.h"

enum { LATEST = -1, EARLIEST = -2, OPEN = -2, ROUND_MS = 1000, ROUND_MS_MAX = 8000 };

typedef struct {
    int64_t timestamp;
    int64_t *offsets; /* One for each span, and OPEN until its leader answers. */
} question;

typedef struct {
    admin_client *admin;
    const admin_span *spans;
    size_t count;
    question questions[3];
    size_t question_count;
    bool committed_only;
} search;

int admin_span_compare(const void *a, const void *b) {
    const admin_span *first = a;
    const admin_span *second = b;
    int sign = tm_str_compare(first->topic, second->topic);
    return sign != 0
               ? sign
               : (first->partition > second->partition) - (first->partition < second->partition);
}

static const wire_metadata_response_partition *state_of(const search *s, const admin_span *span) {
    const wire_metadata_response_topic *topic = admin_known_topic(s->admin, span->topic);
    bool exists =
        topic != NULL && span->partition >= 0 && span->partition < topic->partitions_count;
    return exists ? &topic->partitions[span->partition] : NULL;
}

static bool plan_call(const search *s, const question *q, int32_t broker, admin_call *out) {
    tm_arena *arena = s->admin->arena;
    wire_list_offsets_request *request = WIRE_NEW(arena, wire_list_offsets_request, 1);
    request->replica_id = -1;
    request->isolation_level = (int8_t)s->committed_only;
    request->topics =
        WIRE_NEW(arena, wire_list_offsets_request_topic, s->admin->metadata->topics_count);
    wire_list_offsets_request_partition *next =
        WIRE_NEW(arena, wire_list_offsets_request_partition, s->count);
    wire_list_offsets_request_topic *topic = NULL;
    for (size_t i = 0; i < s->count; i++) {
        const wire_metadata_response_partition *state = state_of(s, &s->spans[i]);
        if (q->offsets[i] != OPEN || state == NULL || state->leader_id != broker) continue;
        if (topic == NULL || !tm_str_equal(topic->name, s->spans[i].topic)) {
            topic = &request->topics[request->topics_count++];
            *topic = (wire_list_offsets_request_topic){s->spans[i].topic, next};
        }
        *next++ = (wire_list_offsets_request_partition){s->spans[i].partition, state->leader_epoch,
                                                        q->timestamp};
        topic->partitions_count++;
    }
    *out = (admin_call){.api = &wire_list_offsets_api, .version = 7, .request = request};
    return topic != NULL && admin_live_broker(s->admin, broker, &out->to);
}

static void take_answers(const search *s, const question *q,
                         const wire_list_offsets_response *response) {
    TM_EACH (topic, response->topics, response->topics_count) {
        TM_EACH (answer, topic->partitions, topic->partitions_count) {
            admin_span key = {topic->name, answer->partition_index};
            const admin_span *span =
                bsearch(&key, s->spans, s->count, sizeof key, admin_span_compare);
            if (span != NULL && answer->error_code == WIRE_NONE)
                q->offsets[span - s->spans] = tm_max(answer->offset, -1);
        }
    }
}

static void ask_leaders(const search *s, int64_t wait_ms) {
    admin_client *admin = s->admin;
    size_t calls_max = (size_t)admin->metadata->brokers_count * s->question_count;
    admin_exchange exchange = {TM_ARENA_NEW(admin->arena, admin_call, calls_max), 0,
                               tm_min(admin_now_ms() + wait_ms, admin->deadline_ms)};
    const question **askers = TM_ARENA_NEW(admin->arena, const question *, calls_max);
    TM_EACH (q, s->questions, s->question_count) {
        TM_EACH (broker, admin->metadata->brokers, admin->metadata->brokers_count) {
            askers[exchange.count] = q;
            exchange.count += plan_call(s, q, broker->node_id, &exchange.calls[exchange.count]);
        }
    }
    admin_exchange_run(&exchange, admin->loop, admin->arena);
    for (size_t i = 0; i < exchange.count; i++) {
        if (exchange.calls[i].response != NULL)
            take_answers(s, askers[i], exchange.calls[i].response);
    }
}

static bool is_answered(const search *s, size_t span) {
    TM_EACH (q, s->questions, s->question_count) {
        if (q->offsets[span] == OPEN) return false;
    }
    return true;
}

static bool is_finished(const search *s) {
    for (size_t i = 0; i < s->count; i++) {
        if (!is_answered(s, i) && state_of(s, &s->spans[i]) != NULL) return false;
    }
    return true;
}

static int64_t offset_of(admin_position position, const admin_span *span, int64_t at_time) {
    switch (position.kind) {
    case ADMIN_AT_BEGINNING: return span->start;
    case ADMIN_AT_END: return span->end;
    case ADMIN_AT_OFFSET: return position.value;
    case ADMIN_BEFORE_END: return tm_max(span->end - position.value, span->start);
    case ADMIN_AT_TIME:
        return at_time < 0 ? span->end : tm_min(tm_max(at_time, span->start), span->end);
    }
    TM_UNREACHABLE();
}

static tm_rc ask_until_finished(const search *s, tm_error *err) {
    const char **names = TM_ARENA_NEW(s->admin->arena, const char *, s->count);
    ptrdiff_t name_count = 0;
    TM_EACH (span, s->spans, s->count) {
        if (span == s->spans || !tm_str_equal(span->topic, span[-1].topic))
            names[name_count++] = tm_arena_str(s->admin->arena, span->topic).data;
    }
    /* Short rounds leave a frozen leader soon, and longer ones give a slow one its chance. */
    for (int64_t wait_ms = ROUND_MS; s->count > 0; wait_ms = tm_min(2 * wait_ms, ROUND_MS_MAX)) {
        TM_TRY(admin_refresh(s->admin, names, name_count, err));
        ask_leaders(s, wait_ms);
        if (is_finished(s) || !admin_may_retry(s->admin)) break;
    }
    return TM_OK;
}

tm_rc admin_try_locate(admin_client *admin, admin_position position, admin_span *spans,
                       size_t count, tm_error *err) {
    search s = {admin,
                spans,
                count,
                {{EARLIEST}, {LATEST}, {position.value}},
                position.kind == ADMIN_AT_TIME ? 3 : 2,
                position.committed_only};
    TM_EACH (q, s.questions, TM_COUNT(s.questions)) {
        q->offsets = TM_ARENA_NEW(admin->arena, int64_t, count);
        TM_EACH (offset, q->offsets, count) *offset = OPEN;
    }
    tm_rc rc = ask_until_finished(&s, err);
    for (size_t i = 0; i < count; i++) {
        admin_span *span = &spans[i];
        span->start = span->end = span->offset = -1;
        if (!is_answered(&s, i)) continue;
        span->end = s.questions[1].offsets[i];
        span->start = tm_min(s.questions[0].offsets[i], span->end);
        span->offset = offset_of(position, span, s.questions[2].offsets[i]);
    }
    return rc;
}

tm_rc admin_locate(admin_client *admin, admin_position position, admin_span *spans, size_t count,
                   tm_error *err) {
    TM_TRY(admin_try_locate(admin, position, spans, count, err));
    TM_EACH (span, spans, count) {
        if (span->end >= 0 && span->offset >= span->start && span->offset <= span->end) continue;
        const char *topic = admin_printable(admin->arena, span->topic);
        if (span->end >= 0) {
            return tm_fail(err, TM_NOT_FOUND,
                           "offset %" PRId64 " is outside %s-%d, which runs from %" PRId64
                           " up to %" PRId64 "%s",
                           span->offset, topic, span->partition, span->start, span->end,
                           position.committed_only && span->offset > span->end
                               ? ", its last stable offset"
                               : "");
        }
        const char *why = admin_find_trouble(admin, topic, span->partition, 0);
        return tm_fail(err, TM_IO, "could not read the offsets of %s-%d: %s", topic,
                       span->partition, why != NULL ? why : "its leader did not give them in time");
    }
    return TM_OK;
}
