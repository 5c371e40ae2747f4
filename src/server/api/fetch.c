#include <utlist.h>

#include "server/api/fetch_session.h"
#include "server/api/table.h"
#include "server/api/target.h"
#include "server/connection.h"
#include "server/quota.h"

enum { RESPONSE_BYTES_MAX = 1 << 30, UNPACED_OLD_BYTES_MAX = 128 << 10, WHOLE_ERROR_VERSION = 7 };

typedef struct {
    fetch_session *session;
    bool full;
    int64_t deadline_ms;
} fetch_state;

/* What one look at the entries that are due has found. */
typedef struct {
    size_t bytes, room;
    bool urgent;   /* An error, or records left behind: waiting would not help. */
    bool starting; /* Some entry will be able to answer once the node moves on. */
} fetch_tally;

static const meta_topic *topic_of(const server_request *request, const fetch_session *session,
                                  const fetch_entry *entry) {
    const meta_image *image = request->lane->image;
    return session->uses_topic_ids ? meta_image_topic_by_id(image, entry->topic_id)
                                   : meta_image_topic(image, entry->topic_name);
}

/* An unknown id has no name to decide by. */
static bool is_denied(const server_request *request, const fetch_session *session,
                      fetch_entry *entry, const meta_topic *topic) {
    if (entry->may_read || (topic == NULL && session->uses_topic_ids)) return false;
    entry->may_read = api_may(request, ACL_TOPIC, topic != NULL ? topic->name : entry->topic_name);
    return !entry->may_read;
}

static void look(server_request *request, fetch_session *session, fetch_entry *entry,
                 fetch_tally *tally) {
    const meta_topic *topic = topic_of(request, session, entry);
    api_target target = {0};
    node_read_release(&entry->read);
    wire_error error = is_denied(request, session, entry, topic)
                           ? WIRE_TOPIC_AUTHORIZATION_FAILED
                           : api_find_target(request, topic, entry->partition, &target);
    if (topic == NULL && session->uses_topic_ids) error = WIRE_UNKNOWN_TOPIC_ID;
    if (entry->watch.partition != target.replica) { /* Watch first, so that no change is missed. */
        node_watch_detach(&entry->watch);
        if (target.replica != NULL) node_watch_attach(&entry->watch, target.replica);
    }
    if (error == WIRE_NONE) {
        node_read_request wanted = entry->wanted;
        wanted.bytes_max = tm_min_size(wanted.bytes_max, tally->room);
        wanted.at_least_one = tally->bytes == 0;
        wanted.committed_only = session->committed_only;
        error = node_partition_read(target.replica, request->lane->loop, &wanted, &entry->read);
    }
    bool not_yet = error == WIRE_NOT_LEADER_OR_FOLLOWER || error == WIRE_UNKNOWN_LEADER_EPOCH;
    entry->starting = error == WIRE_OFFSET_NOT_AVAILABLE || (not_yet && target.about_to_lead);
    bool unknown_to_client = error == WIRE_OFFSET_NOT_AVAILABLE ||
                             (error == WIRE_KAFKA_STORAGE_ERROR && request->header.version < 6);
    entry->error = unknown_to_client ? WIRE_NOT_LEADER_OR_FOLLOWER : error;
    tally->starting |= entry->starting;
    if (error != WIRE_NONE) {
        tally->urgent |= !entry->starting;
        return;
    }
    tally->bytes += entry->read.region.size;
    tally->room -= tm_min_size(tally->room, entry->read.region.size);
    tally->urgent |=
        entry->read.diverged.epoch >= 0 || entry->read.next_offset < entry->read.readable_end;
}

static bool has_news(const fetch_entry *entry) {
    if (entry->error != WIRE_NONE) return !entry->starting;
    return entry->read.region.size > 0 || entry->read.diverged.epoch >= 0 ||
           entry->read.high_watermark != entry->sent_high_watermark ||
           entry->read.stable_offset != entry->sent_stable_offset ||
           entry->read.log_start_offset != entry->sent_log_start;
}

static bool is_settled(const fetch_entry *entry) {
    return entry->error == WIRE_NONE && !has_news(entry) &&
           entry->wanted.offset >= entry->read.readable_end;
}

