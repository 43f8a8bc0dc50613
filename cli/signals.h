/* The signals that `holdfast run` takes in hand. They arrive through a descriptor. */
#pragma once

/* Returns the descriptor, or -1. Signals that were ignored, as by nohup, stay ignored. */
int signals_take(void);

/* For the command's process: undoes signals_take. */
void signals_restore(void);

/* Returns a signal that has arrived, or 0. */
int signals_next(int fd);

/* While no command runs: obeys Ctrl-Z, and returns a signal that should end the program, or 0. */
int signals_next_fatal(int fd);

/* Sends the signal to `target`, which includes this process, and lets it take effect here. */
void signals_obey(int target, int number);
