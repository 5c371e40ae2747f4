#include "admin/transactions.h"

#include "admin/coordinator.h"
#include "admin/text.h"

enum { ROUND_MS = 1000 };

#define STATE(name)                                                                                \
    { name, sizeof(name) - 1 }
static tm_str open_states[] = {STATE("Ongoing"), STATE("PrepareCommit"), STATE("PrepareAbort")};
#undef STATE

static admin_call listing_call(void) {
    static const wire_list_transactions_request request = {
        .state_filters = open_states, .state_filters_count = TM_COUNT(open_states)};
    return (admin_call){.api = &wire_list_transactions_api, .request = &request};
}

static bool is_open(tm_str state) {
    TM_EACH (name, open_states, TM_COUNT(open_states)) {
        if (tm_str_equal(*name, state)) return true;
    }
    return false;
}

static const char *refusal(admin_client *admin, int32_t broker, int code) {
    return tm_arena_format(admin->arena, "broker %d answered %s", broker, wire_error_name(code))
        .data;
}

/* Returns how many transactions it asks about. */
static size_t plan_description(admin_client *admin, const admin_call *listing,
                               admin_exchange *descriptions, admin_transactions *out) {
    const wire_list_transactions_response *listed = listing->response;
    if (listed == NULL || listed->error_code != WIRE_NONE) {
        out->missing = listed == NULL ? admin_call_failure(listing, admin->arena)
                                      : refusal(admin, listing->to.id, listed->error_code);
        return 0;
    }
    if (listed->transaction_states_count == 0) return 0;
    wire_describe_transactions_request *request =
        WIRE_NEW(admin->arena, wire_describe_transactions_request, 1);
    request->transactional_ids =
        TM_ARENA_NEW(admin->arena, tm_str, listed->transaction_states_count);
    TM_EACH (each, listed->transaction_states, listed->transaction_states_count)
        request->transactional_ids[request->transactional_ids_count++] = each->transactional_id;
    descriptions->calls[descriptions->count++] =
        (admin_call){listing->to, &wire_describe_transactions_api, 0, request};
    return (size_t)listed->transaction_states_count;
}

static void take_description(admin_client *admin, const admin_call *call, int64_t now_ms,
                             admin_transactions *out) {
    const wire_describe_transactions_request *request = call->request;
    const wire_describe_transactions_response *response = call->response;
    if (response == NULL) {
        out->missing = admin_call_failure(call, admin->arena);
        return;
    }
    TM_EACH (each, response->transaction_states,
             tm_min(response->transaction_states_count, request->transactional_ids_count)) {
        if (each->error_code == WIRE_NONE && is_open(each->transaction_state)) {
            int64_t started_ms = tm_min(tm_max(each->transaction_start_time_ms, 0), now_ms);
            out->items[out->count++] = (admin_transaction){each, call->to.id, now_ms - started_ms};
        } else if (each->error_code != WIRE_NONE &&
                   each->error_code != WIRE_TRANSACTIONAL_ID_NOT_FOUND) {
            out->missing = refusal(admin, call->to.id, each->error_code);
        }
    }
}

static int compare_ages(const void *a, const void *b) {
    const admin_transaction *first = a;
    const admin_transaction *second = b;
    if (first->age_ms != second->age_ms) return first->age_ms > second->age_ms ? -1 : 1;
    return tm_str_compare(first->described->transactional_id, second->described->transactional_id);
}

static void run(admin_client *admin, admin_exchange *exchange) {
    exchange->deadline_ms = admin_now_ms() + ROUND_MS;
    if (exchange->count > 0) admin_exchange_run(exchange, admin->loop, admin->arena);
}

static void gather(admin_client *admin, admin_exchange listings, admin_transactions *out) {
    admin_exchange descriptions = {TM_ARENA_NEW(admin->arena, admin_call, listings.count)};
    size_t total = 0;
    run(admin, &listings);
    TM_EACH (call, listings.calls, listings.count)
        total += plan_description(admin, call, &descriptions, out);
    run(admin, &descriptions);
    int64_t now_ms = admin_wall_us() / 1000;
    out->items = TM_ARENA_NEW(admin->arena, admin_transaction, total);
    TM_EACH (call, descriptions.calls, descriptions.count)
        take_description(admin, call, now_ms, out);
    if (out->count > 1) qsort(out->items, out->count, sizeof *out->items, compare_ages);
}

tm_rc admin_transactions_read(admin_client *admin, admin_transactions *out, tm_error *err) {
    const wire_metadata_response_topic *topic = NULL;
    *out = (admin_transactions){0};
    TM_TRY(admin_coordinators_topic(admin, ADMIN_TRANSACTIONS_TOPIC, &topic, err));
    if (topic != NULL)
        gather(admin, admin_coordinators_plan(admin, topic, listing_call(), &out->missing), out);
    return TM_OK;
}

admin_transactions admin_transactions_read_at(admin_client *admin, admin_broker coordinator) {
    admin_transactions transactions = {0};
    admin_call call = listing_call();
    call.to = coordinator;
    gather(admin, (admin_exchange){&call, 1}, &transactions);
    return transactions;
}
