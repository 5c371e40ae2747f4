#include "cli/terminal.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

cli_terminal_size cli_terminal_size_of(int fd) {
    struct winsize size;
    if (ioctl(fd, TIOCGWINSZ, &size) != 0 || size.ws_row == 0 || size.ws_col == 0)
        return (cli_terminal_size){24, 80};
    return (cli_terminal_size){size.ws_row, size.ws_col};
}

void cli_show_progress(const char *line, bool is_last) {
    if (!isatty(STDERR_FILENO)) {
        fprintf(stderr, "%s\n", line);
    } else if (is_last) {
        fprintf(stderr, "\r%s\033[K\n", line);
    } else {
        fprintf(stderr, "\r%.*s\033[K", cli_terminal_size_of(STDERR_FILENO).columns - 1, line);
    }
}
