/* All that most tests need. suite.h says how to declare one. */
#pragma once

#include "tests/support/child.h"
#include "tests/support/expect.h"
#include "tests/support/http_call.h"
#include "tests/support/instance.h"
#include "tests/support/keep.h"
#include "tests/support/port.h"
#include "tests/support/scratch.h"
#include "tests/support/suite.h"
#include "tests/support/test_redis.h"
#include "tests/support/wait.h"
