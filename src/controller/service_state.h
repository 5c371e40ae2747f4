/* What the files of the service share. service.c follows the quorum and commits decisions; peer.c
 * keeps the links and sends; intake.c turns what peers send into decisions. */
#pragma once

#include "controller/history.h"
#include "controller/open_call.h"
#include "controller/probe.h"
#include "controller/service.h"
#include "wire/peer.h"
#include "wire/protocol.h"

typedef struct {
    int64_t index; /* It follows this entry on the link. */
    tm_frame frame;
} controller_reply;

/* What lasts from a peer's controller_follow until this node resigns. Zeroed is none. */
typedef struct {
    bool is_open;
    int64_t sent_index;
    TM_VEC(controller_reply) replies;

    /* Input that waits for the entry in flight. */
    tm_buf registration;
    int64_t registration_since_ms;
    TM_VEC(tm_buf) proposals;
    controller_call *calls;
    size_t waiting_count, waiting_bytes; /* Of proposals, calls and replies. */
    bool wants_confirmation;
    int64_t confirm_as_of_ms;
} controller_session;

/* A node's link to this voter. */
typedef struct controller_peer {
    controller_service *service;
    tm_link *link;
    int32_t node; /* META_NO_BROKER until its hello. */
    tm_uuid process;
    bool is_broker;
    wire_protocol_range protocol;
    tm_uuid cluster_id; /* Of its data, or zero. */
    int64_t heard_ms;
    controller_session session;
    struct controller_peer *prev, *next;
} controller_peer;

struct controller_service {
    tm_loop *loop;
    quorum *quorum;
    const config_server *config;
    quorum_roster roster; /* From the settings until the quorum has one. */
    controller_history history;
    controller_journal journal;
    tm_timer write_journal;
    tm_error failure;

    controller_peer *peers;
    int32_t peer_count;
    controller_probes probes;

    controller *controller; /* While this node leads. */
    int64_t epoch;
    tm_buf entry;     /* Decided and not committed. The draft must not change meanwhile. */
    bool proposed;    /* The quorum has that entry. */
    bool must_commit; /* A reply waits for the next entry, even if that changes nothing. */
    tm_task decide;
    tm_timer tick;

    tm_task announce;
    tm_callback *changed, *stepped_aside;
    void *changed_context, *stepped_aside_context;
    tm_timer step_aside;
};

/* service.c */
void controller_service_wake(controller_service *service); /* There is something to decide. */
void controller_service_probe(controller_service *service, int32_t node);

/* peer.c */
void controller_peer_send(controller_peer *peer, const wire_type *type, const void *message);
void controller_peer_send_status(controller_peer *peer);
/* Sends it once the draft has committed, which also proves that this node still led. */
void controller_peer_reply(controller_peer *peer, const wire_type *type, const void *message);
void controller_peer_refuse(controller_peer *peer, const tm_error *err); /* Ends its session. */
void controller_peer_flush(controller_peer *peer); /* Sends the entries and replies that are due. */
void controller_peer_end_session(controller_peer *peer);
void controller_peer_free(controller_peer *peer);
void controller_peers_close_idle(controller_service *service);
/* The link of the process that holds this broker's registration, or NULL. */
controller_peer *controller_peer_of(const controller_service *service, const meta_broker *broker);

/* voters.c */
void controller_voters_start(controller_service *service);
void controller_voters_refresh(controller_service *service); /* From the quorum. */
void controller_peer_send_voters(controller_peer *peer);

/* protocol.c. For a controller. */
TM_MUST_USE tm_rc controller_protocol_admit(const controller_peer *peer, tm_error *err);
void controller_decide_protocol(controller_service *service);

/* intake.c */
TM_MUST_USE tm_rc controller_intake_receive(controller_peer *peer, tm_bytes frame, tm_error *err);
void controller_intake_decide(controller_service *service); /* With no entry in flight. */
