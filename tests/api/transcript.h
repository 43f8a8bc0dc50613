/* Records the replies that a test gets, for check_openapi.py to hold against openapi.yaml. */
#pragma once

/* The checker serves the whole program, because it takes long to start. */
void transcript_start_checker(void);

void transcript_begin(void);

/* Each returns the disagreements, one a line, or "". This one also empties the transcript. */
const char *transcript_check(void);

/* `what` is "replies" or "routes"; check_openapi.py describes the lines of each. */
const char *transcript_ask_checker(const char *what, const char *lines);
