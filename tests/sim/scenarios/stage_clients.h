/* The stage's clients. Their calls are declared in stage.h. */
#pragma once

void stage_clients_end(void);
