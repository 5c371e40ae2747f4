#include "cli/admin.h"

#include <unistd.h>

#include "base/logger.h"
#include "cli/output.h"
#include "config/address.h"
#include "config/text.h"
#include "meta/topic_name.h"

enum {
    DEFAULT_PORT = 9092,
    DEFAULT_TIMEOUT_MS = 10000,
    REFUSALS_MS = 1000,
    RETRY_PAUSE_MS = 50,
    SPREAD_MS = 500,
    METADATA_VERSION = 12,
};

const cli_option cli_bootstrap_option = {
    "bootstrap-server", 'b', "LIST", "127.0.0.1:9092",
    .help = "Any of the cluster's brokers, each as HOST:PORT, with commas between."};
const cli_option cli_timeout_option = {"timeout-ms",
                                       .value = "MS",
                                       .initial = "10000",
                                       .min = 1,
                                       .max = CLI_TIMEOUT_MS_MAX,
                                       .help = "How long to wait for the cluster."};

static tm_rc add_seed(cli_admin *admin, tm_str item, tm_error *err) {
    tm_str text = item;
    if (config_starts_with(text, "PLAINTEXT://")) text = (tm_str){text.data + 12, text.size - 12};
    if (text.size > 0 &&
        (memchr(text.data, ':', text.size) == NULL || text.data[text.size - 1] == ']'))
        text = tm_arena_format(admin->arena, "%.*s:%d", TM_STR_ARGS(text), DEFAULT_PORT);
    config_address address;
    const char *fault = config_address_parse(text, admin->arena, &address);
    if (fault == NULL && address.port == 0) fault = "needs a port from 1 to 65535";
    if (fault == NULL && admin->seed_count == CLI_BOOTSTRAP_MAX) fault = "is one more than 64";
    if (fault != NULL) {
        return tm_fail(err, TM_INVALID, "--bootstrap-server has %s, which %s",
                       config_quote(admin->arena, item), fault);
    }
    const char *host = address.host[0] != '\0' ? address.host : "localhost";
    admin->seeds[admin->seed_count++] = (cli_broker){-1, host, address.port};
    return TM_OK;
}

static tm_rc read_options(cli_admin *admin, const cli_option *timeout, tm_error *err) {
    tm_str list = tm_str_of(cli_text(admin->args, &cli_bootstrap_option));
    for (tm_str item; config_next_item(&list, &item);) TM_TRY(add_seed(admin, item, err));
    if (admin->seed_count == 0) return tm_fail(err, TM_INVALID, "--bootstrap-server is empty");
    bool is_patient = cli_has(admin->args, timeout);
    admin->deadline_ms = cli_now_ms() + cli_number(admin->args, timeout, DEFAULT_TIMEOUT_MS);
    admin->refusals_end_ms = is_patient ? admin->deadline_ms : cli_now_ms() + REFUSALS_MS;
    return TM_OK;
}

tm_rc cli_admin_open(cli_args *args, cli_admin *out, tm_error *err) {
    *out = (cli_admin){.args = args, .arena = &args->arena};
    tm_log_set_level(TM_LEVEL_OFF);
    out->workers = net_workers_new(1, 1);
    return net_loop_new("admin", out->workers, &out->loop, err);
}

void cli_admin_close(cli_admin *admin) {
    if (admin->workers != NULL) net_workers_free(admin->workers);
    net_loop_free(admin->loop);
}

tm_rc cli_with_admin(cli_args *args, const cli_option *timeout,
                     tm_rc (*work)(cli_admin *admin, tm_error *err), tm_error *err) {
    cli_admin admin;
    tm_rc rc = cli_admin_open(args, &admin, err);
    if (rc == TM_OK) rc = read_options(&admin, timeout, err);
    if (rc == TM_OK) rc = work(&admin, err);
    cli_admin_close(&admin);
    return rc;
}

/* An attempt needs time of its own, or its time-out would hide the cause of those before it. */
bool cli_admin_may_retry(const cli_admin *admin) {
    if (cli_now_ms() + 4 * RETRY_PAUSE_MS >= admin->deadline_ms) return false;
    usleep(RETRY_PAUSE_MS * 1000);
    return true;
}

