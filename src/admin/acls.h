/* A cluster's ACLs. The text of those that are found lies in the client's arena. */
#pragma once

#include <jansson.h>

#include "admin/client.h"
#include "base/memory.h"
#include "meta/acl.h"

typedef TM_VEC(acl_binding) admin_acls;

/* Appends to `found`. */
TM_MUST_USE tm_rc admin_find_acls(admin_client *admin, const acl_binding *filter, admin_acls *found,
                                  tm_error *err);
TM_MUST_USE tm_rc admin_create_acls(admin_client *admin, const admin_acls *acls, tm_error *err);
/* Appends to `removed`, even if some of the filters fail. */
TM_MUST_USE tm_rc admin_delete_acls(admin_client *admin, const admin_acls *filters,
                                    admin_acls *removed, tm_error *err);

/* Sorts them, and lists each once. */
json_t *admin_report_acls(admin_acls *acls);