static void list_aborted(server_request *request, const log_aborted_list *aborted,
                         wire_fetch_response_partition *answer) {
    if (aborted->count == 0) return;
    answer->aborted_transactions =
        WIRE_NEW(&request->arena, wire_fetch_aborted_transaction, aborted->count);
    TM_EACH (each, aborted->items, aborted->count) {
        answer->aborted_transactions[answer->aborted_transactions_count++] =
            (wire_fetch_aborted_transaction){each->producer_id, each->first_offset};
    }
}

static void describe(server_request *request, const fetch_session *session, fetch_entry *entry,
                     wire_fetch_response_partition *answer, api_endpoints *endpoints) {
    bool ok = entry->error == WIRE_NONE;
    answer->partition_index = entry->partition;
    answer->error_code = (int16_t)entry->error;
    answer->last_stable_offset = entry->sent_stable_offset = ok ? entry->read.stable_offset : -1;
    answer->high_watermark = entry->sent_high_watermark = ok ? entry->read.high_watermark : -1;
    answer->log_start_offset = entry->sent_log_start = ok ? entry->read.log_start_offset : -1;
    bool is_unknown = entry->error == WIRE_UNKNOWN_TOPIC_OR_PARTITION ||
                      entry->error == WIRE_UNKNOWN_TOPIC_ID ||
                      entry->error == WIRE_TOPIC_AUTHORIZATION_FAILED;
    answer->aborted_transactions_count = is_unknown || (ok && session->committed_only) ? 0 : -1;
    if (ok) {
        answer->records.region = entry->read.region;
        list_aborted(request, &entry->read.aborted, answer);
        if (entry->read.region.size > 0)
            node_partition_count_sent(entry->watch.partition, entry->read.region.size,
                                      entry->read.next_offset - entry->wanted.offset);
        answer->diverging_epoch =
            (wire_fetch_diverging_epoch){entry->read.diverged.epoch, entry->read.diverged.offset};
    } else if (request->header.version >= 16) {
        api_hint_leader(request, topic_of(request, session, entry), entry->partition, entry->error,
                        &answer->current_leader, endpoints);
    }
}

static fetch_entry *next_to_tell(const fetch_state *state, const fetch_entry *previous) {
    if (state->full) return previous != NULL ? previous->hh.next : state->session->entries;
    fetch_entry *entry = previous != NULL ? previous->next : state->session->due;
    while (entry != NULL && !has_news(entry)) entry = entry->next;
    return entry;
}

/* The entries stay due, and untold. A client takes this in place of a full answer as no session. */
static void respond_throttled(server_request *request, int32_t throttle_ms) {
    const fetch_state *state = request->state;
    wire_fetch_response response = wire_fetch_response_defaults;
    for (fetch_entry *entry = state->session->due; entry != NULL; entry = entry->next)
        node_read_release(&entry->read);
    response.throttle_time_ms = throttle_ms;
    response.session_id = state->full ? 0 : state->session->id;
    server_respond(request, &response);
}

static void respond(server_request *request, size_t record_bytes) {
    const fetch_state *state = request->state;
    wire_fetch_response response = wire_fetch_response_defaults;
    if (request->lane->image->quotas != NULL) {
        server_meter_verdict verdict =
            server_quota_charge(request, META_CONSUMER_RATE, record_bytes);
        if (!verdict.counted) {
            respond_throttled(request, verdict.throttle_ms);
            return;
        }
        response.throttle_time_ms = verdict.throttle_ms;
    }
    api_endpoints endpoints = {0};
    size_t count = 0;
    for (fetch_entry *entry = NULL; (entry = next_to_tell(state, entry)) != NULL;) count++;
    wire_fetch_response_partition *answer =
        WIRE_NEW(&request->arena, wire_fetch_response_partition, count);
    response.responses = WIRE_NEW(&request->arena, wire_fetch_response_topic, count);

    wire_fetch_response_topic *topic = NULL;
    size_t old_bytes = 0;
    for (fetch_entry *entry = NULL; (entry = next_to_tell(state, entry)) != NULL; answer++) {
        if (topic == NULL || !tm_str_equal(topic->topic, entry->topic_name) ||
            !tm_uuid_equal(topic->topic_id, entry->topic_id)) {
            topic = &response.responses[response.responses_count++];
            *topic = (wire_fetch_response_topic){entry->topic_name, entry->topic_id, answer, 0};
        }
        topic->partitions_count++;
        describe(request, state->session, entry, answer, &endpoints);
        if (entry->read.region.may_be_cold) old_bytes += entry->read.region.size;
    }
    bool catching_up = old_bytes > UNPACED_OLD_BYTES_MAX;
    tm_link_pace(request->connection->link,
                 catching_up ? node_lane_pace(request->lane) : PACE_UNLIMITED);
    response.session_id = state->session->id;
    response.node_endpoints = endpoints.items;
    response.node_endpoints_count = endpoints.count;
    server_respond(request, &response);
}

