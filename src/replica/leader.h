/* The rules that a partition's leader follows, for one leader epoch: who is in sync, where the HW
 * is, which writes may be acknowledged, what to ask of the controller, and when to hand over.
 *
 * Pure. The caller reports events, then calls replica_settle and carries out its effects. */
#pragma once

#include "meta/partition.h"
#include "replica/progress.h"
#include "replica/round.h"
#include "wire/errors.h"

enum { REPLICA_ACKS_ALL = -1, REPLICA_NO_POSITION = -1, REPLICA_ANY_SUCCESSOR = -2 };
/* A level that no client can ask for: the HW alone, whatever the topic makes of acks=all. */
enum { REPLICA_ACKS_HIGH_WATERMARK = META_REPLICAS_MAX + 1 };

typedef struct {
    int32_t min_insync;
    int32_t required_acks; /* What acks=all stands for; 0 for the whole ISR. */
    bool available_first;  /* An AP topic: the HW moves even below min_insync. */
    int64_t lag_ms_max;
    int64_t silence_ms_max;    /* How long a follower's link may be down. */
    bool throttled;            /* Followers outside the ISR are sent records at a limited rate. */
    meta_slots self_throttled; /* Followers that limit their own rate while outside the ISR. */
} replica_options;

typedef struct {
    int64_t now_ms;
    int64_t
        awake_since_ms; /* The end of this process's last pause, which is no follower's fault. */
} replica_time;

/* What the node knows of a replica's broker. */
typedef struct {
    int64_t epoch, loss_epoch;
    bool fenced, stopping, storage_full;
    int64_t link_lost_ms; /* TM_NEVER while it fetches from this node. */
} replica_broker;

typedef enum {
    REPLICA_HEALTHY,
    REPLICA_FENCED,
    REPLICA_STOPPING,
    REPLICA_STORAGE_FULL,
    REPLICA_UNREACHABLE,
    REPLICA_LAGGING,
    REPLICA_SUSPECT,    /* It may have lost data since it was admitted. */
    REPLICA_REASSIGNED, /* It is no longer needed, and is about to be unassigned (R32). */
} replica_health;

typedef struct {
    replica_broker broker;
    int64_t fetch_epoch; /* The broker epoch under which it showed its position. */
    int64_t position;    /* What it holds of this epoch's log, or REPLICA_NO_POSITION. */
    int64_t log_start;   /* As it last reported. */
    int64_t caught_up_ms;
    int64_t served_ms, served_end; /* When it was last sent records, and our LEO then. */
    replica_health health;
    replica_progress progress;
} replica_member;

/* A write that waits for its acknowledgement. It lives inside the caller's request. */
typedef struct replica_waiter {
    int64_t end;
    int32_t acks; /* From replica_admit. */
    wire_error result;
    struct replica_waiter *prev, *next;
} replica_waiter;

typedef enum { REPLICA_SERVING, REPLICA_DRAINING, REPLICA_HANDING_OVER } replica_phase;

typedef struct {
    replica_options options;
    meta_partition state;
    int self; /* Our slot. */
    replica_member members[META_REPLICAS_MAX];

    int64_t epoch_start, elected_ms;
    bool established; /* The whole ISR has had this epoch's marker, so no older tail can return. */
    int64_t log_end, high_watermark;
    int64_t
        promised_end; /* What a replica must hold to join, or to stand in for one that leaves. */

    meta_slots healthy;     /* The members of the committed ISR that are not due for removal. */
    meta_slots retiring;    /* Those that a reassignment can now do without; perhaps ourselves. */
    int32_t quorum_wanted;  /* The least acks=n in use. */
    int64_t quorum_used_ms; /* When a request last asked for it. */
    bool pending;           /* `proposal` awaits a higher partition epoch. */
    meta_proposal proposal;
    int64_t pause_end_ms, next_pause_ms; /* Promises stand still so that a follower can join. */

    replica_phase phase;
    int32_t successor; /* A broker, REPLICA_ANY_SUCCESSOR, or META_NO_BROKER to keep leading. */
    int64_t drain_end_ms, next_drain_ms;

    replica_waiter *waiting[REPLICA_ACKS_HIGH_WATERMARK + 1]; /* By acks, 0 for all; by end. */
    replica_round round;
} replica_leader;

typedef struct {
    replica_waiter *answered;  /* Linked by `next`, each with its result. */
    bool high_watermark_moved; /* If only into this epoch. */
    bool proposed;             /* Send `proposal`, now and to every new controller. */
    bool resumed;              /* A hand-over was called off, so held writes may go on. */
    bool round_answered;       /* So the next may begin. */
    int64_t due_ms;            /* Settle again then, if nothing else happens. */
} replica_effects;

/* `brokers` is indexed by slot. The caller has written the marker (leader epoch, log_end). */
void replica_lead(replica_leader *leader, int32_t self, const meta_partition *state,
                  const replica_broker *brokers, int64_t log_end, int64_t high_watermark,
                  int64_t now_ms);
/* Newer facts, within the same leader epoch. */
void replica_update(replica_leader *leader, const meta_partition *state,
                    const replica_broker *brokers, int64_t now_ms);
/* Ends the epoch. Returns every waiter, failed. */
TM_MUST_USE replica_waiter *replica_resign(replica_leader *leader);

void replica_appended(replica_leader *leader, int64_t log_end, int64_t now_ms);
/* Our own log, with this epoch's marker, is as safe as the settings ask up to `end`. */
void replica_stored(replica_leader *leader, int64_t end);
/* A fetch whose log end matches our log. False if it comes from no current follower. */
TM_MUST_USE bool replica_fetched(replica_leader *leader, int32_t broker, int64_t broker_epoch,
                                 meta_log_end end, int64_t now_ms);
/* It was offered the log up to `end`, which is or just was the LEO. */
void replica_served(replica_leader *leader, int32_t broker, int64_t end, int64_t now_ms);

/* Decides whether a write may be appended, and turns `*acks` into the level that it waits for. */
TM_MUST_USE wire_error replica_admit(replica_leader *leader, int32_t *acks, replica_time time);
/* The same for a write at REPLICA_ACKS_HIGH_WATERMARK. */
TM_MUST_USE wire_error replica_admit_to_high_watermark(replica_leader *leader, replica_time time);
void replica_wait(replica_leader *leader, replica_waiter *waiter);
void replica_stop_waiting(replica_leader *leader, replica_waiter *waiter);

/* Asks for a hand-over. A named successor gets one attempt; "any" is retried until called off. */
void replica_hand_over(replica_leader *leader, int32_t successor);

TM_MUST_USE replica_effects replica_settle(replica_leader *leader, replica_time time);

/* False while the HW may still be lower than one that an earlier leader showed. */
static inline bool replica_high_watermark_current(const replica_leader *leader) {
    return leader->high_watermark >= leader->epoch_start;
}
/* True while too few replicas are in sync for anything new to become visible. */
bool replica_below_minimum(const replica_leader *leader);
const char *replica_health_text(replica_health health);
/* Why that follower is not a healthy member of the ISR, as far as the leader can see. */
replica_diagnosis replica_diagnose(const replica_leader *leader, int slot, int64_t now_ms);
