#include "server/api/fetch_session.h"

#include <utlist.h>

#include "base/limit.h"
#include "meta/topic_name.h"
#include "server/api/target.h"

enum { NEW_SESSION_EPOCH = 0, NO_SESSION_EPOCH = -1, TOPIC_IDS_VERSION = 13 };

void fetch_session_make_due(fetch_session *session, fetch_entry *entry) {
    if (entry->prev == NULL) DL_APPEND(session->due, entry);
}

void fetch_session_make_idle(fetch_session *session, fetch_entry *entry) {
    if (entry->prev != NULL) DL_DELETE(session->due, entry);
    entry->prev = entry->next = NULL;
}

void fetch_session_collect_changes(fetch_session *session) {
    for (node_watch *watch; (watch = node_watcher_take(&session->watcher, NULL)) != NULL;) {
        fetch_session_make_due(session, TM_CONTAINER_OF(watch, fetch_entry, watch));
    }
}

void fetch_session_follow_acls(fetch_session *session, const meta_image *image) {
    if (session->acls_changed_index == image->acls_changed_index) return;
    session->acls_changed_index = image->acls_changed_index;
    for (fetch_entry *entry = session->entries; entry != NULL; entry = entry->hh.next) {
        entry->may_read = false;
        fetch_session_make_due(session, entry);
    }
}

static void drop(fetch_session *session, fetch_entry *entry) {
    fetch_session_make_idle(session, entry);
    node_watch_detach(&entry->watch);
    node_read_release(&entry->read);
    session->connection->session_bytes -= sizeof *entry + entry->hh.keylen;
    HASH_DEL(session->entries, entry);
    free(entry);
}

void fetch_session_free(fetch_session *session) {
    if (session == NULL) return;
    TM_UNTIL_EMPTY(session->entries, drop(session, session->entries));
    node_watcher_destroy(&session->watcher);
    if (session->id != 0) session->shared->fetch_sessions--;
    free(session);
}

static void on_change(void *context) {
    fetch_session *session = context;
    if (session->parked != NULL) session->wake(session->parked);
}

static fetch_session *new_session(server_request *request, bool lasting) {
    server_connection *connection = request->connection;
    fetch_session *session = TM_NEW(fetch_session);
    session->connection = connection;
    session->shared = connection->lane->shared;
    session->uses_topic_ids = request->header.version >= TOPIC_IDS_VERSION;
    node_watcher_init(&session->watcher, request->lane->loop, on_change, session);
    if (!lasting) return session;
    if (!tm_limit_allows(
            LIMIT_FETCH_SESSIONS, request->lane->config->max_incremental_fetch_session_cache_slots,
            (size_t)++session->shared->fetch_sessions, tm_str_of(connection->link->peer))) {
        session->shared->fetch_sessions--;
        return session;
    }
    session->id = (int32_t)(tm_loop_random(request->lane->loop) % INT32_MAX) + 1;
    connection->fetch_session = session;
    return session;
}

static void close_session(server_connection *connection) {
    fetch_session_free(connection->fetch_session);
    connection->fetch_session = NULL;
}

/* The partition, then the topic's id or name. One byte too many keeps a bad name bad. */
typedef struct {
    uint8_t bytes[sizeof(int32_t) + META_TOPIC_NAME_MAX + 1];
    size_t size;
} entry_key;

static fetch_entry *find(fetch_session *session, tm_str name, tm_uuid id, int32_t partition,
                         entry_key *key) {
    tm_bytes topic = session->uses_topic_ids ? (tm_bytes){id.bytes, sizeof id.bytes}
                                             : (tm_bytes){(const uint8_t *)name.data, name.size};
    key->size = tm_min_size(sizeof key->bytes, sizeof partition + topic.size);
    memcpy(key->bytes, &partition, sizeof partition);
    if (topic.size > 0)
        memcpy(key->bytes + sizeof partition, topic.data, key->size - sizeof partition);
    fetch_entry *entry = NULL;
    HASH_FIND(hh, session->entries, key->bytes, key->size, entry);
    return entry;
}

