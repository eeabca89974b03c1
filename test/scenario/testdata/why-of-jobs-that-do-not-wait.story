node box
user1: submit --runs 1h
user1: submit --hold
why 1 says "It started at 08:00 on box, and has no time limit."
why 2 says "roost release 2.0"
at 09:00
why 1 says "It ended at 09:00: exit status 0."
