/* What src/cli parses, for the `settings` and `logs` targets. */
#pragma once

#include "cli/command.h"
#include "fuzz/engine/target.h"

/* Parses a command line. A command that only asks the cluster is run too, and reaches no broker. */
void commands_check_line(cli_texts words);
void commands_seed_lines(fuzz_seeds *out, uint8_t kind); /* With a step for each word. */
/* As the value of the options that have a syntax of their own. */
void commands_check_value(const char *text);
/* Runs a sound command line of `dump`. */
void commands_dump(cli_texts words);
/* Cuts the payload into records. The argument picks the delimiter, the limit and the reads. */
void commands_check_records(fuzz_step step);
