/* What the commands that move replicas share: plan, show the plan, run it and wait. */
#pragma once

#include "admin/moves.h"
#include "cli/command.h"

extern const cli_option cli_exclude_option, cli_throttle_option;

/* Fails unless a controller answers. */
TM_MUST_USE tm_rc cli_read_layout(admin_client *admin, admin_layout *out, tm_error *err);
/* Adds --exclude to the goal, and refuses a node that is not there. */
TM_MUST_USE tm_rc cli_plan_moves(cli_args *args, admin_client *admin, admin_goal goal,
                                 admin_layout *layout, admin_moves *out, tm_error *err);
TM_MUST_USE tm_rc cli_carry_out(cli_args *args, admin_client *admin, const admin_layout *layout,
                                admin_moves moves, bool executes, tm_error *err);

/* move_progress.c. Shows progress until every move has ended as planned, or a signal comes. */
TM_MUST_USE tm_rc cli_await_moves(cli_args *args, admin_client *admin, admin_moves moves,
                                  tm_error *err);
