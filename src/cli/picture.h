/* Draws a topic's replicas as bars, with the high watermark as a line across them. */
#pragma once

#include <jansson.h>

#include "base/arena.h"

typedef struct {
    json_t *topic;       /* As admin_report_topic gives it. */
    json_t *events;      /* Texts, the oldest first. */
    const char *trouble; /* Why the picture is out of date, or NULL. */
} cli_picture;

/* On the screen it replaces the one before, has colours, and is cut to fit. */
void cli_picture_draw(const cli_picture *picture, bool on_screen, tm_arena *arena);

bool cli_picture_has_screen(void);
void cli_picture_take_screen(void);
void cli_picture_leave_screen(void);
