# r3 begins as r2 ends. The job that r2 gives back comes first in r3, so no job of box1 may count on being adopted in its place.
node box1
node box2 --gpus 2 --cpus 8
user1: reserve --for 2h --at +62m --gpus 4
after 61m40s
user1: reserve --gpus 2 --for 2h --at +10m --cpus 2
user1: submit --runs 7h --linger 1h --gpus 1 --opportunistic
user1: submit --runs 7h --linger 1h --gpus 1
after 5m
user1: reserve --nodes 2 --gpus 2 --for 40s --at next
user1: submit --runs 7h --linger 1h --gpus 2
user1: submit --runs 7h --linger 1h --gpus 1 --opportunistic
after 3h
reservation r3 ended
