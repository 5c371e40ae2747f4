#include "controller/journal.h"

#include "base/logger.h"

enum { WAITING_MAX = 2 * META_PARTITIONS_MAX }; /* Past this, lines are written at once. */

typedef enum { OF_CLUSTER, OF_BROKER, OF_TOPIC, OF_PARTITION } subject;

static const struct {
    const char *text;
    subject subject;
    tm_log_level level;
} events[] = {
    [NOTE_REGISTERED] = {"registered broker", OF_BROKER, TM_LEVEL_INFO},
    [NOTE_FENCED] = {"fenced broker", OF_BROKER, TM_LEVEL_WARN},
    [NOTE_UNFENCED] = {"unfenced broker", OF_BROKER, TM_LEVEL_INFO},
    [NOTE_BROKER_CHANGED] = {"broker state changed", OF_BROKER, TM_LEVEL_INFO},
    [NOTE_TOPIC_CREATED] = {"created topic", OF_TOPIC, TM_LEVEL_INFO},
    [NOTE_UNREGISTERED] = {"unregistered broker", OF_BROKER, TM_LEVEL_INFO},
    [NOTE_SETTINGS_CHANGED] = {"changed broker settings", OF_CLUSTER, TM_LEVEL_INFO},
    [NOTE_ACL_CREATED] = {"created ACL", OF_CLUSTER, TM_LEVEL_INFO},
    [NOTE_ACL_DELETED] = {"deleted ACL", OF_CLUSTER, TM_LEVEL_INFO},
    [NOTE_TOPIC_CHANGED] = {"changed topic", OF_TOPIC, TM_LEVEL_INFO},
    [NOTE_MOVE_STARTED] = {"started reassignment", OF_PARTITION, TM_LEVEL_INFO},
    [NOTE_MOVE_CANCELLED] = {"cancelled reassignment", OF_PARTITION, TM_LEVEL_INFO},
    [NOTE_MOVE_FINISHED] = {"ended reassignment", OF_PARTITION, TM_LEVEL_INFO},
    [NOTE_TOPIC_DELETED] = {"deleted topic", OF_TOPIC, TM_LEVEL_INFO},
    [NOTE_ISR_CHANGED] = {"changed ISR", OF_PARTITION, TM_LEVEL_INFO},
    [NOTE_QUORUM_CHANGED] = {"changed acks quorum", OF_PARTITION, TM_LEVEL_INFO},
    [NOTE_PROPOSAL_REFUSED] = {"refused proposal", OF_PARTITION, TM_LEVEL_INFO},
    [NOTE_HANDED_OVER] = {"handed leadership over", OF_PARTITION, TM_LEVEL_INFO},
    [NOTE_ELECTED] = {"elected leader", OF_PARTITION, TM_LEVEL_INFO},
    [NOTE_ELECTED_IN_RECOVERY] = {"recovery election", OF_PARTITION, TM_LEVEL_WARN},
    [NOTE_ELECTED_UNCLEAN] = {"unclean election", OF_PARTITION, TM_LEVEL_WARN},
};

/* A call site of its own for each line is what escapes the limit. */
#define WRITE(note, ...)                                                                           \
    do {                                                                                           \
        const tm_log_field fields[] = {{.key = events[(note)->kind].text}, __VA_ARGS__};           \
        tm_log_write(&(tm_log_site){0}, events[(note)->kind].level, fields, TM_COUNT(fields));     \
    } while (0)

static void write_note(const controller_note *note) {
    if (!tm_log_enabled(events[note->kind].level)) return;
    switch (events[note->kind].subject) {
    case OF_CLUSTER: WRITE(note, TM_TEXT("detail", note->why)); break;
    case OF_BROKER:
        WRITE(note, TM_I64("broker", note->broker), TM_I64("broker_epoch", note->epoch),
              TM_TEXT("why", note->why));
        break;
    case OF_TOPIC: WRITE(note, TM_TEXT("topic", note->topic), TM_TEXT("detail", note->why)); break;
    case OF_PARTITION:
        WRITE(note, TM_TEXT("topic", note->topic), TM_I64("partition", note->partition),
              TM_I64("leader", note->broker), TM_I64("leader_epoch", note->epoch),
              TM_TEXT("why", note->why));
        break;
    }
}

void controller_journal_take(controller_journal *journal, controller_notes *notes) {
    if (notes->list.count == 0) return;
    controller_counters *counters = &journal->counters;
    TM_EACH (note, notes->list.items, notes->list.count) {
        counters->fencings += note->kind == NOTE_FENCED;
        counters->isr_changes += note->kind == NOTE_ISR_CHANGED;
        counters->hand_overs += note->kind == NOTE_HANDED_OVER;
        counters->normal_elections += note->kind == NOTE_ELECTED;
        counters->recovery_elections += note->kind == NOTE_ELECTED_IN_RECOVERY;
        counters->unclean_elections += note->kind == NOTE_ELECTED_UNCLEAN;
    }
    journal->waiting += notes->list.count;
    TM_VEC_PUSH(&journal->batches, *notes);
    *notes = (controller_notes){0};
    if (journal->waiting > WAITING_MAX)
        controller_journal_write(journal, journal->waiting - WAITING_MAX);
}

void controller_journal_write(controller_journal *journal, size_t lines_max) {
    for (; lines_max > 0 && journal->waiting > 0; lines_max--, journal->waiting--) {
        controller_notes *oldest = &journal->batches.items[0];
        write_note(&oldest->list.items[journal->written++]);
        if (journal->written < oldest->list.count) continue;
        controller_notes_free(oldest);
        TM_VEC_REMOVE(&journal->batches, 0, 1);
        journal->written = 0;
    }
}

void controller_journal_finish(controller_journal *journal) {
    controller_journal_write(journal, SIZE_MAX);
    TM_VEC_FREE(&journal->batches);
}
