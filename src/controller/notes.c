#include "controller/notes.h"

#include <stdarg.h>
#include <stdio.h>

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
