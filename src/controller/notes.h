/* Why each decision was made. Notes wait for their entry to commit before they are logged and
 * counted, so that a deposed controller reports nothing that did not happen. */
#pragma once

#include "base/arena.h"
#include "base/memory.h"
#include "meta/image.h"

typedef enum {
    NOTE_REGISTERED,
    NOTE_FENCED,
    NOTE_UNFENCED,
    NOTE_BROKER_CHANGED,
    NOTE_UNREGISTERED,
    NOTE_SETTINGS_CHANGED,
    NOTE_ACL_CREATED,
    NOTE_ACL_DELETED,
    NOTE_TOPIC_CREATED,
    NOTE_TOPIC_CHANGED,
    NOTE_TOPIC_DELETED,
    NOTE_MOVE_STARTED,
    NOTE_MOVE_CANCELLED,
    NOTE_MOVE_FINISHED,
    NOTE_ISR_CHANGED,
    NOTE_QUORUM_CHANGED,
    NOTE_PROPOSAL_REFUSED,
    NOTE_HANDED_OVER,
    NOTE_ELECTED,
    NOTE_ELECTED_IN_RECOVERY,
    NOTE_ELECTED_UNCLEAN,
} controller_note_kind;

typedef struct {
    controller_note_kind kind;
    int32_t broker; /* The one concerned, or the partition's leader afterwards. */
    int64_t epoch;  /* Its broker epoch, or the leader epoch. */
    tm_str topic;
    int32_t partition;
    tm_str why;
} controller_note;

typedef struct {
    TM_VEC(controller_note) list;
    tm_arena text;
} controller_notes;

/* Each copies its text. */
void controller_note_broker(controller_notes *notes, controller_note_kind kind,
                            const meta_broker *broker, const char *format, ...) TM_PRINTF(4, 5);
/* `partition` is NULL for a note about the whole topic. */
void controller_note_topic(controller_notes *notes, controller_note_kind kind,
                           const meta_topic *topic, int32_t index, const meta_partition *partition,
                           const char *format, ...) TM_PRINTF(6, 7);
void controller_notes_free(controller_notes *notes); /* Leaves them empty and usable. */

typedef struct {
    char text[META_REPLICAS_MAX * 12 + 3];
} controller_slots_text;

/* The brokers in these slots, as "[1,2]". */
controller_slots_text controller_slots_format(const meta_partition *partition, meta_slots slots);
