/* What live displays need from a terminal. */
#pragma once

#include <stdbool.h>

typedef struct {
    int rows, columns;
} cli_terminal_size;

cli_terminal_size cli_terminal_size_of(int fd); /* 24 by 80 if it does not say. */

/* On standard error. A terminal gets it in place of the one before, cut to fit until the last. */
void cli_show_progress(const char *line, bool is_last);
