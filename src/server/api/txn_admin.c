/* Describing and listing transactions. */
#include "group/regex.h"
#include "server/api/table.h"
#include "server/coord/tour.h"
#include "server/txn/service.h"

static tm_str described_at(const void *body, int32_t index) {
    return ((const wire_describe_transactions_request *)body)->transactional_ids[index];
}

static const void *describe(const coord_turn *turn) {
    const coord_stop *stop = turn->argument;
    wire_described_transaction described =
        txn_describe(txn_shard_of(turn), described_at(stop->body, stop->index), turn->arena);
    return COORD_KEEP(
        turn, wire_describe_transactions_response,
        {.transaction_states = COORD_KEEP(turn, wire_described_transaction, described),
         .transaction_states_count = 1});
}

static void hide_topics(const server_request *request, wire_described_transaction *described) {
    int32_t kept = 0;
    TM_EACH (topic, described->topics, described->topics_count) {
        if (api_may_see(request, ACL_TOPIC, topic->topic)) described->topics[kept++] = *topic;
    }
    described->topics_count = kept;
}

static void gather_described(server_request *request, void *whole, int32_t index, const void *part,
                             wire_error error) {
    wire_describe_transactions_response *response = whole;
    const wire_describe_transactions_response *answer = part;
    tm_str id = described_at(request->body, index);
    if (id.size == 0) error = WIRE_INVALID_REQUEST;
    if (answer != NULL) hide_topics(request, answer->transaction_states);
    response->transaction_states[response->transaction_states_count++] =
        answer != NULL ? answer->transaction_states[0]
                       : (wire_described_transaction){(int16_t)error, id};
}

void api_describe_transactions(server_request *request) {
    static const coord_tour tour = {&coord_transactions, described_at, describe, gather_described};
    const wire_describe_transactions_request *body = request->body;
    wire_describe_transactions_response *response =
        WIRE_NEW(&request->arena, wire_describe_transactions_response, 1);
    response->transaction_states =
        WIRE_NEW(&request->arena, wire_described_transaction, body->transactional_ids_count);
    coord_tour_start(request, &tour, body->transactional_ids_count, response);
}

static group_regex *compile(tm_str pattern) {
    char problem[1];
    return group_regex_compile(pattern.data, pattern.size, problem, sizeof problem);
}

static void keep_matching(wire_list_transactions_response *part, tm_str pattern) {
    if (pattern.size == 0 || part->transaction_states_count == 0) return;
    group_regex *regex = compile(pattern);
    int32_t kept = 0;
    TM_EACH (entry, part->transaction_states, part->transaction_states_count) {
        tm_str id = entry->transactional_id;
        if (group_regex_matches_whole(regex, id.data, id.size)) {
            part->transaction_states[kept++] = *entry;
        }
    }
    part->transaction_states_count = kept;
    group_regex_free(regex);
}

static const void *list(const coord_turn *turn) {
    const wire_list_transactions_request *body = ((const coord_stop *)turn->argument)->body;
    wire_list_transactions_response part =
        txn_list(txn_shard_of(turn), turn->caller.time, body, turn->arena);
    keep_matching(&part, body->transactional_id_pattern);
    return COORD_KEEP(turn, wire_list_transactions_response, part);
}

typedef struct {
    wire_list_transactions_response response;
    int32_t capacity;
} listing;

/* A shard that has just moved is its new leader's to list. */
static void gather_listed(server_request *request, void *whole, int32_t index TM_UNUSED,
                          const void *part, wire_error error) {
    listing *all = whole;
    wire_list_transactions_response *response = &all->response;
    const wire_list_transactions_response *more = part;
    if (more == NULL && error != WIRE_NOT_COORDINATOR) {
        *response = (wire_list_transactions_response){.error_code = (int16_t)error};
    }
    if (more == NULL || response->error_code != WIRE_NONE) return;
    int32_t count = response->transaction_states_count;
    if (count + more->transaction_states_count > all->capacity) {
        all->capacity = 2 * (count + more->transaction_states_count);
        wire_listed_transaction *grown =
            WIRE_NEW(&request->arena, wire_listed_transaction, all->capacity);
        for (int32_t i = 0; i < count; i++) grown[i] = response->transaction_states[i];
        response->transaction_states = grown;
    }
    TM_EACH (entry, more->transaction_states, more->transaction_states_count) {
        if (api_may_see(request, ACL_TRANSACTIONAL_ID, entry->transactional_id))
            response->transaction_states[response->transaction_states_count++] = *entry;
    }
}

static bool is_valid_pattern(tm_str pattern) {
    if (pattern.size == 0) return true;
    group_regex *regex = compile(pattern);
    if (regex == NULL) return false;
    group_regex_free(regex);
    return true;
}

void api_list_transactions(server_request *request) {
    static const coord_tour tour = {&coord_transactions, NULL, list, gather_listed};
    const wire_list_transactions_request *body = request->body;
    const meta_topic *topic = coord_topic(&coord_transactions, request->lane->image);
    listing *all = TM_ARENA_NEW(&request->arena, listing, 1);
    wire_list_transactions_response *response = &all->response;
    if (!is_valid_pattern(body->transactional_id_pattern)) {
        response->error_code = WIRE_INVALID_REGULAR_EXPRESSION;
        server_respond(request, response);
        return;
    }
    response->unknown_state_filters =
        TM_ARENA_NEW(&request->arena, tm_str, body->state_filters_count);
    TM_EACH (name, body->state_filters, body->state_filters_count) {
        if (txn_is_state_name(*name)) continue;
        response->unknown_state_filters[response->unknown_state_filters_count++] = *name;
    }
    coord_tour_start(request, &tour, topic != NULL ? topic->partition_count : 0, all);
}
