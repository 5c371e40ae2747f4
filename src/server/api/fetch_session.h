/* The partitions that a consumer fetches, and which of them may have something to tell. A session
 * belongs to one connection, and makes an idle partition cost nothing in a fetch (KIP-227). A fetch
 * without one uses a session that lasts for that request only. */
#pragma once

#include <uthash.h>

#include "node/partition.h"
#include "server/connection.h"
#include "wire/gen/fetch.h"

typedef struct fetch_entry {
    tm_str topic_name; /* Empty if the client names topics by id. */
    tm_uuid topic_id;
    int32_t partition;
    node_read_request wanted;
    int64_t sent_high_watermark, sent_stable_offset, sent_log_start;

    /* What the latest look at it found. */
    wire_error error;
    bool may_read; /* By the session's ACLs. Otherwise it is checked at each look. */
    bool starting; /* Its leader is here, but cannot answer yet. */
    node_read read;

    node_watch watch;
    struct fetch_entry *prev, *next; /* Among the session's that are due; prev is set if it is. */
    UT_hash_handle hh;               /* In the order in which they were added. */
    uint8_t key[];
} fetch_entry;

typedef struct fetch_session {
    server_connection *connection;
    server_shared *shared;
    int32_t id; /* Zero if it lasts for one request. */
    int32_t next_epoch;
    bool uses_topic_ids;
    bool committed_only;
    int64_t acls_changed_index;
    fetch_entry *entries;
    fetch_entry *due;
    node_watcher watcher;
    server_request *parked; /* Gets `wake` when an entry's partition changes. */
    server_request_step *wake;
} fetch_session;

/* Finds or makes the request's session, and applies the request to it. The caller frees one with id
 * zero. `*full` says that the response must name every entry. */
TM_MUST_USE wire_error fetch_session_open(server_request *request, fetch_session **out, bool *full);
void fetch_session_free(fetch_session *session); /* NULL is allowed. */

/* If the ACLs have changed, every entry is due and has to be authorised again. */
void fetch_session_follow_acls(fetch_session *session, const meta_image *image);
void fetch_session_collect_changes(fetch_session *session); /* Makes changed entries due. */
void fetch_session_make_due(fetch_session *session, fetch_entry *entry); /* Last, unless it is. */
void fetch_session_make_idle(fetch_session *session, fetch_entry *entry);
