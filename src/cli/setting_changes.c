#include "cli/setting_changes.h"

#include "admin/text.h"
#include "cli/output.h"
#include "config/text.h"

const cli_option cli_unset_option = {"unset", .value = "NAME", .repeats = true,
                                     .help = "Returns a setting to its default."};

tm_rc cli_read_setting_changes(cli_args *args, cli_texts pairs, admin_resource_change *out,
                               tm_error *err) {
    cli_texts names = cli_all(args, &cli_unset_option);
    out->configs = TM_ARENA_NEW(&args->arena, admin_setting_change, pairs.count + names.count);
    TM_EACH (pair, pairs.items, pairs.count) {
        tm_str name;
        tm_str value;
        if (!config_split(tm_str_of(*pair), '=', &name, &value))
            return tm_fail(err, TM_INVALID, "%s is not NAME=VALUE", cli_quote(args, *pair));
        out->configs[out->configs_count++] =
            (admin_setting_change){config_trim(name), ADMIN_SET, config_trim(value)};
    }
    TM_EACH (name, names.items, names.count)
        out->configs[out->configs_count++] =
            (admin_setting_change){config_trim(tm_str_of(*name)), ADMIN_UNSET};
    return TM_OK;
}

void cli_warn_of_idle_unsets(cli_args *args, admin_client *admin,
                             const admin_resource_change *change, const char *target) {
    if (!cli_has(args, &cli_unset_option)) return;
    const admin_settings *before = admin_settings_before(admin, change);
    TM_EACH (each, change->configs, before != NULL ? change->configs_count : 0) {
        if (each->config_operation != ADMIN_UNSET ||
            admin_settings_has_own(before, change, each->name))
            continue;
        config_nearest nearest = {.typed = each->name};
        TM_EACH (setting, before->configs, before->configs_count) {
            if (admin_settings_has_own(before, change, setting->name))
                config_nearest_offer(&nearest, admin_printable(&args->arena, setting->name));
        }
        cli_warn("%s is not set for %s, so --unset changes nothing%s%s%s",
                 config_quote(&args->arena, each->name), target,
                 nearest.best != NULL ? "; did you mean " : "",
                 nearest.best != NULL ? nearest.best : "", nearest.best != NULL ? "?" : "");
    }
}

void cli_warn_of_too_few_replicas(tm_str name, tm_str value, int32_t replicas) {
    int64_t needed = 0;
    if (tm_str_is(name, "min.insync.replicas") &&
        config_parse_integer(value, 0, INT32_MAX, &needed) && needed > replicas) {
        cli_warn("min.insync.replicas is %d, but the topic has only %d replica%s, so it refuses "
                 "acks=all",
                 (int)needed, replicas, admin_plural(replicas));
    }
}

void cli_print_setting_changes(cli_args *args, const admin_resource_change *change,
                               const char *target, bool is_dry_run) {
    TM_EACH (each, change->configs, change->configs_count) {
        const char *name = admin_printable(&args->arena, each->name);
        if (each->config_operation == ADMIN_UNSET) {
            printf("%s %s for %s.\n", is_dry_run ? "Would unset" : "Unset", name, target);
        } else {
            printf("%s %s=%s for %s.\n", is_dry_run ? "Would set" : "Set", name,
                   admin_printable(&args->arena, each->value), target);
        }
    }
}