static void attempt(server_request *request) {
    const wire_fetch_request *body = request->body;
    const fetch_state *state = request->state;
    fetch_session *session = state->session;
    int64_t limit =
        tm_min(tm_min(body->max_bytes, request->lane->config->fetch_max_bytes), RESPONSE_BYTES_MAX);
    if (request->lane->image->quotas != NULL)
        limit = tm_min(limit, server_quota_fetch_bytes_max(request));
    fetch_tally tally = {.room = (size_t)tm_max(0, limit)};
    fetch_entry *entry = NULL;
    fetch_entry *following = NULL;
    fetch_session_follow_acls(session, request->lane->image);
    fetch_session_collect_changes(session);
    DL_FOREACH_SAFE (session->due, entry, following) {
        look(request, session, entry, &tally);
        bool empty = entry->error == WIRE_NONE && entry->read.diverged.epoch < 0 &&
                     entry->wanted.offset >= entry->read.readable_end;
        if (state->full ? empty : is_settled(entry)) fetch_session_make_idle(session, entry);
    }
    bool enough =
        (int64_t)tally.bytes >= tm_min(body->min_bytes, limit) || session->entries == NULL;
    if (enough || tally.urgent || server_now_ms(request) >= state->deadline_ms) {
        respond(request, tally.bytes);
        return;
    }
    session->parked = request;
    session->wake = attempt;
    (tally.starting ? server_wait_for_node : server_wait_until)(request, state->deadline_ms,
                                                                attempt);
}

/* Those that were served go last, so that a busy partition cannot starve the others. */
static void release(server_request *request) {
    fetch_session *session = ((fetch_state *)request->state)->session;
    session->parked = NULL;
    if (session->id == 0) {
        fetch_session_free(session);
        return;
    }
    const fetch_entry *last = session->due != NULL ? session->due->prev : NULL;
    for (fetch_entry *entry = session->due, *following = NULL; entry != NULL; entry = following) {
        following = entry != last ? entry->next : NULL;
        bool served = entry->read.region.size > 0;
        node_read_release(&entry->read);
        if (!served) continue;
        fetch_session_make_idle(session, entry);
        fetch_session_make_due(session, entry);
    }
}

static void refuse(server_request *request, wire_error error) {
    const wire_fetch_request *body = request->body;
    wire_fetch_response response = wire_fetch_response_defaults;
    response.error_code = (int16_t)error;
    /* Older versions have no place for an error but the partitions. */
    int32_t topic_count = request->header.version < WHOLE_ERROR_VERSION ? body->topics_count : 0;
    response.responses = WIRE_NEW(&request->arena, wire_fetch_response_topic, topic_count);
    TM_EACH (topic, body->topics, topic_count) {
        wire_fetch_response_topic *answers = &response.responses[response.responses_count++];
        answers->topic = topic->topic;
        answers->partitions =
            WIRE_NEW(&request->arena, wire_fetch_response_partition, topic->partitions_count);
        TM_EACH (wanted, topic->partitions, topic->partitions_count) {
            wire_fetch_response_partition *answer =
                &answers->partitions[answers->partitions_count++];
            answer->partition_index = wanted->partition;
            answer->error_code = (int16_t)error;
            answer->high_watermark = -1;
        }
    }
    server_respond(request, &response);
}

void api_fetch(server_request *request) {
    const wire_fetch_request *body = request->body;
    fetch_state *state = TM_ARENA_NEW(&request->arena, fetch_state, 1);
    wire_error error = api_is_isolation_level(body->isolation_level)
                           ? fetch_session_open(request, &state->session, &state->full)
                           : WIRE_INVALID_REQUEST;
    if (error != WIRE_NONE) {
        refuse(request, error);
        return;
    }
    state->deadline_ms = server_now_ms(request) + body->max_wait_ms;
    request->state = state;
    request->release = release;
    attempt(request);
}
