#include "cli/interrupt.h"

#include <signal.h>
#include <stdatomic.h>

#include "cli/command.h"

static atomic_int count, last_signal;

static void on_signal(int number) {
    last_signal = number;
    count++;
}

void cli_interrupts_catch(void) {
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    TM_EACH (number, signals, TM_COUNT(signals)) {
        struct sigaction action;
        (void)sigaction(*number, NULL, &action);
        if (*number == SIGHUP && action.sa_handler == SIG_IGN) continue; /* Under nohup. */
        action = (struct sigaction){.sa_handler = on_signal};
        (void)sigaction(*number, &action, NULL);
    }
}

int cli_interrupts(void) {
    return count;
}

int cli_interrupt_status(void) {
    return CLI_EXIT_SIGNAL + last_signal;
}
