#include "cli/transplant.h"

#include <inttypes.h>

#include "cli/output.h"

const cli_option cli_abort_open_option = {
    "abort-open", .help = "Aborts the transactions that are open, which otherwise stop the move."};

tm_rc cli_check_transplant(cli_args *args, const char *path, log_transplant_summary *out,
                           tm_error *err) {
    log_transplant_options options = {path, cli_has(args, &cli_abort_open_option)};
    TM_TRY(log_transplant(&options, out, err));
    if (out->start_is_guessed) {
        cli_warn("no log-start-offset-checkpoint lies beside %s, so records that were deleted "
                 "from its first segment come back",
                 cli_quote(args, path));
    }
    return TM_OK;
}

void cli_print_transplant(cli_args *args, const char *verb, const char *target,
                          const log_transplant_summary *summary) {
    printf("%s %" PRId64 " record%s (%s) to %s: it starts at offset %" PRId64
           " and ends at %" PRId64 ".\n",
           verb, summary->records, admin_plural(summary->records),
           admin_bytes_text(&args->arena, summary->bytes),
           admin_printable(&args->arena, tm_str_of(target)), summary->start_offset,
           summary->end_offset);
    if (summary->aborted > 0) {
        printf("That aborts %d open transaction%s.\n", summary->aborted,
               admin_plural(summary->aborted));
    }
}
