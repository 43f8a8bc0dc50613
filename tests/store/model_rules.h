/* The rules that the operations of model.c share, and the comparison that ends each. */
#pragma once

#include "tests/store/model.h"

/* `instance` is about to run a script. */
void rules_begin(int instance);

/* The script takes this request over, so the lack of its record is no sign that it was dropped. */
void rules_spare(int id);

/* Compares the model with what the script answered, told and stored. */
void rules_finish(const struct model *model, const char *word);

int64_t rules_count(const struct model *model, enum record_state state);
bool rules_is_in_use(const struct model *model);
const struct entry *rules_reentered(const struct model *model, const struct ask *ask);
bool rules_fits(const struct model *model, const struct ask *ask);

struct entry *rules_add(struct model *model, struct entry entry);
void rules_remove(struct model *model, struct entry *entry);
void rules_grant(struct model *model, struct entry *entry);

/* The request that owns the entry must come to hear `word`. */
void rules_tell(struct model *model, const struct entry *entry, const char *word);

void rules_expire(struct model *model);

/* Expires, and serves the queue. If `thorough`, not even a re-entry may be left at its head. */
void rules_settle(struct model *model, bool thorough);
