#include "controller/notes.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/logger.h"

static void add(controller_notes *notes, controller_note note, const char *format,
                va_list arguments) TM_PRINTF(3, 0);
static void add(controller_notes *notes, controller_note note, const char *format,
                va_list arguments) {
    char why[1024];
    (void)vsnprintf(why, sizeof why, format, arguments);
    note.why = tm_arena_str(&notes->text, tm_str_of(why));
    note.topic = tm_arena_str(&notes->text, note.topic);
    TM_VEC_PUSH(&notes->list, note);
}

void controller_note_broker(controller_notes *notes, controller_note_kind kind,
                            const meta_broker *broker, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    add(notes, (controller_note){.kind = kind, .broker = broker->id, .epoch = broker->epoch},
        format, arguments);
    va_end(arguments);
}

void controller_note_topic(controller_notes *notes, controller_note_kind kind,
                           const meta_topic *topic, int32_t index, const meta_partition *partition,
                           const char *format, ...) {
    controller_note note = {.kind = kind, .topic = topic->name, .partition = index};
    if (partition != NULL) {
        note.broker = partition->leader;
        note.epoch = partition->leader_epoch;
    }
    va_list arguments;
    va_start(arguments, format);
    add(notes, note, format, arguments);
    va_end(arguments);
}

#define BROKER_FIELDS                                                                              \
    TM_I64("broker", note->broker), TM_I64("broker_epoch", note->epoch), TM_TEXT("why", note->why)
#define TOPIC_FIELDS TM_TEXT("topic", note->topic), TM_TEXT("detail", note->why)
#define PARTITION_FIELDS                                                                           \
    TM_TEXT("topic", note->topic), TM_I64("partition", note->partition),                           \
        TM_I64("leader", note->broker), TM_I64("leader_epoch", note->epoch),                       \
        TM_TEXT("why", note->why)

/* One call for each kind, since the logger limits each call site on its own. */
static void log_note(const controller_note *note) {
    switch (note->kind) {
    case NOTE_REGISTERED: TM_LOG_INFO("registered broker", BROKER_FIELDS); break;
    case NOTE_FENCED: TM_LOG_WARN("fenced broker", BROKER_FIELDS); break;
    case NOTE_UNFENCED: TM_LOG_INFO("unfenced broker", BROKER_FIELDS); break;
    case NOTE_BROKER_CHANGED: TM_LOG_INFO("broker state changed", BROKER_FIELDS); break;
    case NOTE_TOPIC_CREATED: TM_LOG_INFO("created topic", TOPIC_FIELDS); break;
    case NOTE_TOPIC_DELETED: TM_LOG_INFO("deleted topic", TOPIC_FIELDS); break;
    case NOTE_ISR_CHANGED: TM_LOG_INFO("changed ISR", PARTITION_FIELDS); break;
    case NOTE_QUORUM_CHANGED: TM_LOG_INFO("changed acks quorum", PARTITION_FIELDS); break;
    case NOTE_PROPOSAL_REFUSED: TM_LOG_INFO("refused proposal", PARTITION_FIELDS); break;
    case NOTE_HANDED_OVER: TM_LOG_INFO("handed leadership over", PARTITION_FIELDS); break;
    case NOTE_ELECTED: TM_LOG_INFO("elected leader", PARTITION_FIELDS); break;
    case NOTE_ELECTED_IN_RECOVERY: TM_LOG_WARN("recovery election", PARTITION_FIELDS); break;
    case NOTE_ELECTED_UNCLEAN: TM_LOG_WARN("unclean election", PARTITION_FIELDS); break;
    }
}

void controller_notes_publish(controller_notes *notes, controller_counters *counters) {
    for (size_t at = 0; at < notes->list.count; at++) {
        const controller_note *note = &notes->list.items[at];
        log_note(note);
        counters->fencings += note->kind == NOTE_FENCED;
        counters->isr_changes += note->kind == NOTE_ISR_CHANGED;
        counters->hand_overs += note->kind == NOTE_HANDED_OVER;
        counters->normal_elections += note->kind == NOTE_ELECTED;
        counters->recovery_elections += note->kind == NOTE_ELECTED_IN_RECOVERY;
        counters->unclean_elections += note->kind == NOTE_ELECTED_UNCLEAN;
    }
    controller_notes_free(notes);
}

void controller_notes_free(controller_notes *notes) {
    TM_VEC_FREE(&notes->list);
    tm_arena_free(&notes->text);
}

controller_slots_text controller_slots_format(const meta_partition *partition, meta_slots slots) {
    controller_slots_text out = {"["};
    size_t size = 1;
    for (int slot = 0; slot < partition->replica_count; slot++) {
        if (!meta_slots_have(slots, slot)) continue;
        size += (size_t)snprintf(out.text + size, sizeof out.text - size, "%s%d",
                                 size > 1 ? "," : "", partition->replicas[slot].broker);
    }
    out.text[size] = ']';
    return out;
}
