#include "admin/client.h"

#include <unistd.h>

#include "admin/text.h"
#include "config/text.h"
#include "meta/topic_name.h"

enum {
    RETRY_PAUSE_MS = 50,
    SPREAD_MS = 500,
    SPREAD_STEP_US = 5000,
    METADATA_VERSION = 12,
};

tm_rc admin_open(admin_client *out, tm_arena *arena, const admin_broker *seeds, size_t seed_count,
                 int64_t timeout_ms, tm_error *err) {
    *out = (admin_client){.arena = arena,
                          .workers = net_workers_new(1, 1),
                          .seeds = seeds,
                          .seed_count = seed_count,
                          .deadline_ms = admin_now_ms() + timeout_ms};
    return net_loop_new("admin", out->workers, &out->loop, err);
}

void admin_use_dialer(admin_client *admin, const tm_dialer *dialer) {
    net_loop_base(admin->loop)->dialers[TM_TO_BROKER] = dialer;
}

void admin_close(admin_client *admin) {
    if (admin->workers != NULL) net_workers_free(admin->workers);
    net_loop_free(admin->loop);
}

admin_client admin_borrow(const admin_client *admin, tm_arena *arena, int64_t timeout_ms) {
    admin_client copy = *admin;
    copy.arena = arena;
    copy.deadline_ms = admin_now_ms() + timeout_ms;
    copy.refusals_end_ms = 0;
    return copy;
}

/* An attempt needs time of its own, or its time-out would hide the cause of those before it. */
bool admin_may_retry(const admin_client *admin) {
    if (admin_now_ms() + 4 * RETRY_PAUSE_MS >= admin->deadline_ms) return false;
    usleep(RETRY_PAUSE_MS * 1000);
    return true;
}

tm_rc admin_ask(admin_client *admin, admin_call *call, int64_t wait_ms, tm_error *err) {
    int64_t now_ms = admin_now_ms();
    admin_exchange exchange = {call, 1, now_ms + tm_min(wait_ms, admin->deadline_ms - now_ms)};
    admin_exchange_run(&exchange, admin->loop, admin->arena);
    if (call->state == ADMIN_CALL_ANSWERED) return TM_OK;
    return tm_fail(err, TM_IO, "%s", admin_call_failure(call, admin->arena));
}

static admin_broker broker_of(admin_client *admin, const wire_metadata_response_broker *broker) {
    return (admin_broker){broker->node_id, tm_arena_str(admin->arena, broker->host).data,
                          (uint16_t)broker->port};
}

bool admin_live_broker(admin_client *admin, int32_t id, admin_broker *out) {
    TM_EACH (broker, admin->metadata->brokers, admin->metadata->brokers_count) {
        if (broker->node_id != id) continue;
        *out = broker_of(admin, broker);
        return true;
    }
    return false;
}

static wire_metadata_request metadata_request(tm_arena *arena, const char *const *topics,
                                              ptrdiff_t count) {
    wire_metadata_request request = {.topics = WIRE_NEW(arena, wire_metadata_request_topic, count),
                                     .topics_count = (int32_t)count};
    for (ptrdiff_t i = 0; i < count; i++) request.topics[i].name = tm_str_of(topics[i]);
    return request;
}

/* One call for each broker that is known to be live, after those for the first `seeds` seeds. */
static admin_exchange ask_everyone(admin_client *admin, size_t seeds,
                                   const wire_metadata_request *request) {
    size_t known = admin->metadata != NULL ? (size_t)admin->metadata->brokers_count : 0;
    admin_exchange exchange = {TM_ARENA_NEW(admin->arena, admin_call, seeds + known), seeds + known,
                               admin->deadline_ms};
    for (size_t i = 0; i < exchange.count; i++) {
        admin_broker to =
            i < seeds ? admin->seeds[i] : broker_of(admin, &admin->metadata->brokers[i - seeds]);
        exchange.calls[i] = (admin_call){to, &wire_metadata_api, METADATA_VERSION, request};
    }
    return exchange;
}

