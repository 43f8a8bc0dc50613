/* uthash, under the program's one policy for failed allocation. */
#pragma once

#include "base/memory.h"

#define uthash_malloc(size) memory_alloc(size)
#include <uthash.h>
