# CPUs beyond the share come from the rest of the node, where an opportunistic job must give them up.
node box
user1: reserve --gpus 1 --for 2h
user2: submit --cpus 24 --opportunistic --linger 1h
user1: submit --gpus 1 --cpus 20 --reservation r1
warned "starts only if the rest of what it needs is free"
why 2 guaranteed no
after 1m
job 2 running started 08:00:30 in r1
user1: rm 2
user3: submit --cpus 24
after 1m
user1: submit --gpus 1 --cpus 20 --reservation r1
job 4 idle reason "has only 8 CPUs, and the rest is not free"