/* A node that is still joining lists no broker, and knows no topic yet. */
static const admin_call *first_useful(const admin_exchange *exchange) {
    TM_EACH (call, exchange->calls, exchange->count) {
        const wire_metadata_response *response = call->response;
        if (response != NULL && response->brokers_count > 0) return call;
    }
    return NULL;
}

static bool has_useful(const admin_exchange *exchange) {
    return first_useful(exchange) != NULL;
}

static tm_rc fail_unreached(admin_client *admin, const admin_exchange *exchange, tm_error *err) {
    const char *causes = "";
    bool listens = false;
    bool distrusts = false;
    TM_EACH (call, exchange->calls, admin->seed_count) {
        if (call->state == ADMIN_CALL_ANSWERED) call->failure = "knows of no live broker yet";
        distrusts |= call->distrusted;
        listens |= call->state != ADMIN_CALL_UNREACHED;
        causes = tm_arena_format(admin->arena, "%s%s%s", causes, call > exchange->calls ? "; " : "",
                                 admin_call_failure(call, admin->arena))
                     .data;
    }
    tm_fail(err, TM_IO, "could not reach the cluster: %s", causes);
    if (distrusts)
        return tm_hint(err, "--command-config FILE gives security.protocol, ssl.* and sasl.*.");
    if (listens)
        return tm_hint(
            err, "Check that it is a broker's port, or name more brokers in --bootstrap-server. A "
                 "secured listener needs --command-config.");
    return tm_hint(
        err, "Start a node with `tidemark serve`, or give its address in --bootstrap-server.");
}

static int compare_partitions(const void *a, const void *b) {
    int32_t first = ((const wire_metadata_response_partition *)a)->partition_index;
    int32_t second = ((const wire_metadata_response_partition *)b)->partition_index;
    return (first > second) - (first < second);
}

static bool is_joining(const admin_exchange *exchange) {
    TM_EACH (call, exchange->calls, exchange->count) {
        if (call->state == ADMIN_CALL_ANSWERED) return true;
    }
    return false;
}

static bool all_distrust(const admin_exchange *exchange) {
    TM_EACH (call, exchange->calls, exchange->count) {
        if (!call->distrusted || call->may_pass) return false;
    }
    return true;
}

static int compare_topics(const void *a, const void *b) {
    return tm_str_compare(((const wire_metadata_response_topic *)a)->name,
                          ((const wire_metadata_response_topic *)b)->name);
}

const wire_metadata_response_topic *admin_known_topic(const admin_client *admin, tm_str name) {
    wire_metadata_response_topic key = {.name = name};
    if (admin->metadata->topics_count <= 0) return NULL;
    return bsearch(&key, admin->metadata->topics, (size_t)admin->metadata->topics_count, sizeof key,
                   compare_topics);
}

static tm_rc refresh(admin_client *admin, const wire_metadata_request *request, tm_error *err) {
    admin_exchange exchange = ask_everyone(admin, admin->seed_count, request);
    exchange.is_enough = has_useful;
    for (;;) {
        admin_exchange_run(&exchange, admin->loop, admin->arena);
        const admin_call *call = first_useful(&exchange);
        if (call != NULL) {
            admin->responder = call->to;
            admin->metadata = call->response;
            break;
        }
        bool may_come = is_joining(&exchange) || admin_now_ms() < admin->refusals_end_ms;
        if (!may_come || all_distrust(&exchange) || !admin_may_retry(admin))
            return fail_unreached(admin, &exchange, err);
    }
    if (admin->metadata->topics_count > 1) {
        qsort(admin->metadata->topics, (size_t)admin->metadata->topics_count,
              sizeof *admin->metadata->topics, compare_topics);
    }
    TM_EACH (topic, admin->metadata->topics, admin->metadata->topics_count) {
        if (topic->partitions_count > 1) {
            qsort(topic->partitions, (size_t)topic->partitions_count, sizeof *topic->partitions,
                  compare_partitions);
        }
    }
    return TM_OK;
}

tm_rc admin_refresh(admin_client *admin, const char *const *topics, ptrdiff_t count,
                    tm_error *err) {
    wire_metadata_request request = metadata_request(admin->arena, topics, count);
    return refresh(admin, &request, err);
}

