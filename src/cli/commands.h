/* Every command. Each is defined in the file of its name, and listed in main.c. */
#pragma once

#include "cli/command.h"

extern const cli_command cli_serve;
