#include <errno.h>
#include <sodium/core.h>

#include "base/descriptors.h"
#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/output.h"

static tm_rc run_connected(cli_args *args, tm_error *err) {
    admin_client admin = {0};
    tm_rc rc = cli_connect(args, &admin, err);
    if (rc == TM_OK) rc = args->command->run_connected(args, &admin, err);
    cli_disconnect(args, &admin);
    return rc;
}

static tm_rc run(cli_texts words, cli_args *args, tm_error *err) {
    static const char *const version = "version";
    if (words.count == 1 && strcmp(words.items[0], "--version") == 0) words.items = &version;
    TM_TRY(cli_parse(&cli_tidemark, words, args, err));
    if (args->wants_help) {
        cli_print_help(args, stdout);
    } else if (args->command->run_connected != NULL) {
        TM_TRY(run_connected(args, err));
    } else if (args->command->run == NULL) {
        cli_print_help(args, stderr);
        args->exit_status = CLI_EXIT_USAGE;
    } else {
        TM_TRY(args->command->run(args, err));
    }
    if (fflush(stdout) == 0 && !ferror(stdout)) return TM_OK;
    return cli_output_failed(args, errno, err);
}

int main(int argc, const char **argv) {
    tm_descriptors_hold_standard();
    TM_ASSERT(sodium_init() >= 0);
    cli_args args = {0};
    tm_error err = {0};
    tm_rc rc = run((cli_texts){argv + 1, (size_t)argc - 1}, &args, &err);
    int status = args.exit_status;
    if (rc != TM_OK) {
        (void)fflush(stdout);
        fprintf(stderr, "tidemark: %s\n", admin_printable(&args.arena, tm_str_of(err.message)));
        if (err.hint[0] != '\0') fprintf(stderr, "%s\n", err.hint);
        if (status == 0) status = rc == TM_INVALID ? CLI_EXIT_USAGE : CLI_EXIT_FAILED;
    }
    cli_args_free(&args);
    return status;
}
