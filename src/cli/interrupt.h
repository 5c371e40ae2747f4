/* Ctrl-C, SIGTERM and SIGHUP, for commands that have something to finish first. */
#pragma once

/* From now on they are counted, and make a blocked system call fail with EINTR. */
void cli_interrupts_catch(void);
int cli_interrupts(void);       /* How many have come. */
int cli_interrupt_status(void); /* The exit status that the last one calls for. */