static fetch_entry *add(fetch_session *session, const wire_fetch_request_topic *topic,
                        int32_t partition, const entry_key *key) {
    fetch_entry *entry = tm_alloc(1, sizeof *entry + key->size);
    session->connection->session_bytes += sizeof *entry + key->size;
    memcpy(entry->key, key->bytes, key->size);
    entry->topic_id = topic->topic_id;
    entry->topic_name = (tm_str){(const char *)entry->key + sizeof partition,
                                 session->uses_topic_ids ? 0 : key->size - sizeof partition};
    entry->partition = partition;
    entry->sent_high_watermark = entry->sent_log_start = -1;
    entry->watch = (node_watch){.watcher = &session->watcher, .events = NODE_HIGH_WATERMARK_MOVED};
    HASH_ADD_KEYPTR(hh, session->entries, entry->key, key->size, entry);
    return entry;
}

static bool apply(fetch_session *session, const wire_fetch_request *body, bool full) {
    entry_key key;
    TM_EACH (topic, body->topics, body->topics_count) {
        TM_EACH (partition, topic->partitions, topic->partitions_count) {
            fetch_entry *entry =
                find(session, topic->topic, topic->topic_id, partition->partition, &key);
            if (entry == NULL && HASH_COUNT(session->entries) >= META_PARTITIONS_MAX) return false;
            if (entry == NULL) entry = add(session, topic, partition->partition, &key);
            entry->wanted = (node_read_request){
                .leader_epoch = partition->current_leader_epoch,
                .last_epoch = partition->last_fetched_epoch,
                .offset = partition->fetch_offset,
                .bytes_max = (size_t)tm_max(0, partition->partition_max_bytes),
            };
            fetch_session_make_due(session, entry);
        }
    }
    TM_EACH (topic, body->forgotten_topics_data, full ? 0 : body->forgotten_topics_data_count) {
        TM_EACH (partition, topic->partitions, topic->partitions_count) {
            fetch_entry *entry = find(session, topic->topic, topic->topic_id, *partition, &key);
            if (entry != NULL) drop(session, entry);
        }
    }
    return true;
}

static void set_isolation(fetch_session *session, bool committed_only) {
    if (committed_only == session->committed_only) return;
    session->committed_only = committed_only;
    for (fetch_entry *entry = session->entries; entry != NULL; entry = entry->hh.next)
        fetch_session_make_due(session, entry);
}

wire_error fetch_session_open(server_request *request, fetch_session **out, bool *full) {
    const wire_fetch_request *body = request->body;
    server_connection *connection = request->connection;
    fetch_session *session = connection->fetch_session;
    bool named = session != NULL && session->id == body->session_id;
    *full = body->session_epoch == NEW_SESSION_EPOCH || body->session_epoch == NO_SESSION_EPOCH;
    if (*full) {
        if (named || body->session_epoch == NEW_SESSION_EPOCH) close_session(connection);
        session = new_session(request,
                              body->session_epoch == NEW_SESSION_EPOCH && body->topics_count > 0);
    } else if (!named) {
        return WIRE_FETCH_SESSION_ID_NOT_FOUND;
    } else if (body->session_epoch != session->next_epoch) {
        return WIRE_INVALID_FETCH_SESSION_EPOCH;
    } else if (session->uses_topic_ids != (request->header.version >= TOPIC_IDS_VERSION)) {
        return WIRE_FETCH_SESSION_TOPIC_ID_ERROR;
    }
    session->next_epoch = session->next_epoch % INT32_MAX + 1;
    set_isolation(session, body->isolation_level == API_READ_COMMITTED);
    if (apply(session, body, *full)) {
        if (session->entries == NULL && session->id != 0) { /* It ends with its last partition. */
            connection->fetch_session = NULL;
            session->shared->fetch_sessions--;
            session->id = 0;
        }
        *out = session;
        return WIRE_NONE;
    }
    if (session == connection->fetch_session) connection->fetch_session = NULL;
    fetch_session_free(session);
    return WIRE_INVALID_REQUEST;
}