tm_rc admin_no_such_topic(admin_client *admin, const char *name, tm_error *err) {
    config_nearest nearest = {.typed = tm_str_of(name)};
    if (admin_refresh(admin, NULL, -1, err) == TM_OK) {
        TM_EACH (topic, admin->metadata->topics, admin->metadata->topics_count) {
            if (!tm_str_is(topic->name, name))
                config_nearest_offer(&nearest, admin_printable(admin->arena, topic->name));
        }
    }
    tm_fail(err, TM_NOT_FOUND, "topic %s does not exist",
            config_quote(admin->arena, tm_str_of(name)));
    if (nearest.best != NULL) return tm_hint(err, "Did you mean %s?", nearest.best);
    return tm_hint(err,
                   "`tidemark topic list` shows the topics; `tidemark topic create` makes one.");
}

/* Whether the topic is on its way. An unknown one is given a moment: the broker may have just
 * begun to create it, and answers the same when it never will. */
static bool is_coming(int code, bool create, int64_t asked_ms) {
    return code == WIRE_LEADER_NOT_AVAILABLE ||
           (create && code == WIRE_UNKNOWN_TOPIC_OR_PARTITION &&
            admin_now_ms() < asked_ms + 4 * SPREAD_MS);
}

tm_rc admin_topic(admin_client *admin, const char *name, bool create,
                  const wire_metadata_response_topic **out, tm_error *err) {
    TM_TRY(meta_topic_name_check(tm_str_of(name), err));
    wire_metadata_request request = metadata_request(admin->arena, &name, 1);
    request.allow_auto_topic_creation = create;
    int64_t asked_ms = TM_NEVER;
    int code = WIRE_NONE;
    do {
        TM_TRY(refresh(admin, &request, err));
        asked_ms = tm_min(asked_ms, admin_now_ms());
        *out = admin->metadata->topics;
        code = admin->metadata->topics_count == 1 ? (*out)->error_code : WIRE_UNKNOWN_SERVER_ERROR;
        if (code == WIRE_NONE && (*out)->partitions_count == 0) code = WIRE_LEADER_NOT_AVAILABLE;
        if (code == WIRE_NONE) return TM_OK;
    } while (is_coming(code, create, asked_ms) && admin_may_retry(admin));
    if (code == WIRE_UNKNOWN_TOPIC_OR_PARTITION) return admin_no_such_topic(admin, name, err);
    admin_refused(admin->arena, code, (tm_str){0}, err);
    return tm_wrap(err, "could not look up topic %s", config_quote(admin->arena, tm_str_of(name)));
}

void admin_await_spread(admin_client *admin, admin_exchange exchange,
                        bool (*shows)(const void *response, const void *wanted),
                        const void *wanted) {
    exchange.deadline_ms = admin_now_ms() + SPREAD_MS;
    while (exchange.count > 0 && admin_now_ms() < exchange.deadline_ms) {
        admin_exchange_run(&exchange, admin->loop, admin->arena);
        size_t behind = 0;
        TM_EACH (call, exchange.calls, exchange.count) {
            if (call->response != NULL && !shows(call->response, wanted))
                exchange.calls[behind++] = *call;
        }
        exchange.count = behind;
        if (behind > 0) usleep(SPREAD_STEP_US);
    }
}

static bool shows_partitions(const void *answer, const void *wanted) {
    const wire_metadata_response *response = answer;
    bool exists = response->topics_count == 1 && response->topics[0].error_code == WIRE_NONE;
    return (exists ? response->topics[0].partitions_count : 0) == *(const int32_t *)wanted;
}

void admin_await_topic(admin_client *admin, const char *name, int32_t partitions) {
    wire_metadata_request request = metadata_request(admin->arena, &name, 1);
    admin_await_spread(admin, ask_everyone(admin, 0, &request), shows_partitions, &partitions);
}

tm_rc admin_refused(tm_arena *arena, int code, tm_str message, tm_error *err) {
    if (message.size == 0)
        return tm_fail(err, TM_IO, "the broker answered %s", wire_error_name(code));
    return tm_fail(err, TM_IO, "%s (%s)", admin_printable(arena, message), wire_error_name(code));
}