tm_rc cli_admin_call(cli_admin *admin, cli_call *call, int64_t wait_ms, tm_error *err) {
    int64_t now_ms = cli_now_ms();
    cli_exchange exchange = {call, 1, now_ms + tm_min(wait_ms, admin->deadline_ms - now_ms)};
    cli_exchange_run(&exchange, admin->loop, admin->arena);
    if (call->state == CLI_CALL_ANSWERED) return TM_OK;
    return tm_fail(err, TM_IO, "%s", cli_call_failure(call, admin->arena));
}

static cli_broker broker_of(cli_admin *admin, const wire_metadata_response_broker *broker) {
    return (cli_broker){broker->node_id, tm_arena_str(admin->arena, broker->host).data,
                        (uint16_t)broker->port};
}

bool cli_admin_broker(cli_admin *admin, int32_t id, cli_broker *out) {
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
static cli_exchange ask_everyone(cli_admin *admin, size_t seeds,
                                 const wire_metadata_request *request) {
    size_t known = admin->metadata != NULL ? (size_t)admin->metadata->brokers_count : 0;
    cli_exchange exchange = {TM_ARENA_NEW(admin->arena, cli_call, seeds + known), seeds + known,
                             admin->deadline_ms};
    for (size_t i = 0; i < exchange.count; i++) {
        cli_broker to =
            i < seeds ? admin->seeds[i] : broker_of(admin, &admin->metadata->brokers[i - seeds]);
        exchange.calls[i] = (cli_call){to, &wire_metadata_api, METADATA_VERSION, request};
    }
    return exchange;
}

/* A node that is still joining lists no broker, and knows no topic yet. */
static const cli_call *first_useful(const cli_exchange *exchange) {
    TM_EACH (call, exchange->calls, exchange->count) {
        const wire_metadata_response *response = call->response;
        if (response != NULL && response->brokers_count > 0) return call;
    }
    return NULL;
}

static bool has_useful(const cli_exchange *exchange) {
    return first_useful(exchange) != NULL;
}

static tm_rc fail_unreached(cli_admin *admin, const cli_exchange *exchange, tm_error *err) {
    const char *causes = "";
    bool listens = false;
    TM_EACH (call, exchange->calls, admin->seed_count) {
        if (call->state == CLI_CALL_ANSWERED) call->failure = "knows of no live broker yet";
        listens |= call->state != CLI_CALL_UNREACHED;
        causes = tm_arena_format(admin->arena, "%s%s%s", causes, call > exchange->calls ? "; " : "",
                                 cli_call_failure(call, admin->arena))
                     .data;
    }
    tm_fail(err, TM_IO, "could not reach the cluster: %s", causes);
    if (listens)
        return tm_hint(
            err, "Check that it is a broker's port, or name more brokers in --bootstrap-server.");
    return tm_hint(
        err, "Start a node with `tidemark serve`, or give its address in --bootstrap-server.");
}

static int compare_partitions(const void *a, const void *b) {
    int32_t first = ((const wire_metadata_response_partition *)a)->partition_index;
    int32_t second = ((const wire_metadata_response_partition *)b)->partition_index;
    return (first > second) - (first < second);
}

static bool is_joining(const cli_exchange *exchange) {
    TM_EACH (call, exchange->calls, exchange->count) {
        if (call->state == CLI_CALL_ANSWERED) return true;
    }
    return false;
}

static tm_rc refresh(cli_admin *admin, const wire_metadata_request *request, tm_error *err) {
    cli_exchange exchange = ask_everyone(admin, admin->seed_count, request);
    exchange.is_enough = has_useful;
    for (;;) {
        cli_exchange_run(&exchange, admin->loop, admin->arena);
        const cli_call *call = first_useful(&exchange);
        if (call != NULL) {
            admin->responder = call->to;
            admin->metadata = call->response;
            break;
        }
        bool may_come = is_joining(&exchange) || cli_now_ms() < admin->refusals_end_ms;
        if (!may_come || !cli_admin_may_retry(admin)) return fail_unreached(admin, &exchange, err);
    }
    TM_EACH (topic, admin->metadata->topics, admin->metadata->topics_count) {
        if (topic->partitions_count > 1) {
            qsort(topic->partitions, (size_t)topic->partitions_count, sizeof *topic->partitions,
                  compare_partitions);
        }
    }
    return TM_OK;
}

tm_rc cli_admin_refresh(cli_admin *admin, const char *const *topics, ptrdiff_t count,
                        tm_error *err) {
    wire_metadata_request request = metadata_request(admin->arena, topics, count);
    return refresh(admin, &request, err);
}

tm_rc cli_admin_no_such_topic(cli_admin *admin, const char *name, tm_error *err) {
    config_nearest nearest = {.typed = tm_str_of(name)};
    if (cli_admin_refresh(admin, NULL, -1, err) == TM_OK) {
        TM_EACH (topic, admin->metadata->topics, admin->metadata->topics_count) {
            if (!tm_str_is(topic->name, name))
                config_nearest_offer(&nearest, cli_printable(admin->arena, topic->name));
        }
    }
    tm_fail(err, TM_NOT_FOUND, "topic %s does not exist", cli_quote(admin->args, name));
    if (nearest.best != NULL) return tm_hint(err, "Did you mean %s?", nearest.best);
    return tm_hint(err,
                   "`tidemark topic list` shows the topics; `tidemark topic create` makes one.");
}

/* Whether the topic is on its way. An unknown one is given a moment: the broker may have just
 * begun to create it, and answers the same when it never will. */
static bool is_coming(int code, bool create, int64_t asked_ms) {
    return code == WIRE_LEADER_NOT_AVAILABLE ||
           (create && code == WIRE_UNKNOWN_TOPIC_OR_PARTITION &&
            cli_now_ms() < asked_ms + 4 * SPREAD_MS);
}

tm_rc cli_admin_topic(cli_admin *admin, const char *name, bool create,
                      const wire_metadata_response_topic **out, tm_error *err) {
    TM_TRY(meta_topic_name_check(tm_str_of(name), err));
    wire_metadata_request request = metadata_request(admin->arena, &name, 1);
    request.allow_auto_topic_creation = create;
    int64_t asked_ms = TM_NEVER;
    int code = WIRE_NONE;
    do {
        TM_TRY(refresh(admin, &request, err));
        asked_ms = tm_min(asked_ms, cli_now_ms());
        *out = admin->metadata->topics;
        code = admin->metadata->topics_count == 1 ? (*out)->error_code : WIRE_UNKNOWN_SERVER_ERROR;
        if (code == WIRE_NONE && (*out)->partitions_count == 0) code = WIRE_LEADER_NOT_AVAILABLE;
        if (code == WIRE_NONE) return TM_OK;
    } while (is_coming(code, create, asked_ms) && cli_admin_may_retry(admin));
    if (code == WIRE_UNKNOWN_TOPIC_OR_PARTITION) return cli_admin_no_such_topic(admin, name, err);
    cli_refused(admin->arena, code, (tm_str){0}, err);
    return tm_wrap(err, "could not look up topic %s", cli_quote(admin->args, name));
}

static bool shows_topic(const wire_metadata_response *response) {
    return response->topics_count == 1 && response->topics[0].error_code == WIRE_NONE;
}

void cli_admin_await_topic(cli_admin *admin, const char *name, bool exists) {
    wire_metadata_request request = metadata_request(admin->arena, &name, 1);
    cli_exchange exchange = ask_everyone(admin, 0, &request);
    exchange.deadline_ms = cli_now_ms() + SPREAD_MS;
    while (exchange.count > 0 && cli_now_ms() < exchange.deadline_ms) {
        cli_exchange_run(&exchange, admin->loop, admin->arena);
        size_t behind = 0;
        TM_EACH (call, exchange.calls, exchange.count) {
            if (call->response != NULL && shows_topic(call->response) != exists)
                exchange.calls[behind++] = *call;
        }
        exchange.count = behind;
        if (behind > 0) usleep(RETRY_PAUSE_MS * 100);
    }
}

tm_rc cli_refused(tm_arena *arena, int code, tm_str message, tm_error *err) {
    if (message.size == 0)
        return tm_fail(err, TM_IO, "the broker answered %s", wire_error_name(code));
    return tm_fail(err, TM_IO, "%s (%s)", cli_printable(arena, message), wire_error_name(code));
}
