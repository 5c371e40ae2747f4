/* Committed decisions on their way to the log. Every one is written, however many come at once:
 * the logger's limit on bursts does not apply. Zeroed is empty. */
#pragma once

#include "controller/counters.h"
#include "controller/notes.h"

typedef struct {
    controller_counters counters;
    TM_VEC(controller_notes) batches; /* Oldest first. */
    size_t written;                   /* Of the oldest. */
    size_t waiting;
} controller_journal;

/* Counts the notes and takes them, which leaves them empty and usable. */
void controller_journal_take(controller_journal *journal, controller_notes *notes);
void controller_journal_write(controller_journal *journal, size_t lines_max);
void controller_journal_finish(controller_journal *journal); /* Writes the rest, and frees it. */
